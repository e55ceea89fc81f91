package process

import (
	"context"
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process/internal/wire"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/optional"
)

// rollout stands for one in the worker. Every answer says what comes next, so
// asking costs no round trip.
type rollout struct {
	worker *worker
	info   model.Info
	id     int
	state  wire.Started
}

// withHooks hides the optional interfaces that the worker's rollout does not have.
func (r *rollout) withHooks() model.Rollout {
	parts := optional.PartsOf(r)
	if !r.state.AfterFrames {
		parts.Finisher = nil
	}
	if !r.state.Flush {
		parts.Flusher = nil
	}
	return optional.Combine(r, parts)
}

func (r *rollout) Next() (frames int, ok bool) { return r.state.Next.Frames, !r.state.Next.Complete }

func (r *rollout) InputRate() timeline.Rate { return or(r.state.Next.InputRate, r.info.Rate) }

func (r *rollout) NextInputFrames() int { return or(r.state.Next.InputFrames, r.state.Next.Frames) }

func (r *rollout) SteadyOutputFrames() int { return or(r.state.Next.SteadyOutputFrames, r.info.Frames) }

func (r *rollout) Tailor(declared input.Spec) input.Spec { return r.state.Tailoring.Apply(declared) }

func (r *rollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	var refused error
	chunk, err := r.advance(ctx, call{kind: "step", body: wire.NewStep(r.id, step), emit: func(early *wire.Chunk) {
		chunk, err := r.receive(early)
		switch {
		case refused != nil:
			release(chunk)
		case err != nil:
			refused = err
		default:
			refused = step.Emit(chunk)
		}
	}})
	if err == nil && refused != nil {
		release(chunk)
		return model.Chunk{}, refused
	}
	return chunk, err
}

func (r *rollout) AfterFrames(ctx context.Context) error {
	chunk, err := r.advance(ctx, call{kind: "after_frames", body: wire.Rollout{Rollout: r.id}})
	release(chunk)
	return err
}

func (r *rollout) Flush(ctx context.Context) (model.Chunk, error) {
	return r.advance(ctx, call{kind: "flush", body: wire.Rollout{Rollout: r.id}})
}

func (r *rollout) Close() error {
	if !r.worker.alive() {
		return nil
	}
	ctx, cancel := r.worker.closeContext()
	defer cancel()
	return r.worker.call(ctx, call{kind: "close_rollout", body: wire.Rollout{Rollout: r.id}})
}

// advance makes a call that may yield frames, and notes what comes next.
func (r *rollout) advance(ctx context.Context, c call) (model.Chunk, error) {
	defer r.worker.buffers.Recall()
	var result wire.Chunk
	c.result = &result
	if err := r.worker.call(ctx, c); err != nil {
		if raised, ok := errors.AsType[*failure](err); ok {
			r.state.Next = or(raised.Next, r.state.Next)
		}
		return model.Chunk{}, err
	}
	r.state.Next = or(result.Next, r.state.Next)
	return r.receive(&result)
}

// receive turns a worker's chunk into the runtime's. Frames that break the
// declaration end the worker, since nothing else it says can be trusted.
func (r *rollout) receive(from *wire.Chunk) (model.Chunk, error) {
	chunk := model.Chunk{Fields: from.Fields}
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
	chunk.Tensor = tensor.Tensor{DType: frames.DType, Shape: frames.Shape, Strides: frames.Strides, Data: data}
	chunk.Layout, chunk.Range, chunk.Release = frames.Layout, frames.Range, done
	if err := r.check(&chunk); err != nil {
		done()
		r.worker.fail(fmt.Errorf("the model returned a wrong tensor (%s, shape %v): %w", frames.DType, frames.Shape, err))
		return model.Chunk{}, model.Fatal(r.worker.cause)
	}
	return chunk, nil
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

func release(chunk model.Chunk) {
	if chunk.Release != nil {
		chunk.Release()
	}
}

func or[T any](given *T, fallback T) T {
	if given != nil {
		return *given
	}
	return fallback
}
