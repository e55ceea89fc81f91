package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

// replay makes the calls on a new rollout, for as long as they end as they did before.
func (b *Bench) replay(start model.Start, calls []*call) ([]*call, error) {
	replayed, err := b.recording("in a replay", func() error {
		return b.host.Worker.Do(context.Background(), model.Call{Name: "the replay", Run: func(ctx context.Context) error {
			rollout, err := b.host.Model.Start(ctx, start)
			if err != nil {
				return err
			}
			defer rollout.Close()
			for _, c := range calls {
				if err := repeat(ctx, b.info, rollout.(*recordedRollout), c); (err != nil) != c.failed || model.IsFatal(err) {
					return err
				}
			}
			return nil
		}})
	})
	if err != nil {
		return nil, err
	}
	return replayed.calls, nil
}

func repeat(ctx context.Context, info *model.Info, rollout *recordedRollout, c *call) (err error) {
	var chunk model.Chunk
	release := func(chunk model.Chunk) error {
		if chunk.Release != nil {
			chunk.Release()
		}
		return nil
	}
	switch c.kind {
	case stepCall:
		// A model may work out its next step when it is asked for the shape.
		if shape, err := model.ShapeOf(info, rollout); err != nil || shape.Frames != c.step.Frames {
			return model.Fatal(errors.New("the rollout asks for another step"))
		}
		step := c.step
		step.Emit = release
		chunk, err = rollout.Step(ctx, &step)
	case flushCall:
		chunk, err = rollout.Flush(ctx)
	case afterCall:
		err = rollout.AfterFrames(ctx)
	case rewindCall:
		err = rollout.Rewind(ctx)
	}
	return errors.Join(err, release(chunk))
}

// mismatch is where two runs of the same calls differ.
type mismatch struct {
	call *call
	what string
	// The frames are empty if their number differs.
	played, replayed frame
}

// lookAhead is how many calls after the first mismatch are searched for one that is easier to see.
const lookAhead = 8

// compare stops at a failed call, since a step may fail for a passing reason, and leave anything behind.
func (b *Bench) compare(played, replayed []*call) (worst *mismatch) {
	most, end := b.options.Tolerance, len(played)
	for i := 0; i < end; i++ {
		c := played[i]
		if i == len(replayed) {
			return cmp.Or(worst, &mismatch{call: c, what: fmt.Sprintf("%v is asked for with another length, or not at all", c)})
		}
		other := replayed[i]
		if c.failed != other.failed {
			break
		}
		if len(c.frames) != len(other.frames) {
			return cmp.Or(worst, &mismatch{call: c, what: fmt.Sprintf("%v makes %d frames, not %d", c, len(other.frames), len(c.frames))})
		}
		for n, frame := range c.frames {
			if levels := distance(frame, other.frames[n]); levels > most {
				what := fmt.Sprintf("frame %d of %v is off by up to %d levels of 255 (the tolerance is %d)", n, c, levels, b.options.Tolerance)
				worst, most, end = &mismatch{c, what, frame, other.frames[n]}, levels, min(end, i+lookAhead)
			}
		}
	}
	return worst
}

// checkReplays goes backwards, so that each rollout follows another than it did in the run.
func (b *Bench) checkReplays(played []*record) (*outcome.Failure, error) {
	for _, rollout := range slices.Backward(played) {
		calls := rollout.lasting()
		replayed, err := b.replay(rollout.start, calls)
		if err != nil {
			return nil, err
		}
		if found := b.compare(calls, replayed); found != nil {
			return b.explain(played, rollout, found)
		}
	}
	if b.Quick {
		return nil, nil
	}
	return b.checkFresh(played)
}

