package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

// Batch is a checked chunk. Whoever takes it calls Release.
type Batch struct {
	// Frames has at least one frame.
	Frames media.Frames
	// Release is the chunk's. If it is nil, the frames must be read before the
	// next call into the model.
	Release func()
	// Audio is exactly these frames' sound, if the model declares any. It outlives Release.
	Audio     []float32
	audioEnds []int
}

// AudioOf returns one frame's share of Audio.
func (b Batch) AudioOf(frame int) []float32 {
	switch {
	case b.audioEnds == nil:
		return nil
	case frame == 0:
		return b.Audio[:b.audioEnds[0]]
	}
	return b.Audio[b.audioEnds[frame-1]:b.audioEnds[frame]]
}

// Discard gives the frames back to the model unread. The zero Batch has none.
func (b Batch) Discard() {
	if b.Release != nil {
		b.Release()
	}
}

// sink takes a batch of frames as the model hands it over.
type sink func(Batch) error

// Report is what a step says about itself.
type Report struct {
	// Frames counts all that the step made, early ones included.
	Frames int
	Fields map[string]any
	Stages []model.Stage
}

// rollout is a model's rollout with its checks. Its methods belong on the worker.
type rollout struct {
	*Hooks
	maxFrames int
	// soundBefore is sound as it was before the latest step.
	sound, soundBefore soundtrack
}

// Describe asks a model for its declaration, and checks it against the limits
// and against the devices that the source of input offers.
func Describe(ctx context.Context, m model.Model, limits Limits, offered ...input.Device) (*model.Info, error) {
	info, err := m.Describe(ctx)
	if err != nil {
		return nil, err
	}
	err = errors.Join(info.Validate(), info.Input.Check(offered...), checkCount("a steady chunk", info.Frames, limits.MaxChunkFrames))
	if err == nil && max(info.Width, info.Height) > limits.MaxFrameSide {
		err = fmt.Errorf("the size is %dx%d, and max_frame_side is %d", info.Width, info.Height, limits.MaxFrameSide)
	}
	if err != nil {
		return nil, fmt.Errorf("model %q declares something that cannot work: %w", info.Name, err)
	}
	return &info, nil
}

func startRollout(ctx context.Context, m model.Model, info *model.Info, start model.Start, limits Limits) (*rollout, error) {
	started, err := m.Start(ctx, start)
	if err != nil {
		return nil, err
	}
	if started == nil {
		return nil, errors.New("the model's Start returned neither a rollout nor an error")
	}
	return &rollout{Hooks: WithDefaults(info, started), maxFrames: limits.MaxChunkFrames}, nil
}

// shape asks for the next step. Its errors are fatal.
func (r *rollout) shape() (model.Shape, error) {
	shape, err := model.ShapeOf(r.info, r.Rollout)
	if err == nil {
		err = errors.Join(
			checkCount("the next chunk", shape.Frames, r.maxFrames),
			checkCount("the next input window", shape.InputFrames, r.maxFrames),
			checkCount("a steady output chunk", shape.SteadyOutputFrames, r.maxFrames))
	}
	return shape, model.Fatal(err)
}

// rewind undoes the latest step. Its errors are fatal: nobody knows how far it got.
func (r *rollout) rewind(ctx context.Context) error {
	r.sound = r.soundBefore
	if err := r.Rewind(ctx); err != nil {
		return model.Fatal(fmt.Errorf("rewinding: %w", err))
	}
	return nil
}

// prepare sends a step's early frames to a sink, and returns what checks the step's result.
func (r *rollout) prepare(step *model.Step, early sink) func(model.Result) (Report, Batch, error) {
	var report Report
	var refused error
	r.soundBefore = r.sound
	step.Emit = func(chunk model.Chunk) error {
		batch, err := r.check(chunk, &report)
		if batch.Frames != nil {
			err = early(batch)
		}
		refused = errors.Join(refused, err)
		return err
	}
	return func(result model.Result) (Report, Batch, error) {
		if refused != nil {
			result.Err = refused // whether or not the model passed it on
		}
		if result.Err != nil {
			release(result.Chunk)
			return report, Batch{}, result.Err
		}
		report.Fields, report.Stages = result.Chunk.Fields, result.Chunk.Stages
		last, err := r.check(result.Chunk, &report)
		return report, last, err
	}
}

// flush takes the frames that a complete rollout held back, and counts them.
// Its errors are fatal.
func (r *rollout) flush(ctx context.Context, to sink) (int, error) {
	chunk, err := r.Flush(ctx)
	if err != nil {
		release(chunk)
		return 0, model.Fatal(err)
	}
	var report Report
	batch, err := r.check(chunk, &report)
	if batch.Frames != nil {
		err = to(batch)
	}
	return report.Frames, model.Fatal(err)
}

// check returns the zero Batch for a chunk that is refused or has no frames.
func (r *rollout) check(chunk model.Chunk, report *Report) (Batch, error) {
	frames, err := r.framesOf(chunk)
	if frames != nil {
		err = checkCount("the step's output", report.Frames+frames.Len(), r.maxFrames)
	}
	if err == nil && len(chunk.Audio) > 0 && r.info.Audio == (model.Audio{}) {
		err = errors.New("the model returned sound, and declares no audio")
	}
	if err != nil || frames == nil {
		r.sound.cut(r.info, chunk.Audio, 0)
		release(chunk)
		return Batch{}, model.Fatal(err)
	}
	report.Frames += frames.Len()
	batch := Batch{Frames: frames, Release: chunk.Release}
	batch.Audio, batch.audioEnds = r.sound.cut(r.info, chunk.Audio, frames.Len())
	return batch, nil
}

// framesOf returns nil for a chunk with no frames.
func (r *rollout) framesOf(chunk model.Chunk) (media.Frames, error) {
	frames := chunk.Frames
	if frames == nil {
		if len(chunk.Tensor.Shape) == 0 {
			return nil, nil
		}
		video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
		if err != nil {
			return nil, fmt.Errorf("the model returned a tensor that is not video: %w", err)
		}
		frames = video
	}
	if frames.Len() == 0 {
		return nil, nil
	}
	if width, height := frames.Size(); width != r.info.Width || height != r.info.Height {
		err := fmt.Errorf("the model returned frames of %dx%d, and declared %dx%d", width, height, r.info.Width, r.info.Height)
		if chunk.Frames == nil {
			err = fmt.Errorf("%w; check the shape %v against its layout", err, chunk.Tensor.Shape)
		}
		return nil, err
	}
	return frames, nil
}

func release(chunk model.Chunk) {
	if chunk.Release != nil {
		chunk.Release()
	}
}

func checkCount(what string, frames, limit int) error {
	if frames > limit {
		return fmt.Errorf("%s has %d frames, and max_chunk_frames is %d", what, frames, limit)
	}
	return nil
}
