package render

import (
	"context"
	"fmt"
	"math"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
)

// liveStep is one call of the live model.
type liveStep struct {
	scenario.RecordedStep
	scenario.RecordedOutcome
	events []input.Event
}

// liveSteps groups a recording's lines, and returns the state from before the first step.
func liveSteps(lines []scenario.Recorded, spec *input.Spec) (carried []input.Event, steps []liveStep) {
	var events []input.Event
	for _, line := range lines {
		switch {
		case line.Input != nil && line.Input.Carried:
			carried = append(carried, line.Input.Event(spec))
		case line.Input != nil:
			events = append(events, line.Input.Event(spec))
		case line.Step != nil:
			steps, events = append(steps, liveStep{RecordedStep: *line.Step, events: events}), nil
		case line.Outcome != nil && len(steps) > 0:
			steps[len(steps)-1].RecordedOutcome = *line.Outcome
		}
	}
	return carried, steps
}

// playRecording makes the calls that the live model got, rewinds included.
func (r *run) playRecording(ctx context.Context) error {
	carried, steps := liveSteps(r.Inputs.recorded, &r.player.Spec)
	if err := r.carry(carried); err != nil {
		return r.Inputs.errorf("", "the state at the recording's start does not fit %s: %w", r.info.Name, err)
	}
	r.out.most = math.MaxInt64
	for i, step := range steps {
		again := i > 0 && step.Index == steps[i-1].Index
		if !again && r.player.Shape().Complete {
			break
		}
		window := input.Window{Origin: step.Origin, Rate: step.FPS, First: step.First, Frames: step.Frames}
		if step.Frames > r.Limits.MaxChunkFrames {
			return r.Inputs.errorf("", "step %d has a window of %d frames, and the limit is %d", step.Index, step.Frames, r.Limits.MaxChunkFrames)
		}
		sample, err := r.player.Input.Replay(window, step.events, again)
		if err != nil {
			return r.Inputs.errorf("", "step %d does not fit %s: %w", step.Index, r.info.Name, err)
		}
		if again {
			err = r.remake(ctx, sample, step.Kept)
		} else if err = r.out.flush(); err == nil {
			result, failure := r.player.StepSample(ctx, sample, r.out.add)
			err = r.stepped(&result, failure)
		}
		if err != nil && (!step.Failed || model.IsFatal(err) || ctx.Err() != nil) {
			return err
		}
		if step.Failed && err == nil {
			r.player.Input.StepFailed()
			r.Logger.Warn("this step failed in the session and not here, so later frames may differ", "step", step.Index)
		}
	}
	return nil
}

// carry gives the pipeline what the player held and had set, as a reset in play does.
func (r *run) carry(events []input.Event) error {
	for _, event := range events {
		event.At = 0
		if err := r.player.Input.Push(event); err != nil {
			return fmt.Errorf("its %s: %w", event.Kind, err)
		}
	}
	r.player.Input.Skip(1)
	return r.player.Input.Restart(r.player.Spec)
}
