package pattern

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

func everyInput() Options {
	options := instant()
	options.Keys, options.Controls = []string{"w", "mouse_left"}, []Control{{Name: "rain", Kind: "number"}}
	options.Mouse, options.Pointer, options.Gamepad, options.LivePrompt, options.Seeded = true, true, true, true, true
	return options
}

func pixelsOf(t *testing.T, rollout model.Rollout, step *model.Step) []byte {
	t.Helper()
	chunk, err := rollout.Step(t.Context(), step)
	if err != nil {
		t.Fatal(err)
	}
	return chunk.Tensor.Data
}

func TestEachDeclaredInputChangesThePicture(t *testing.T) {
	draw := func(change func(*input.Sample)) []byte {
		step := idleStep(0, 2)
		change(&step.Input)
		return pixelsOf(t, start(t, everyInput(), Hooks{}), step)
	}
	send := func(event input.Event) func(*input.Sample) {
		return func(s *input.Sample) { s.Events = []input.Event{event} }
	}
	plain := draw(func(*input.Sample) {})
	if !bytes.Equal(plain, draw(func(*input.Sample) {})) {
		t.Fatal("the same input gave another picture")
	}
	for name, change := range map[string]func(*input.Sample){
		"click":   func(s *input.Sample) { s.Segments[0].Keys = []string{"mouse_left"} },
		"control": func(s *input.Sample) { s.Controls = map[string]any{"rain": 0.5} },
		"prompt":  func(s *input.Sample) { s.Prompt = "a storm" },
		"mouse":   send(input.Event{Kind: input.Look, DY: 1}),
		"wheel":   send(input.Event{Kind: input.Wheel, DY: 1}),
		"pointer": send(input.Event{Kind: input.Point, X: 0.1}),
		"gamepad": send(input.Event{Kind: input.Pad, Gamepad: input.Gamepad{RightTrigger: 1}}),
	} {
		if bytes.Equal(plain, draw(change)) {
			t.Errorf("the %s changes nothing", name)
		}
	}
}

func TestARewoundStepLeavesNoTrace(t *testing.T) {
	hooks := Hooks{Cached: func(_ int, _, mismatch bool) {
		if mismatch {
			t.Error("the cache differs from its list")
		}
	}}
	straight, rewound := start(t, everyInput(), hooks), start(t, everyInput(), hooks)
	for index := range 10 {
		undone := idleStep(index, 3)
		undone.Input.Events = []input.Event{{Kind: input.Look, DX: 5}, {Kind: input.KeyDown, Key: "w", Seq: 9}}
		pixelsOf(t, rewound, undone)
		if err := rewound.(model.Rewinder).Rewind(t.Context()); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(pixelsOf(t, rewound, idleStep(index, 3)), pixelsOf(t, straight, idleStep(index, 3))) {
			t.Fatalf("step %d differs from a rollout with no rewind", index)
		}
	}
}

func TestTheBeepSoundsThroughTheMarkedFrame(t *testing.T) {
	options := instant()
	options.FPS, options.Audio = timeline.Rate{Num: 30000, Den: 1001}, &Audio{Rate: 44100, Channels: 2}
	var stamps []Stamp
	var sound []float32
	rollout := start(t, options, collect(&stamps))
	for index := range 10 {
		chunk, err := rollout.Step(t.Context(), idleStep(index, 7))
		if err != nil {
			t.Fatal(err)
		}
		sound = append(sound, chunk.Audio...)
	}
	sampleAt := func(frame int) int { return 2 * int(options.FPS.Duration(int64(frame))*44100/time.Second) }
	if len(sound) != sampleAt(70) {
		t.Fatalf("%d samples for 70 frames, want %d", len(sound), sampleAt(70))
	}
	for frame, stamp := range stamps {
		loud := slices.Max(sound[sampleAt(frame)+2:sampleAt(frame+1)-2]) > 0.4
		if loud != stamp.Beep || stamp.Beep != (frame%30 == 0) {
			t.Errorf("frame %d: marked %v, loud %v", frame, stamp.Beep, loud)
		}
	}
}
