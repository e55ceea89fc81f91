package session

import (
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/model"
)

func TestACompleteRolloutPlaysOutAndClosesOnce(t *testing.T) {
	b := newBench(t).faults(map[int]outcome{3: {took: 300 * ms, frames: 12, complete: true, flush: 2}}).play()
	b.until(20 * time.Second)
	expect(t, "steps", len(b.steps), 4)
	expect(t, "frames", len(b.played), 9+3*12+2)
	expect(t, "errors", len(b.sent("error")), 0)
	expect(t, "reason", b.closedFor(), "completed")
}

func TestFailures(t *testing.T) {
	fail := outcome{took: 10 * ms, err: errOutOfMemory}
	for name, test := range map[string]struct {
		faults map[int]outcome
		errors int
		reason string
	}{
		"two in a row, twice": {map[int]outcome{1: fail, 2: fail, 4: fail, 5: fail}, 4, ""},
		"three in a row":      {map[int]outcome{1: fail, 2: fail, 3: fail}, 3, "model_failed"},
		"fatal":               {map[int]outcome{1: {err: model.Fatal(errOutOfMemory)}}, 1, "model_failed"},
	} {
		b := newBench(t).faults(test.faults).play()
		b.until(10 * time.Second)
		expect(t, name+": errors", len(b.sent("error")), test.errors)
		expect(t, name+": text", b.sent("error")[0]["message"], any("out of memory"))
		expect(t, name+": reason", b.closedFor(), test.reason)
	}
}

func TestLimitsEndASessionOnTime(t *testing.T) {
	for _, test := range []struct {
		reason string
		at     time.Duration
		setUp  func(*bench)
	}{
		{"timeout", 15 * time.Second, func(b *bench) { b.create().give(placed{}) }},
		{"timeout", 10 * time.Second, func(b *bench) { b.play().key("keydown", "w") }},
		{"timeout", 13 * time.Second, func(b *bench) { b.config.ResumeGrace = 3 * time.Second; b.play() }},
		{"time_limit", 25 * time.Second, func(b *bench) { b.config.TimeLimit = 25 * time.Second; b.play().until(time.Minute) }},
		{"idle", 9 * time.Second, func(b *bench) {
			b.config.IdleLimit = 5 * time.Second
			b.play().until(4 * time.Second)
			b.key("keydown", "w")
			b.until(time.Minute)
		}},
	} {
		b := newBench(t)
		test.setUp(b)
		b.silently(2 * time.Minute)
		expect(t, "reason", b.closedFor(), test.reason)
		expect(t, test.reason, b.noted(Closed)[0].At, test.at)
		expect(t, "keys held", len(b.noted(Closed)[0].Held), 0)
	}
}

func TestAResumedPlayerGetsTheSameWorldWithNoKeyHeld(t *testing.T) {
	b := newBench(t)
	b.config.ResumeGrace = 30 * time.Second
	b.play().key("keydown", "w")
	b.until(2 * time.Second)
	b.give(lost{})
	steps := len(b.steps)
	b.silently(20 * time.Second)
	expect(t, "steps while away", len(b.steps), steps)
	b.give(attached{})
	b.give(opened{})
	b.until(25 * time.Second)
	expect(t, "rollouts", len(b.noted(Started)), 1)
	expect(t, "keys", len(b.steps[steps].Input.Segments[0].Keys), 0)
	expect(t, "latency", b.latency(), 1050*ms)
}

func TestResetKeepsTheLatestPromptAndDropsOlderFrames(t *testing.T) {
	b := newBench(t).play()
	b.say(`{"type":"event","id":"storm"}`)
	b.until(2 * time.Second)
	b.say(`{"type":"event","id":"fog"}`)
	b.until(2200 * ms) // a step is under way, and frames are queued
	before, played := len(b.steps), len(b.played)
	b.say(`{"type":"reset"}`)
	b.until(5 * time.Second)
	first := b.steps[before]
	expect(t, "index", first.Index, 0)
	expect(t, "prompt", first.Input.Prompt, "a fog")
	expect(t, "announced", first.Input.PromptChanged, true)
	for _, picture := range b.played[played:] {
		expect(t, "generation", picture.generation, 1)
	}
}

func TestAModelThatStaysOpenTakesTheNextPrompt(t *testing.T) {
	b := newBench(t)
	b.info.AutoStart, b.info.StayOpen = true, true
	b.outcome = func(step *model.Step) outcome { return outcome{took: ms, frames: step.Frames, complete: true} }
	b.create().give(placed{})
	b.give(opened{})
	b.until(3 * time.Second)
	expect(t, "completions", len(b.sent("generation_complete")), 1)
	b.say(`{"type":"event","id":"storm"}`)
	b.until(3200 * ms)
	b.say(`{"type":"event","id":"fog"}`) // while the storm plays out
	b.until(9 * time.Second)
	expect(t, "completions", len(b.sent("generation_complete")), 3)
	expect(t, "prompts", b.steps[1].Input.Prompt+", "+b.steps[2].Input.Prompt, "a storm, a fog")
	expect(t, "reason", b.closedFor(), "")
}

func TestAFailedStartIsToldOnceTheChannelOpens(t *testing.T) {
	b := newBench(t).create()
	b.give(placed{})
	b.answers[0].event = started{err: errOutOfMemory}
	b.silently(time.Second)
	b.say(`{"type":"reset"}`)
	expect(t, "error", b.messages[0]["message"], any("the rollout did not start: out of memory"))
	expect(t, "reason", b.messages[1]["reason"], any("model_failed"))
}
