package process

import (
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process/internal/wire"
	"github.com/worldtick/worldtick/core/tensor"
)

// receive turns a worker's chunk into the runtime's. Frames that break the
// declaration end the worker, since nothing else it says can be trusted. In a
// model that steps in batches they end only their own rollout.
func (r *rollout) receive(from *wire.Chunk) (model.Chunk, error) {
	chunk := model.Chunk{Fields: from.Fields, Audio: from.Audio}
	for _, stage := range from.Stages {
		chunk.Stages = append(chunk.Stages, model.Stage(stage))
	}
	frames := from.Frames
	if frames == nil {
		return chunk, nil
	}
	data, done, err := r.worker.buffers.Take(frames.Buffer)
	if err != nil {
		r.worker.brokeProtocol(err)
		return model.Chunk{}, model.Fatal(r.worker.cause)
	}
	if frames.I420 > 0 {
		converted := &convertedFrames{frames.I420, r.info.Width, r.info.Height, data, r.worker.awaitFill(frames)}
		chunk.Frames, chunk.Release, err = converted, func() { _ = converted.await(); done() }, converted.check()
	} else {
		chunk.Tensor = tensor.Tensor{DType: frames.DType, Shape: frames.Shape, Strides: frames.Strides, Data: data}
		chunk.Layout, chunk.Range, chunk.Release = frames.Layout, frames.Range, done
		err = r.check(&chunk)
	}
	if err == nil {
		return chunk, nil
	}
	done()
	err = fmt.Errorf("the model returned a wrong tensor (%s, shape %v): %w", frames.DType, frames.Shape, err)
	if r.info.MaxBatch == 1 || frames.I420 > 0 {
		r.worker.fail(err)
		err = r.worker.cause
	}
	return model.Chunk{}, model.Fatal(err)
}

func (r *rollout) check(chunk *model.Chunk) error {
	video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
	if err != nil {
		return err
	}
	if width, height := video.Size(); width != r.info.Width || height != r.info.Height {
		return fmt.Errorf("its frames are %dx%d, and the model declares %dx%d", width, height, r.info.Width, r.info.Height)
	}
	return nil
}

// convertedFrames are I420 pictures that the worker made on its accelerator,
// and then a byte that is 1 if a sample was not finite.
type convertedFrames struct {
	count, width, height int
	data                 []byte
	// await returns once the worker has written data.
	await func() error
}

func (c *convertedFrames) Len() int                  { return c.count }
func (c *convertedFrames) Size() (width, height int) { return c.width, c.height }
func (c *convertedFrames) NotFinite() bool           { return c.await() == nil && c.data[len(c.data)-1] != 0 }

func (c *convertedFrames) ToI420(index int, dst *media.I420) error {
	size := c.frameBytes()
	if index < 0 || index >= c.count || len(dst.Pix) != size {
		return fmt.Errorf("frame %d of %d needs a picture from NewI420(%d, %d)", index, c.count, c.width, c.height)
	}
	if err := c.await(); err != nil {
		return err
	}
	copy(dst.Pix, c.data[index*size:])
	return nil
}

func (c *convertedFrames) frameBytes() int {
	return (c.width + c.width%2) * (c.height + c.height%2) * 3 / 2
}

func (c *convertedFrames) check() error {
	if size := c.frameBytes(); size <= 0 || len(c.data)/size != c.count || len(c.data)%size != 1 {
		return fmt.Errorf("%d bytes are not %d I420 pictures of %dx%d and a flag", len(c.data), c.count, c.width, c.height)
	}
	return nil
}

// expectFill is called when a buffer is lent, since "filled" may come before the frames' description.
func (w *worker) expectFill(buffer int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.fills[buffer] = make(chan struct{})
}

func (w *worker) filled(buffer int) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	fill, lent := w.fills[buffer]
	if !lent || isClosed(fill) {
		return fmt.Errorf("%w: buffer %d was filled without a lease", wire.ErrMalformed, buffer)
	}
	close(fill)
	return nil
}

// awaitFill returns a function that waits until frames are in their buffer.
func (w *worker) awaitFill(frames *wire.Frames) func() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	fill := w.fills[frames.Buffer]
	return func() error {
		if !frames.Pending || isClosed(fill) {
			return nil
		}
		limit := w.options.Clock.Timer(w.options.LivenessTimeout)
		defer limit.Stop()
		select {
		case <-fill:
			return nil
		case <-w.ended:
		case <-limit.C:
			w.hung(errors.New("the model's frames never arrived from its device, and its process was killed"))
		}
		return w.cause
	}
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
