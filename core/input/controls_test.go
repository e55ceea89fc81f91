package input_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/input"
)

func richSpec() input.Spec {
	spec := baseSpec()
	spec.Mouse, spec.Pointer, spec.Gamepad, spec.LivePrompt = true, true, true, true
	spec.Controls = []input.Control{
		{Name: "steps", Kind: input.IntegerControl, Default: int64(2), Min: 1, Max: 8},
		{Name: "style", Kind: input.ChoiceControl, Default: "ink", Choices: []string{"ink", "oil"}},
	}
	return spec
}

func TestAValueOutsideItsDeclarationIsRefusedByName(t *testing.T) {
	p := newPlayer(t, richSpec(), input.Options{})
	for _, bad := range []input.Event{
		{Name: "steps", Value: 9.0}, {Name: "steps", Value: 2.5}, {Name: "steps", Value: math.NaN()}, {Name: "steps"},
		{Name: "style", Value: "chalk"}, {Name: "speed", Value: 1.0},
	} {
		bad.Kind = input.Set
		if err := p.Push(bad); err == nil || !strings.Contains(err.Error(), bad.Name) {
			t.Errorf("%s = %v: got %v", bad.Name, bad.Value, err)
		}
	}
	p.push(input.Event{Kind: input.Set, Name: "steps", Value: 5.0})
	for _, want := range []string{"map[steps:5 style:ink] [steps]", "map[steps:5 style:ink] []"} {
		if sample := p.next(); fmt.Sprint(sample.Controls, " ", sample.Changed) != want {
			t.Errorf("got %v and %v, want %s", sample.Controls, sample.Changed, want)
		}
	}
}

func TestKeysAreOpposedOnlyWhereThatMeansSomething(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*input.Spec)
		held   bool
	}{
		"a camera":   {func(*input.Spec) {}, false},
		"no camera":  {func(spec *input.Spec) { spec.Needs = nil }, true},
		"own groups": {func(spec *input.Spec) { spec.Opposed = [][]string{{"w", "s"}} }, true},
	} {
		spec := baseSpec()
		c.change(&spec)
		p := newPlayer(t, spec, input.Options{})
		p.push(input.Event{Kind: input.KeyDown, Key: "d"}, input.Event{At: ms, Kind: input.KeyDown, Key: "j"})
		if sample := p.next(); sample.Held("d", 3, 4) != c.held {
			t.Errorf("%s: d is held: %v", name, !c.held)
		}
	}
}

func TestATapAndMotionInSkippedTimeShowOnTheFirstFrame(t *testing.T) {
	p := newPlayer(t, richSpec(), input.Options{})
	p.push(input.Event{At: 100 * ms, Kind: input.KeyDown, Key: "w"}, input.Event{At: 200 * ms, Kind: input.KeyUp, Key: "w"},
		input.Event{At: 300 * ms, Kind: input.Look, DX: 7}, input.Event{At: 1600 * ms, Kind: input.Look, DY: 2})
	p.window = p.window.Next(4)
	sample := p.next()
	if got := fmt.Sprint(sample.Held("w", 0, 4), sample.Held("w", 1, 4), sample.Mouse(4)); got != "true false [[7 0] [0 0] [0 2] [0 0]]" {
		t.Error(got)
	}
}

func TestAHeldStickOutlivesAReset(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{})
	p.push(input.Event{Kind: input.Pad, Gamepad: input.Gamepad{LeftY: -1, RightTrigger: 1}})
	before := p.next()
	if err := p.Restart(baseSpec()); err != nil {
		t.Fatal(err)
	}
	if after := p.next(); after.Drive.Throttle != 1 || after.Poses[3] != before.Poses[3] {
		t.Errorf("%+v at %v", after.Drive, after.Poses[3])
	}
}

type panicking struct{}

func (panicking) Role() input.Role                          { return input.Role{Gives: input.Driving} }
func (panicking) Convert(*input.Sample) (input.Value, bool) { panic("boom") }

func TestAConvertersPanicIsTheSamplesError(t *testing.T) {
	spec := baseSpec()
	spec.Converters = append(spec.Converters, func() input.Converter { return panicking{} })
	p := newPlayer(t, spec, input.Options{})
	if _, _, err := p.Sample(p.window.Next(4)); err == nil || !strings.Contains(err.Error(), "boom") {
		t.Error(err)
	}
}

func TestSamplingAgainKeepsEarlierFramesAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPlayer(t, richSpec(), input.Options{Policy: input.Rewind})
		at, moved := time.Duration(0), 0.0
		// One of the two at a time: a stick that moves takes the whole window's camera from the keys.
		device := rapid.SampledFrom([][]input.Event{
			{{Kind: input.KeyDown, Key: "w"}, {Kind: input.KeyUp, Key: "w"}, {Kind: input.KeyDown, Key: "s"}},
			{{Kind: input.Pad, Gamepad: input.Gamepad{LeftX: 1}}, {Kind: input.Pad}},
		}).Draw(t, "device")
		play := func(until time.Duration) {
			for range rapid.IntRange(0, 5).Draw(t, "events") {
				at += time.Duration(rapid.Int64Range(0, int64(until-1-at)).Draw(t, "gap"))
				event := rapid.SampledFrom(append(device, input.Event{Kind: input.Look, DX: 3})).Draw(t, "event")
				event.At, moved = at, moved+event.DX
				p.push(event)
			}
			at = until
		}
		play(time.Second)
		first := p.next()
		play(1500 * ms)
		from := rapid.IntRange(0, 3).Draw(t, "from")
		again, _, err := p.Resample(time.Duration(from) * 250 * ms)
		if err != nil {
			t.Fatal(err)
		}
		for frame := range from {
			for i, value := range first.Poses[frame] {
				if math.Abs(again.Poses[frame][i]-value) > 1e-9 || first.Held("w", frame, 4) != again.Held("w", frame, 4) {
					t.Fatalf("frame %d changed, before frame %d", frame, from)
				}
			}
		}
		for _, motion := range again.Mouse(4) {
			moved -= motion[0]
		}
		if next := p.next(); moved != 0 || len(next.Events) > 0 || !reflect.DeepEqual(next.Down, again.Down) {
			t.Fatalf("%v pixels are missing, and the next step has %v with %v down", moved, next.Events, next.Down)
		}
	})
}
