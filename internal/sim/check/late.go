package check

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

const (
	// A rollout is long from this many steps, and its last lateTime is tried without keys.
	longRollout = 100
	lateTime    = 12 * time.Second
	// lateControls switches off this part alone, for a game that can be lost.
	lateControls = Controls + ":late"
)

// checkLateControls finds a position that has grown too large to move. It needs
// a long rollout in which the player ends by pressing every key.
func (b *Bench) checkLateControls(played []*record) (*outcome.Failure, error) {
	if !b.options.on(lateControls) || !slices.ContainsFunc(b.info.Input.Keys, func(key input.Key) bool { return b.options.on(Controls + ":" + key.Name) }) {
		return nil, nil
	}
	for _, rollout := range played {
		calls := rollout.lasting()
		steps := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return c.kind != stepCall })
		if len(steps) < longRollout {
			continue
		}
		end := steps[len(steps)-1].at
		late := steps[slices.IndexFunc(steps, func(c *call) bool { return c.at >= end-lateTime })]
		first := slices.Index(calls, late)
		if late.step.Index < longRollout/2 || !pressesEvery(b.info.Input.Keys, calls[first:]) {
			continue
		}
		replayed, err := b.replay(rollout.start, slices.Concat(calls[:first], withoutKeys(calls[first:])))
		if err != nil {
			return nil, err
		}
		exact := *b
		if exact.options.Tolerance = b.noise(); exact.compare(calls, replayed) == nil && failAlike(calls, replayed) {
			return failed(Controls, end, "no key changes the picture any more, late in a rollout\n"+
				"From step %d of %v on, the frames are the same without them.\n"+
				"Likely cause: a position or a time has overflowed, or has grown too large for its precision. If it is meant, switch off %q.",
				late.step.Index, rollout, lateControls), nil
		}
	}
	return nil, nil
}

// failAlike reports whether compare got to the end.
func failAlike(a, b []*call) bool {
	return slices.EqualFunc(a, b, func(one, other *call) bool { return one.failed == other.failed })
}

func pressesEvery(keys []input.Key, calls []*call) bool {
	pressed := map[string]bool{}
	for _, c := range calls {
		for _, event := range c.step.Input.Events {
			pressed[event.Key] = pressed[event.Key] || event.Kind == input.KeyDown && !c.failed
		}
	}
	return !slices.ContainsFunc(keys, func(key input.Key) bool { return !pressed[key.Name] })
}

// withoutKeys returns the calls as if the player had let go, and the camera had stopped.
func withoutKeys(calls []*call) []*call {
	idle, poses := make([]*call, len(calls)), calls[0].step.Input.Poses
	for i, c := range calls {
		idle[i] = new(*c)
		sample := &idle[i].step.Input
		if c.kind != stepCall {
			continue
		}
		sample.Events = slices.DeleteFunc(slices.Clone(sample.Events), func(event input.Event) bool { return event.Key != "" })
		sample.Segments = []input.Segment{{Start: sample.Window.Start(), End: sample.Window.End()}}
		sample.Keys, sample.Down, sample.Values, sample.Drive = nil, nil, nil, input.Drive{}
		if len(poses) > 0 {
			sample.Poses = slices.Repeat(poses[:1], len(sample.Poses))
		}
	}
	return idle
}