// checkFresh finds state that the very first rollout set for good, which only a fresh model
// lacks. It tries a rollout whose start is unlike the warm-up's, and else the last one.
func (b *Bench) checkFresh(played []*record) (*outcome.Failure, error) {
	chosen, key := played[len(played)-1], "a fresh model"
	if i := slices.IndexFunc(played, func(rollout *record) bool { return len(b.startsLike(rollout)) > 1 && len(rollout.frames()) > 0 }); i >= 0 {
		chosen, key = played[i], key+" and other inputs"
	} else if len(played) < 2 {
		return nil, nil
	}
	if _, passed := b.Verdicts[key]; passed {
		return nil, nil
	}
	calls := chosen.lasting()
	fresh, err := b.replayFresh(chosen.start, calls)
	if err != nil {
		return nil, err
	}
	if found := b.compare(calls, fresh); found != nil {
		// A load may draw its own random weights, which is no fault.
		if again, err := b.replayFresh(chosen.start, calls); err != nil {
			return nil, err
		} else if b.compare(fresh, again) == nil {
			return b.mismatched(chosen, found, setForGood), nil
		}
	}
	if b.Verdicts != nil {
		b.Verdicts[key] = nil
	}
	return nil, nil
}

func (b *Bench) replayFresh(start model.Start, calls []*call) ([]*call, error) {
	if err := b.open(true); err != nil {
		return nil, err
	}
	return b.replay(start, calls)
}

func (b *Bench) explain(played []*record, rollout *record, found *mismatch) (*outcome.Failure, error) {
	if b.Quick {
		return b.mismatched(rollout, found, ""), nil
	}
	cause, err := b.diagnose(played, rollout, found)
	if errors.As(err, new(halt)) {
		err = nil // The mismatch came first.
	}
	return b.mismatched(rollout, found, cause), err
}

func (b *Bench) mismatched(rollout *record, found *mismatch, cause string) *outcome.Failure {
	failure := failed(Replay, found.call.at, "a rollout gives other frames when it is replayed alone\nIn %v, %s.", rollout, found.what)
	if cause != "" {
		failure.Message += "\nLikely cause: " + cause
		failure.Picture = drawDifference(b.info, found.played, found.replayed)
	}
	return failure
}

const (
	badRewind  = "rewind does not undo all of a step. With the undone steps left out, the frames differ."
	noSeed     = "no seed. The model uses the clock, or chance that does not come from start.seed."
	survives   = "state survives a reset, such as a cache, a counter or a random generator that reset does not set."
	leaks      = "state is shared between players and survives a reset. It belongs in the rollout, not on the model or the class."
	shared     = "state is shared between players. Alone, the rollout repeats; beside another, it does not."
	batched    = "state is shared between players, or a batch mixes them up. Alone, the rollout repeats; beside another, it does not."
	setForGood = "state survives a reset: an earlier rollout, or the warm-up, sets something that later ones keep."
)

// diagnose replays a rollout as far as its mismatch: on a fresh model, and then after other rollouts.
func (b *Bench) diagnose(played []*record, rollout *record, found *mismatch) (string, error) {
	calls := rollout.lasting()
	calls = calls[:slices.Index(calls, found.call)+1]
	alone, err := b.replayFresh(rollout.start, calls)
	for _, earlier := range played {
		if err == nil {
			_, err = b.replay(earlier.start, earlier.lasting())
		}
	}
	if err != nil {
		return "", err
	}
	later, err := b.replay(rollout.start, calls)
	if err != nil {
		return "", err
	}
	if b.compare(alone, later) != nil {
		return b.diagnoseDrift(rollout, calls, alone)
	}
	if rollout.rewound() {
		whole, err := b.replay(rollout.start, rollout.calls)
		if err != nil || b.compare(rollout.calls, whole) == nil {
			return badRewind, err
		}
	}
	switch {
	case rollout.batched:
		return batched, nil
	case rollout.overlapped:
		return shared, nil
	}
	return setForGood, nil
}

// diagnoseDrift tells chance from state that lingers: only the latter is gone in a fresh model.
func (b *Bench) diagnoseDrift(rollout *record, calls, alone []*call) (string, error) {
	again, err := b.replayFresh(rollout.start, calls)
	switch {
	case err != nil:
		return "", err
	case b.compare(alone, again) == nil && b.info.MaxRollouts > 1:
		return leaks, nil
	case b.compare(alone, again) == nil:
		return survives, nil
	case b.SameProcess:
		return noSeed + " Or state that is shared between players survives a reset, and loading again too.", nil
	}
	return noSeed, nil
}
