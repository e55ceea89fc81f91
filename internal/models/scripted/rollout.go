package scripted

import (
	"context"
	"errors"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

// Witness is a rollout that wants to see the input of a step that the script fails.
type Witness interface {
	Missed(step *model.Step)
}

type rollout struct {
	model.Rollout
	finisher model.Finisher
	model    *Model
	life     *life
	// rewound is set between a rewind and the step that follows it.
	rewound bool
}

// turn is one step under way.
type turn struct {
	*rollout
	// step is the inner model's.
	step  model.Step
	fault Fault
	// took leaves out the fault's stall.
	took time.Duration
}

func (r *rollout) begin(step *model.Step) *turn {
	calls := &r.model.calls
	t := &turn{rollout: r, step: *step, fault: r.model.faults[occasion{step.Index, r.rewound}], took: calls.StepTime}
	switch {
	case step.Index < len(calls.StepTimes):
		t.took = calls.StepTimes[step.Index]
	case calls.StepJitter > 0:
		t.took += time.Duration(r.model.random.Int64N(int64(calls.StepJitter)))
	}
	r.rewound = false
	if witness, ok := r.Rollout.(Witness); ok && t.fault.fails() {
		witness.Missed(step)
	}
	return t
}

// paceEarlyFrames lets frames that are handed over early leave at their share of the call's time.
func (t *turn) paceEarlyFrames(ctx context.Context, began time.Time, took time.Duration) {
	emit, emitted := t.step.Emit, 0
	t.step.Emit = func(chunk model.Chunk) error {
		emitted = min(emitted+countFrames(&chunk), t.step.Frames)
		err := t.model.wait(ctx, t.life, began.Add(took/time.Duration(max(t.step.Frames, 1))*time.Duration(emitted)))
		if err != nil || t.fault.Empty {
			release(&chunk)
			return err
		}
		return emit(chunk)
	}
}

func (r *rollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	began, t := r.model.clock.Now(), r.begin(step)
	took := t.took + t.fault.Stall
	t.paceEarlyFrames(ctx, began, took)
	var chunk model.Chunk
	err := r.life.check()
	if err == nil && !t.fault.fails() {
		chunk, err = r.Rollout.Step(ctx, &t.step)
	}
	return t.finish(chunk, err, r.model.wait(ctx, r.life, began.Add(took)))
}

// finish applies the fault to what the inner model returned. cut is why the wait ended early.
func (t *turn) finish(chunk model.Chunk, err, cut error) (model.Chunk, error) {
	switch {
	case err != nil:
		return chunk, err
	case cut != nil:
		release(&chunk)
		return model.Chunk{}, cut
	case t.fault.Panic != "":
		panic(t.fault.Panic)
	case t.fault.Fatal:
		return chunk, model.Fatal(errors.New(t.fault.Error))
	case t.fault.Error != "":
		return chunk, errors.New(t.fault.Error)
	case t.fault.Empty:
		release(&chunk)
		return model.Chunk{Fields: chunk.Fields, Stages: chunk.Stages}, nil
	}
	return chunk, nil
}

func (r *rollout) AfterFrames(ctx context.Context) error {
	deadline := r.model.clock.Now().Add(r.model.calls.AfterTime)
	if r.finisher != nil {
		if err := r.finisher.AfterFrames(ctx); err != nil {
			return err
		}
	}
	return r.model.wait(ctx, r.life, deadline)
}

// countFrames returns 0 for a chunk that the runtime will refuse.
func countFrames(chunk *model.Chunk) int {
	if chunk.Frames != nil {
		return chunk.Frames.Len()
	}
	video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
	if err != nil {
		return 0
	}
	return video.Len()
}

func release(chunk *model.Chunk) {
	if chunk.Release != nil {
		chunk.Release()
	}
}
