package process

import (
	"context"
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process/internal/wire"
	"github.com/worldtick/worldtick/core/timeline"
)

// rollout stands for one in the worker. Every answer says what comes next, so
// asking costs no round trip.
type rollout struct {
	worker *worker
	info   model.Info
	id     int
	state  wire.Started
	// prompt is what the latest step had, and rewound means that it has been undone.
	prompt  string
	rewound bool
}

// withHooks adds the optional interfaces that cost the runtime a call, if the worker's rollout has them.
func (r *rollout) withHooks() model.Rollout {
	switch {
	case r.state.AfterFrames && r.state.Flush:
		return struct {
			*rollout
			finisher
			flusher
		}{r, finisher{r}, flusher{r}}
	case r.state.AfterFrames:
		return struct {
			*rollout
			finisher
		}{r, finisher{r}}
	case r.state.Flush:
		return struct {
			*rollout
			flusher
		}{r, flusher{r}}
	}
	return r
}

func (r *rollout) remote() *rollout { return r }

func (r *rollout) Next() (frames int, ok bool) { return r.state.Next.Frames, !r.state.Next.Complete }

func (r *rollout) InputRate() timeline.Rate { return or(r.state.Next.InputRate, r.info.Rate) }

func (r *rollout) NextInputFrames() int { return or(r.state.Next.InputFrames, r.state.Next.Frames) }

func (r *rollout) SteadyOutputFrames() int { return or(r.state.Next.SteadyOutputFrames, r.info.Frames) }

func (r *rollout) Tailor(declared input.Spec) input.Spec {
	return r.state.Tailoring.Apply(declared, r.info.Width, r.info.Height)
}

func (r *rollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	s := &stepping{rollout: r, step: step}
	return s.finish(r.advance(ctx, call{kind: "step", body: r.describe(step), part: func(kind string, early *wire.Chunk) error {
		if kind != "emit" {
			return fmt.Errorf("%q is no answer to %q", kind, "step")
		}
		s.emit(early)
		return nil
	}}))
}

func (r *rollout) describe(step *model.Step) *wire.Step {
	body := wire.NewStep(r.id, step, &r.info.Input)
	// A worker sets its prompt before the step, so undoing the step may have left it.
	body.PromptChanged = body.PromptChanged || r.rewound && body.Prompt != r.prompt
	r.prompt, r.rewound = body.Prompt, false
	return body
}

func (r *rollout) Rewind(ctx context.Context) error {
	r.rewound = true
	return r.tell(ctx, "rewind")
}

type finisher struct{ of *rollout }

func (f finisher) AfterFrames(ctx context.Context) error { return f.of.tell(ctx, "after_frames") }

type flusher struct{ of *rollout }

func (f flusher) Flush(ctx context.Context) (model.Chunk, error) {
	return f.of.advance(ctx, call{kind: "flush", body: wire.Rollout{Rollout: f.of.id}})
}

func (r *rollout) Close() error {
	if !r.worker.alive() {
		return nil
	}
	ctx, cancel := r.worker.closeContext()
	defer cancel()
	return r.worker.call(ctx, call{kind: "close_rollout", body: wire.Rollout{Rollout: r.id}})
}

// tell makes a call that yields no frames.
func (r *rollout) tell(ctx context.Context, kind string) error {
	chunk, err := r.advance(ctx, call{kind: kind, body: wire.Rollout{Rollout: r.id}})
	release(chunk)
	return err
}

// advance makes a call that may yield frames.
func (r *rollout) advance(ctx context.Context, c call) (model.Chunk, error) {
	defer r.worker.buffers.Recall()
	var result wire.Chunk
	c.result = &result
	return r.conclude(&result, r.worker.call(ctx, c))
}

// conclude takes a call's outcome, and notes what comes next.
func (r *rollout) conclude(result *wire.Chunk, err error) (model.Chunk, error) {
	if err != nil {
		if raised, ok := errors.AsType[*failure](err); ok {
			r.state.Next = or(raised.Next, r.state.Next)
		}
		return model.Chunk{}, err
	}
	r.state.Next = or(result.Next, r.state.Next)
	return r.receive(result)
}

// stepping is a step under way. Once early frames are refused, so are the rest.
type stepping struct {
	rollout *rollout
	step    *model.Step
	refused error
}

func (s *stepping) emit(early *wire.Chunk) {
	chunk, err := s.rollout.receive(early)
	switch {
	case s.refused != nil:
		release(chunk)
	case err != nil:
		s.refused = err
	default:
		s.refused = s.step.Emit(chunk)
	}
}

func (s *stepping) finish(chunk model.Chunk, err error) (model.Chunk, error) {
	if err == nil && s.refused != nil {
		release(chunk)
		return model.Chunk{}, s.refused
	}
	return chunk, err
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
