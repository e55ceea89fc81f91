package session

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

// evenly draws from 0 to n-1. rapid's own ranges favour their ends, which would
// make most histories short and most faults rare.
func evenly(t *rapid.T, label string, n int) int {
	return int((rapid.Uint64().Draw(t, label) * 0x9e3779b97f4a7c15 >> 32) % uint64(n))
}

func millis(t *rapid.T, label string, least, most int) time.Duration {
	return time.Duration(least+evenly(t, label, most-least+1)) * ms
}

func randomBench(t *rapid.T) *bench {
	b := newBench(t)
	rates := rapid.SampledFrom([]timeline.Rate{timeline.FPS(16), {Num: 15, Den: 2}, {Num: 30000, Den: 1001}})
	counts := rapid.IntRange(1, 14)
	b.info.Rate, b.first = rates.Draw(t, "fps"), counts.Draw(t, "first")
	b.shape = model.Shape{
		Frames: counts.Draw(t, "frames"), InputRate: rates.Draw(t, "input fps"),
		InputFrames: counts.Draw(t, "input frames"), SteadyOutputFrames: counts.Draw(t, "capacity"),
	}
	b.info.StayOpen, b.info.AutoStart = rapid.Bool().Draw(t, "stay open"), rapid.Bool().Draw(t, "auto start")
	b.config.InputPolicy = rapid.SampledFrom([]input.Policy{input.Aligned, input.Eager}).Draw(t, "policy")
	b.config.ResumeGrace = rapid.SampledFrom([]time.Duration{0, 5 * time.Second}).Draw(t, "grace")
	b.config.MaxBufferedEvents = rapid.SampledFrom([]int{2, 1024}).Draw(t, "buffer")
	b.config.MaxMessagesPerSecond = rapid.SampledFrom([]int{3, 1000}).Draw(t, "rate limit")
	b.late = rapid.SampledFrom([]time.Duration{0, 40 * time.Microsecond, 200 * ms}).Draw(t, "late")
	b.outcome = func(step *model.Step) outcome {
		o := outcome{took: millis(t, "took", 1, 400), frames: step.Frames}
		switch evenly(t, "fault", 40) {
		case 10, 11, 12:
			o.err = errOutOfMemory
		case 13:
			o.err = model.Fatal(errOutOfMemory)
		case 14, 15:
			o.took += millis(t, "stall", 1, 5000)
		case 16, 17:
			o.frames = rapid.IntRange(0, 20).Draw(t, "uneven")
		case 18, 19, 22, 23, 24:
			o.early = counts.Draw(t, "early")
		case 20, 21:
			o.complete, o.flush = true, rapid.IntRange(0, 3).Draw(t, "flush")
		}
		return o
	}
	return b.create()
}

func TestInvariantsHoldUnderRandomEventsAndFaults(t *testing.T) {
	rapid.Check(t, playAtRandom)
}

func playAtRandom(t *rapid.T) {
	b := randomBench(t)
	if rapid.Bool().Draw(t, "waits") {
		b.give(lined{position: 1})
		b.give(opened{})
		b.key("keydown", "w")
		b.silently(millis(t, "wait", 0, 3000))
	}
	b.give(placed{})
	b.give(opened{})
	// mayBeDown is what the player pressed and has not let go.
	mayBeDown := map[string]bool{"w": true}
	keys := rapid.SampledFrom([]string{"w", "s", "a", "x"})
	for range evenly(t, "length", 200) {
		connected := b.machine.link != linkDetached
		switch choice := evenly(t, "action", 100); {
		case choice < 35:
			b.silently(b.now + millis(t, "pause", 0, 900))
		case choice == 35:
			b.silently(b.now + millis(t, "silence", 0, 12000))
		case choice == 36 && b.config.ResumeGrace > 0 || !connected:
			b.give(attached{})
			b.give(opened{})
		case choice == 37:
			b.give(lost{})
		case choice == 38:
			b.give(draining{})
		case choice < 60:
			key := keys.Draw(t, "press")
			b.sayIfConnected(func() { b.key("keydown", key); mayBeDown[key] = true })
		case choice < 82:
			key := keys.Draw(t, "release")
			b.sayIfConnected(func() { b.key("keyup", key); delete(mayBeDown, key) })
		default:
			text := rapid.SampledFrom([]string{
				`{"type":"reset"}`, `{"type":"event","id":"storm"}`, `{"type":"event","id":"fog"}`, `{"type":"event","state":"off"}`,
				`{"type":"look","dx":5,"dy":-900}`, `{"type":"gamepad","left_y":-1}`, `{"type":"heartbeat"}`, `rubbish`,
			}).Draw(t, "message")
			b.sayIfConnected(func() { b.say("%s", text) })
		}
		for _, key := range b.machine.input.Held() {
			if !mayBeDown[key] {
				t.Fatalf("the release of %q was lost", key)
			}
		}
		// The queue, one chunk that waits to enter it, and a flush.
		if queued := len(b.machine.playout.frames); queued > b.shape.SteadyOutputFrames+14+20+3 {
			t.Fatalf("%d frames are queued", queued)
		}
	}
	b.silently(b.now + time.Minute)
	checkHistory(t, b)
}

// sayIfConnected does what the runner does: what is due comes first, and may hang up.
func (b *bench) sayIfConnected(say func()) {
	if b.give(nil); b.machine.link != linkDetached {
		say()
	}
}

func checkHistory(t *rapid.T, b *bench) {
	if b.closedFor() == "" || b.notes[len(b.notes)-1].Kind != Closed || len(b.noted(Closed)[0].Held) > 0 {
		t.Fatalf("after a minute of silence: %d ends, notes %v", b.ends, b.noted(Closed))
	}
	for _, picture := range b.pictures {
		expect(t, "releases of a picture", picture.released, 1)
	}
	played := b.noted(Played)
	for i, note := range played {
		expect(t, "generation", b.played[i].generation, note.Generation)
		expect(t, "RTP time", note.RTP, uint32(timeline.Ticks(note.Due)))
		if note.At < note.Due || note.At > note.Due+b.late || note.QueueDepth > note.QueueCapacity {
			t.Fatalf("frame %d: %+v", i, note)
		}
		if i == 0 {
			continue
		}
		if gap := note.Due - played[i-1].Due; gap < b.info.Rate.Duration(1)-1 {
			t.Fatalf("frame %d plays %v after the one before", i, gap)
		}
		if note.Generation == played[i-1].Generation {
			expect(t, "the next frame", b.played[i].serial, b.played[i-1].serial+1)
		}
	}
	checkStepsSawTheKeys(t, b)
}

// checkStepsSawTheKeys replays the accepted edges beside what each step was told.
func checkStepsSawTheKeys(t *rapid.T, b *bench) {
	var edges []input.Event
	down, complete := map[string]bool{}, -1
	for _, note := range b.notes {
		switch note.Kind {
		case Accepted:
			edges = append(edges, note.Event)
		case Completed:
			complete = note.Generation
		case Stepping:
			if note.Generation == complete || note.Lag < 0 {
				t.Fatalf("a step after completion or before its window's end: %+v", note)
			}
			for ; len(edges) > 0 && edges[0].At < note.Sample.Window.End(); edges = edges[1:] {
				if down[edges[0].Key] = true; edges[0].Kind != input.KeyDown {
					delete(down, edges[0].Key)
				}
			}
			// A first step also has what was folded in while no rollout ran.
			if len(edges) == 0 || note.Step >= 2 {
				expect(t, "keys down", strings.Join(note.Sample.Down, ""), strings.Join(slices.Sorted(maps.Keys(down)), ""))
			}
		}
	}
}
