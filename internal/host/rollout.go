// Package host makes the calls into a model and holds its answers to the
// contract. Sessions use Rollout, and warm-up, render and doctor use Player,
// so every caller checks a model in the same way.
package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

// Batch is a checked chunk. Its frames go to a Sink, which calls Release.
type Batch struct {
	// Frames has at least one frame.
	Frames media.Frames
	// Release is the chunk's. If it is nil, the frames must be read before the
	// next call into the model.
	Release func()
}

// Sink takes each batch of frames as the model hands it over.
type Sink func(Batch) error

// Report is what a step says about itself.
type Report struct {
	// Frames counts all that the step made, early ones included.
	Frames int
	Fields map[string]any
	Stages []model.Stage
}

// Rollout is a model's rollout with its checks. Its methods belong on the worker.
type Rollout struct {
	info      *model.Info
	rollout   model.Rollout
	maxFrames int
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

// Start begins a rollout.
func Start(ctx context.Context, m model.Model, info *model.Info, start model.Start, limits Limits) (*Rollout, error) {
	rollout, err := m.Start(ctx, start)
	if err != nil {
		return nil, err
	}
	if rollout == nil {
		return nil, errors.New("the model's Start returned neither a rollout nor an error")
	}
	return &Rollout{info, rollout, limits.MaxChunkFrames}, nil
}

// Spec returns the rollout's own inputs, or else the model's.
func (r *Rollout) Spec() input.Spec {
	if tailor, ok := r.rollout.(model.Tailor); ok {
		return tailor.Tailor(r.info.Input)
	}
	return r.info.Input
}

// Shape asks for the next step. Its errors are fatal.
func (r *Rollout) Shape() (model.Shape, error) {
	shape, err := model.ShapeOf(r.info, r.rollout)
	if err == nil {
		err = errors.Join(
			checkCount("the next chunk", shape.Frames, r.maxFrames),
			checkCount("the next input window", shape.InputFrames, r.maxFrames),
			checkCount("a steady output chunk", shape.SteadyOutputFrames, r.maxFrames))
	}
	return shape, model.Fatal(err)
}

// Step makes one chunk. Frames handed over early go to early, and the rest to last.
func (r *Rollout) Step(ctx context.Context, step *model.Step, early, last Sink) (Report, error) {
	var report Report
	var refused error
	step.Emit = func(chunk model.Chunk) error {
		err := r.deliver(chunk, &report, early)
		refused = errors.Join(refused, err)
		return err
	}
	chunk, err := r.rollout.Step(ctx, step)
	if refused != nil {
		err = refused // whether or not the model passed it on
	}
	if err != nil {
		release(chunk)
		return report, err
	}
	report.Fields, report.Stages = chunk.Fields, chunk.Stages
	err = r.deliver(chunk, &report, last)
	return report, err
}

// AfterFrames does the work that follows a step, if the rollout has any.
func (r *Rollout) AfterFrames(ctx context.Context) error {
	if finisher, ok := r.rollout.(model.Finisher); ok {
		return finisher.AfterFrames(ctx)
	}
	return nil
}

// Flush takes the frames that a complete rollout held back, and counts them.
// Its errors are fatal.
func (r *Rollout) Flush(ctx context.Context, sink Sink) (int, error) {
	flusher, ok := r.rollout.(model.Flusher)
	if !ok {
		return 0, nil
	}
	var report Report
	chunk, err := flusher.Flush(ctx)
	if err != nil {
		release(chunk)
		return 0, model.Fatal(err)
	}
	err = r.deliver(chunk, &report, sink)
	return report.Frames, model.Fatal(err)
}

// Close closes the model's rollout.
func (r *Rollout) Close() error { return r.rollout.Close() }

func (r *Rollout) deliver(chunk model.Chunk, report *Report, sink Sink) error {
	frames, err := r.framesOf(chunk)
	if err == nil && frames != nil {
		err = checkCount("the step's output", report.Frames+frames.Len(), r.maxFrames)
	}
	if err != nil || frames == nil {
		release(chunk)
		return model.Fatal(err)
	}
	report.Frames += frames.Len()
	return sink(Batch{frames, chunk.Release})
}

// framesOf returns nil for a chunk with no frames.
func (r *Rollout) framesOf(chunk model.Chunk) (media.Frames, error) {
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
