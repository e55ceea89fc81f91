package session

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	_ = flag.Set("rapid.checks", "300") // enough for a reset to meet a step's early frames
	os.Exit(m.Run())
}

const ms = time.Millisecond

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

type fakePicture struct {
	generation, serial int
	released           int
}

func (p *fakePicture) I420() (*media.I420, error) { return nil, nil }
func (p *fakePicture) Release()                   { p.released++ }

// outcome is what the fake model does with one step.
type outcome struct {
	took          time.Duration
	early, frames int
	err           error
	complete      bool
	flush         int
}

type timedEvent struct {
	at    time.Duration
	event event
}

type message map[string]any

// bench plays the runner and the model for a machine, on a clock of its own.
type bench struct {
	t       fataler
	config  Config
	info    model.Info
	shape   model.Shape
	first   int
	late    time.Duration
	outcome func(step *model.Step) outcome

	machine  *machine
	now      time.Duration
	answers  []timedEvent
	pictures []*fakePicture
	played   []*fakePicture
	notes    []Note
	messages []message
	steps    []*model.Step
	ends     int
	// generation is that of the latest rollout.
	generation int
}

func newBench(t fataler) *bench {
	rate := timeline.FPS(16)
	return &bench{
		t: t, config: DefaultConfig(), first: 9,
		info: model.Info{Name: "fake", Width: 4, Height: 4, Rate: rate, Frames: 12, Input: input.Spec{
			Keys: input.DefaultKeys(), BasePrompt: "calm", Needs: []input.Need{input.Camera},
			Events: []input.TextEvent{{ID: "storm", Prompt: "a storm"}, {ID: "fog", Prompt: "a fog"}},
		}},
		shape:   model.Shape{Frames: 12, InputRate: rate, InputFrames: 12, SteadyOutputFrames: 12},
		outcome: func(step *model.Step) outcome { return outcome{took: 300 * ms, frames: step.Frames} },
	}
}

func (b *bench) create() *bench {
	var err error
	if b.machine, err = newMachine(&b.config, &b.info, nil); err != nil {
		b.t.Fatalf("%v", err)
	}
	return b
}

// play admits a player who asks for frames at time 0.
func (b *bench) play() *bench {
	b.create()
	b.give(placed{})
	b.give(opened{})
	b.say(`{"type":"action","event":"step"}`)
	return b
}

func (b *bench) say(format string, args ...any) { b.give(received{fmt.Appendf(nil, format, args...)}) }

func (b *bench) key(event, key string) {
	b.say(`{"type":"action","action":{"event":%q,"key":%q}}`, event, key)
}

// until lets time pass with heartbeats, and silently without.
func (b *bench) until(end time.Duration) {
	for b.now < end {
		b.silently(min(end, b.now+2*time.Second))
		if b.machine.link == linkOpen {
			b.say(`{"type":"heartbeat"}`)
		}
	}
}

func (b *bench) silently(end time.Duration) {
	for {
		wake := never
		if !b.machine.closed {
			if wake = b.machine.wakeAt(); wake <= b.now-b.late {
				b.t.Fatalf("at %v the machine asks to be woken at %v", b.now, wake)
			}
			wake += b.late
		}
		if len(b.answers) > 0 && b.answers[0].at <= min(wake, end) {
			answer := b.answers[0]
			b.now, b.answers = max(b.now, answer.at), b.answers[1:]
			b.give(answer.event)
		} else if wake <= end {
			b.now = wake
			b.give(nil)
		} else {
			b.now = end
			return
		}
	}
}

func (b *bench) give(e event) {
	for _, effect := range b.machine.handle(b.now, e) {
		if b.ends > 0 && effect.kind != dropPicture {
			b.t.Fatalf("effect %d after the end", effect.kind)
		}
		b.perform(effect)
	}
}

func (b *bench) perform(e effect) {
	switch e.kind {
	case sendMessage:
		var m message
		if err := json.Unmarshal(e.note.Message, &m); err != nil {
			b.t.Fatalf("%q: %v", e.note.Message, err)
		}
		b.messages = append(b.messages, m)
	case playFrame:
		b.played = append(b.played, e.picture.(*fakePicture))
		b.notes = append(b.notes, e.note)
		e.picture.Release()
	case dropPicture:
		e.picture.Release()
	case report:
		b.notes = append(b.notes, e.note)
	case startRollout:
		b.mustBeIdle()
		b.generation = e.start.Generation
		shape := b.shape
		shape.Frames = b.first
		b.answer(0, started{spec: b.info.Input, shape: shape})
	case stepModel:
		b.mustBeIdle()
		b.step(e.step)
	case endSession:
		b.ends++
	}
}

func (b *bench) mustBeIdle() {
	if len(b.answers) > 0 {
		b.t.Fatalf("at %v a call begins while another is under way", b.now)
	}
}

func (b *bench) step(step *model.Step) {
	b.steps = append(b.steps, step)
	o := b.outcome(step)
	if o.early > 0 {
		b.answer(o.took/2, made{b.draw(o.early)})
	}
	if o.err != nil {
		o.frames = 0
	}
	b.answer(o.took, stepped{pictures: b.draw(o.frames), took: o.took, err: o.err})
	shape := b.shape
	if shape.Complete = o.complete; o.complete && o.flush > 0 {
		b.answer(o.took, made{b.draw(o.flush)})
	}
	b.answer(o.took, readied{shape: &shape})
}

func (b *bench) answer(after time.Duration, e event) {
	b.answers = append(b.answers, timedEvent{b.now + after, e})
}

func (b *bench) draw(count int) (pictures []Picture) {
	for range count {
		picture := &fakePicture{generation: b.generation, serial: len(b.pictures)}
		b.pictures, pictures = append(b.pictures, picture), append(pictures, picture)
	}
	return pictures
}

// faults makes the given steps go differently from 300 ms and all frames.
func (b *bench) faults(special map[int]outcome) *bench {
	normal := b.outcome
	b.outcome = func(step *model.Step) outcome {
		if o, ok := special[len(b.steps)-1]; ok {
			return o
		}
		return normal(step)
	}
	return b
}

func (b *bench) noted(kind NoteKind) []Note {
	return slices.DeleteFunc(slices.Clone(b.notes), func(note Note) bool { return note.Kind != kind })
}

func (b *bench) sent(kind string) []message {
	return slices.DeleteFunc(slices.Clone(b.messages), func(m message) bool { return m["type"] != kind })
}

func (b *bench) closedFor() string {
	if closed := b.noted(Closed); len(closed) == 1 && b.ends == 1 {
		return closed[0].Text
	}
	return ""
}

// latency returns the time from the latest step's window to its first frame on screen.
func (b *bench) latency() time.Duration {
	played := b.noted(Played)
	for i := len(played) - 1; ; i-- {
		if played[i].Index == 0 {
			return played[i].At - b.steps[played[i].Step].Input.Window.Start()
		}
	}
}

func (b *bench) longestGap() (longest time.Duration) {
	played := b.noted(Played)
	for i := 1; i < len(played); i++ {
		longest = max(longest, played[i].At-played[i-1].At)
	}
	return longest
}

var errOutOfMemory = errors.New("out of memory")

func expect[T comparable](t fataler, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
