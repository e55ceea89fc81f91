package render

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/scenario"
)

const (
	// maxEmptySteps in a row end a run that would otherwise never finish.
	maxEmptySteps = 1000
	// defaultDuration ends a rollout that has no end of its own.
	defaultDuration = time.Minute
)

// playScript steps on windows that follow one another with no gap.
func (r *run) playScript(ctx context.Context) error {
	open := r.Inputs.Duration == 0
	length := r.Inputs.limit()
	if open && len(r.player.Spec.Camera.Trace) == 0 && !r.EndWithScript {
		length = defaultDuration
	}
	r.out.most = max(int64(length.Seconds()*r.info.Rate.Float()+0.5), 1)
	if !open {
		r.out.total = r.out.most
	}
	cues := r.Inputs.cues()
	defer cues.stop()
	for empty := 0; r.out.made() < r.out.most; {
		if err := r.feed(ctx, cues); err != nil || r.player.Shape().Complete {
			return err
		}
		if ended, err := r.traceEnded(); ended {
			return err
		}
		if err := r.step(ctx, cues); err != nil {
			return err
		}
		if open && r.EndWithScript && !cues.more {
			return nil
		}
		if empty++; r.out.held() > 0 {
			empty = 0
		} else if empty == maxEmptySteps {
			return fmt.Errorf("%d steps in a row made no frames", empty)
		}
	}
	if open && !r.player.Shape().Complete {
		r.Logger.Warn("the rollout goes on, so the video ends here; set a duration in the inputs", "after", length)
	}
	return nil
}

// feed pushes the lines that the next step takes, and carries out resets.
func (r *run) feed(ctx context.Context, cues *cues) error {
	for ; cues.more; cues.advance() {
		at := r.timeOf(cues)
		var err error
		switch {
		case r.player.Shape().Complete || at >= r.player.NextWindow().End():
			return nil
		case at > r.player.Time() && r.Inputs.Policy == input.Rewind:
			return nil
		case cues.due.Do != scenario.Reset:
			err = r.push(cues)
		case at > r.player.Time():
			return nil // The window that it falls in plays first.
		default:
			err = r.reset(ctx, cues.due.Seed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// timeOf returns the next line's time from the rollout's start.
func (r *run) timeOf(cues *cues) time.Duration { return max(cues.due.At-r.began, 0) }

func (r *run) push(cues *cues) error {
	event, _ := cues.due.InputEvent(r.timeOf(cues), &r.player.Spec)
	if err := r.player.Input.Push(event); err != nil {
		return r.Inputs.errorf("script", "%v: %w", cues.due, err)
	}
	return nil
}

// step makes one chunk. Under the rewind policy it then makes it again for each
// frame that has input, as a model with unlimited spare time would.
func (r *run) step(ctx context.Context, cues *cues) error {
	window := r.player.NextWindow()
	if err := r.out.flush(); err != nil {
		return err
	}
	result, err := r.player.Step(ctx, r.out.add)
	if err := r.stepped(&result, err); err != nil {
		return err
	}
	inWindow := func() bool { return cues.more && cues.due.Do != scenario.Reset && r.timeOf(cues) < r.player.Time() }
	for r.Inputs.Policy == input.Rewind && !r.player.Shape().Complete && inWindow() {
		from, frames := r.timeOf(cues), max(r.out.held(), 1)
		kept := window.FrameAt(from, frames)
		for ; inWindow() && window.FrameAt(r.timeOf(cues), frames) == kept; cues.advance() {
			if err := r.push(cues); err != nil {
				return err
			}
		}
		sample, _, err := r.player.Input.Resample(from)
		if err == nil {
			err = r.remake(ctx, sample, kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reset starts a new rollout. As in play, held keys, controls and prompts stay.
func (r *run) reset(ctx context.Context, seed *uint64) error {
	old := r.player
	r.began += old.Time()
	if seed != nil {
		r.seed = *seed
	}
	if err := errors.Join(old.Close(ctx), r.start(ctx)); err != nil {
		return err
	}
	old.Input.Skip(scenario.MaxDuration + 1)
	r.player.Input = old.Input
	return r.player.Input.Restart(r.player.Spec)
}

// traceEnded reports whether the next step lacks poses, which is a mistake if the duration asks for more.
func (r *run) traceEnded() (bool, error) {
	poses := len(r.player.Spec.Camera.Trace)
	r.posed += r.player.Shape().InputFrames
	switch {
	case poses == 0 || r.posed <= poses:
		return false, nil
	case r.Inputs.Duration == 0 && r.out.made() > 0:
		return true, nil
	}
	return true, r.Inputs.errorf("camera.poses", "the camera's trace has %d poses, and the step at %v needs %d; add poses, or leave out the duration",
		poses, r.info.Rate.Duration(r.out.made()), r.posed)
}
