package session

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

const frameTime = 62500 * time.Microsecond

func TestNothingIsGeneratedBeforeTheFirstAction(t *testing.T) {
	b := newBench(t).create()
	b.give(placed{})
	b.give(opened{})
	b.say(`{"type":"event","id":"unknown"}`)
	b.until(5 * time.Second)
	expect(t, "steps", len(b.steps), 0)
	b.say(`{"type":"event","id":"storm"}`)
	expect(t, "steps", len(b.steps), 1)
	expect(t, "first prompt", b.steps[0].Input.Prompt, "a storm")
}

func TestTheSecondChunkFollowsTheFirstWithNoGap(t *testing.T) {
	b := newBench(t).play()
	b.until(10 * time.Second)
	expect(t, "first frame", b.noted(Played)[0].At, 300*ms)
	expect(t, "second window's end", b.steps[1].Input.Window.End(), 9*frameTime)
	expect(t, "longest gap", b.longestGap(), frameTime)
	expect(t, "latency", b.latency(), 1050*ms)
	expect(t, "skips", len(b.noted(Skipped)), 0)
}

func TestDelayFromAStallDrainsAndNoFrameIsDropped(t *testing.T) {
	for _, stall := range []time.Duration{100 * ms, 500 * ms, 900 * ms, 4 * time.Second} {
		b := newBench(t).faults(map[int]outcome{5: {took: 300*ms + stall, frames: 12}}).play()
		b.until(12 * time.Second)
		expect(t, "longest gap", b.longestGap(), frameTime+stall)
		expect(t, "latency after a stall of "+stall.String(), b.latency(), 1050*ms)
		for i, picture := range b.played {
			expect(t, "frame", picture.serial, i)
		}
	}
}

func TestASlowModelJumpsToTheLatestWindow(t *testing.T) {
	b := newBench(t)
	b.outcome = func(step *model.Step) outcome { return outcome{took: 1100 * ms, frames: step.Frames} }
	b.play().until(time.Minute)
	for _, note := range b.noted(Stepping) {
		if note.Lag > 750*ms {
			t.Fatalf("step %d began %v after its window", note.Step, note.Lag)
		}
	}
	if len(b.noted(Skipped)) < 10 {
		t.Fatalf("only %d jumps", len(b.noted(Skipped)))
	}
}

func TestLateTimersDoNotDriftInAnHourOfNTSC(t *testing.T) {
	b := newBench(t)
	rate := timeline.Rate{Num: 30000, Den: 1001}
	b.info.Rate, b.shape.InputRate, b.late = rate, rate, 40*time.Microsecond
	b.play().until(time.Hour)
	played := b.noted(Played)
	first, last := played[100], played[len(played)-1]
	expect(t, "ticks", int64(last.RTP-first.RTP), 3003*(last.Number-first.Number))
	if drift := last.At - first.At - rate.Duration(last.Number-first.Number); drift.Abs() > b.late {
		t.Fatalf("playout drifted by %v", drift)
	}
}

func TestAFullQueueHoldsAFastModelBack(t *testing.T) {
	b := newBench(t)
	b.shape.InputFrames, b.shape.SteadyOutputFrames = 1, 4
	b.outcome = func(step *model.Step) outcome { return outcome{took: ms, frames: step.Frames} }
	b.play().until(30 * time.Second)
	expect(t, "longest gap", b.longestGap(), frameTime)
	if ahead := len(b.pictures) - len(b.played); ahead > 12+4 {
		t.Fatalf("the model is %d frames ahead", ahead)
	}
	expect(t, "enqueue_ms", b.sent("chunk_done")[5]["enqueue_ms"], any(437.5))
}

func TestMarginTradesLatencyForFreezes(t *testing.T) {
	run := func(margin float64) (freezes int, mean time.Duration) {
		b, random := newBench(t), rand.New(rand.NewPCG(1, 2))
		b.config.PlayoutMargin = margin
		b.outcome = func(step *model.Step) outcome {
			return outcome{took: 300*ms + time.Duration(random.Int64N(int64(200*ms))), frames: step.Frames}
		}
		b.play().until(5 * time.Minute)
		played := b.noted(Played)
		for i, note := range played[1:] {
			if note.At-played[i].At > frameTime+20*ms {
				freezes++
			}
			if note.Index == 0 {
				mean += (note.At - b.steps[note.Step].Input.Window.Start()) / time.Duration(len(b.steps))
			}
		}
		return freezes, mean
	}
	safeFreezes, safeLatency := run(DefaultConfig().PlayoutMargin)
	riskyFreezes, riskyLatency := run(0.3)
	if safeFreezes > 8 || safeLatency > 1260*ms || riskyFreezes < 100 || riskyLatency > safeLatency-50*ms {
		t.Fatalf("default: %d freezes at %v; 0.3: %d freezes at %v", safeFreezes, safeLatency, riskyFreezes, riskyLatency)
	}
}

func TestEarlyFramesCutLatencyWithoutAGap(t *testing.T) {
	b := newBench(t)
	b.outcome = func(step *model.Step) outcome { return outcome{took: 300 * ms, early: 4, frames: step.Frames - 4} }
	b.play().until(10 * time.Second)
	expect(t, "latency", b.latency(), 900*ms)
	expect(t, "longest gap", b.longestGap(), frameTime)
	expect(t, "num_frames", b.sent("chunk_done")[1]["num_frames"], any(12.0))
}

func TestThePlayerLearnsWhichFrameShowsAnInput(t *testing.T) {
	// The third window is 1312.5 to 2062.5 ms, and plays from 2362.5 ms.
	for policy, want := range map[input.Policy]time.Duration{input.Aligned: 2550 * ms, input.Eager: 2362500 * time.Microsecond} {
		b := newBench(t)
		b.config.InputPolicy = policy
		b.play().until(1510 * ms)
		b.say(`{"type":"action","event":"keydown","key":"w","seq":7}`)
		b.until(4 * time.Second)
		reflects := b.sent("reflects")
		expect(t, "messages", len(reflects), 1)
		expect(t, "seq", reflects[0]["seq"], any(7.0))
		expect(t, string(policy)+" frame", reflects[0]["rtp_timestamp"], any(float64(timeline.Ticks(want))))
		expect(t, "control_latency_ms", b.sent("chunk_done")[3]["control_latency_ms"], any(852.5))
	}
}
