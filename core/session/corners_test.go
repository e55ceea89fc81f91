package session

import (
	"errors"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/host"
)

func TestWindowsLeaveNoGapWhenTheInputRateChanges(t *testing.T) {
	b := newBench(t)
	b.first = 12
	b.play().until(2 * time.Second)
	b.shape.InputRate, b.shape.InputFrames = timeline.FPS(32), 24
	b.until(6 * time.Second)
	for i, step := range b.steps[1:] {
		window := step.Input.Window
		expect(t, "start", window.Start(), b.steps[i].Input.Window.End())
		expect(t, "length", window.End()-window.Start(), 750*ms)
	}
	expect(t, "the last rate", b.steps[len(b.steps)-1].Input.Window.Rate, timeline.FPS(32))
	expect(t, "skips", len(b.noted(Skipped)), 0)
}

func TestTheFirstStepAfterAResetWaitsForNothing(t *testing.T) {
	b := newBench(t)
	b.outcome = func(step *model.Step) outcome { return outcome{took: ms, frames: step.Frames} }
	b.play().until(1510 * ms)
	b.say(`{"type":"reset"}`)
	b.until(1511 * ms)
	last := b.steps[len(b.steps)-1]
	expect(t, "index", last.Index, 0)
	expect(t, "the window's end", last.Input.Window.End(), 1510*ms)
}

func TestAStepInvitedEarlyNeedsTimeToHavePassedSinceTheLast(t *testing.T) {
	b := newBench(t).faults(map[int]outcome{0: {frames: 9}})
	b.play().silently(0)
	b.give(invited{host.ToStep})
	expect(t, "steps at once", len(b.steps), 1)
	b.silently(ms)
	b.give(invited{host.ToStep})
	expect(t, "steps a moment later", len(b.steps), 2)
	expect(t, "the window's end", b.steps[1].Input.Window.End(), ms)
}

func TestAPlayerWhoConnectsDuringADrainIsToldOfIt(t *testing.T) {
	b := newBench(t).create()
	b.give(placed{})
	b.give(draining{})
	b.say(`{"type":"heartbeat"}`) // a message may come before the channel's opening
	expect(t, "notices", len(b.sent("draining")), 1)
}

func TestFilesThatCannotBeReadStartNoRollout(t *testing.T) {
	b := newBench(t).create()
	b.give(placed{err: errors.New("unreadable")})
	b.give(opened{})
	expect(t, "starts", len(b.noted(Starting)), 0)
	expect(t, "reason", b.closedFor(), "model_failed")
}

func TestOfLimitsThatPassTogetherSilenceIsNamedFirstAndIdlenessLast(t *testing.T) {
	for want, silence := range map[string]time.Duration{"timeout": 5 * time.Second, "time_limit": time.Minute} {
		b := newBench(t)
		b.config.SilenceTimeout, b.config.TimeLimit, b.config.IdleLimit = silence, 5*time.Second, 5*time.Second
		b.play().silently(5 * time.Second)
		expect(t, "reason", b.closedFor(), want)
	}
}

func TestOnlyAGamepadAtRestGetsThroughAFlood(t *testing.T) {
	b := newBench(t)
	b.config.MaxMessagesPerSecond = 2
	b.play()
	for _, x := range []float64{0.5, 1, 0, 0} {
		b.say(`{"type":"gamepad","left_x":%v}`, x)
	}
	accepted := b.noted(Accepted)
	expect(t, "accepted", len(accepted), 2)
	expect(t, "the last", accepted[1].Event.Gamepad, input.Gamepad{})
}

// rewinding plays under the rewind policy, until its third chunk is queued behind the second's end.
func rewinding(t *testing.T, frames int) *bench {
	b := newBench(t)
	b.config.InputPolicy, b.config.ResumeGrace, b.first = input.Rewind, time.Minute, 12
	b.outcome = func(*model.Step) outcome { return outcome{took: 100 * ms, frames: frames} }
	b.play()
	for len(b.noted(Finished)) < 3 {
		b.silently(b.now + 20*ms)
	}
	return b
}

func TestNoRemakeIsAskedForAPlayerWhoIsAway(t *testing.T) {
	b := rewinding(t, 12)
	b.key("keydown", "w")
	expect(t, "a wish while connected", b.machine.outlook(time.Time{}).Remake > 0, true)
	b.give(lost{})
	b.give(invited{host.ToRemake})
	expect(t, "steps and remakes", len(b.noted(Stepping)), 3)
}

func TestFramesBeyondThoseAskedForAreNotRemade(t *testing.T) {
	b := rewinding(t, 20)
	for b.machine.playout.frames[0].step != 2 || b.machine.playout.frames[0].index != 11 {
		b.silently(b.now + 20*ms)
	}
	b.key("keydown", "w")
	b.give(invited{host.ToRemake})
	expect(t, "steps and remakes", len(b.noted(Stepping)), 3)
}

func TestAnEstimateLeavesOutStallsAndALoneOutlier(t *testing.T) {
	for name, c := range map[string]struct {
		values []time.Duration
		want   time.Duration
	}{
		"an even spread":         {[]time.Duration{80, 90, 100}, 100},
		"twice the spread above": {[]time.Duration{80, 90, 110}, 110},
		"further above":          {[]time.Duration{80, 90, 111}, 90},
		"an eighth above":        {[]time.Duration{80, 90}, 90},
		"more than an eighth":    {[]time.Duration{80, 91}, 80},
		"two slow steps":         {[]time.Duration{80, 80, 80, 280, 280}, 280},
		"two stalls":             {[]time.Duration{80, 80, 80, 281, 281}, 80},
	} {
		var e estimator
		for _, value := range c.values {
			e.add(value * ms)
		}
		expect(t, name, e.estimate(1, 200*ms), c.want*ms)
	}
}

func TestARemakeReplacesOnlyItsOwnChunksFrames(t *testing.T) {
	b := newBench(t)
	b.config.InputPolicy, b.first, b.shape.SteadyOutputFrames = input.Rewind, 12, 36
	b.outcome = func(*model.Step) outcome { return outcome{took: 100 * ms, frames: 12} }
	b.play().silently(200 * ms)
	b.give(invited{host.ToStep}) // so the second chunk is queued behind most of the first
	b.silently(350 * ms)
	b.key("keydown", "w")
	b.give(invited{host.ToRemake})
	b.step(&model.Step{}) // the bench answers no remake by itself
	b.silently(2 * time.Second)
	for i, frame := range b.noted(Played)[:24] {
		expect(t, "step, index and remakes", [3]int{frame.Step, frame.Index, frame.Remade}, [3]int{i / 12, i % 12, i / 12})
	}
}

func TestAStepJumpsAheadOnlyIfItIsMoreThanAWindowLate(t *testing.T) {
	for took, skips := range map[time.Duration]int{1500 * ms: 0, 1500*ms + 1: 1} {
		b := newBench(t).faults(map[int]outcome{0: {took: took, err: errOutOfMemory}})
		b.first = 12
		b.play().silently(took)
		expect(t, "steps", len(b.steps), 2)
		expect(t, "skips", len(b.noted(Skipped)), skips)
	}
}
