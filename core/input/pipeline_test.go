package input_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

const ms = time.Millisecond

// player samples windows of one second, four frames each.
type player struct {
	*input.Pipeline
	t      rapid.TB
	window input.Window
}

func baseSpec() input.Spec {
	return input.Spec{
		Keys: append(input.DefaultKeys(), input.Key{Name: "space"}), Needs: []input.Need{input.Camera, input.Driving},
		BasePrompt: "calm", Events: []input.TextEvent{{ID: "storm", Prompt: "a storm"}, {ID: "fog", Prompt: "a fog"}},
	}
}

func newPlayer(t rapid.TB, spec input.Spec, options input.Options) *player {
	pipeline, err := input.NewPipeline(spec, options)
	if err != nil {
		t.Fatal(err)
	}
	return &player{pipeline, t, input.Window{Rate: timeline.FPS(4)}}
}

func (p *player) push(events ...input.Event) {
	p.t.Helper()
	for _, event := range events {
		if err := p.Push(event); err != nil {
			p.t.Fatal(err)
		}
	}
}

func (p *player) next() input.Sample {
	p.t.Helper()
	p.window = p.window.Next(4)
	sample, _, err := p.Sample(p.window)
	if err != nil {
		p.t.Fatal(err)
	}
	return sample
}

func down(at time.Duration, key string) input.Event {
	return input.Event{At: at, Kind: input.KeyDown, Key: key}
}
func up(at time.Duration, key string) input.Event {
	return input.Event{At: at, Kind: input.KeyUp, Key: key}
}
func text(at time.Duration, id string) input.Event {
	return input.Event{At: at, Kind: input.Text, Text: id}
}

func want(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Fatalf("got %v, want %s", got, want)
	}
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-9 {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestEventsAreOrderedByTimeAndWindowsAreHalfOpen(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{})
	p.push(up(1000*ms, "w"), down(600*ms, "s"), down(200*ms, "ArrowUp"))
	want(t, p.next().Segments, "[{0s 200ms []} {200ms 600ms [w]} {600ms 1s [s]}]")
	want(t, p.next().Down, "[s]")
}

func TestAFullBufferRefusesPressesAndNeverARelease(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{MaxEvents: 3})
	p.push(down(1, "w"), down(2, "a"), input.Event{At: 3, Kind: input.Pad, Gamepad: input.Gamepad{LeftX: 1}})
	for _, event := range []input.Event{down(4, "e"), text(4, "storm")} {
		if err := p.Push(event); err == nil || !strings.Contains(err.Error(), "max_buffered_events is 3") {
			t.Fatalf("%v: %v", event.Kind, err)
		}
	}
	for range 100 {
		p.push(up(5, "w"), up(5, "a"), up(5, "e"))
	}
	p.push(p.Releases(6)...)
	sample := p.next()
	want(t, []any{len(sample.Events), sample.Down, sample.Drive, sample.Event}, "[6 [] {0 0 0 false} ]")
}

func TestSkippedTimeStillChangesKeysAndPrompt(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{})
	p.push(down(0, "a"))
	p.next()
	p.push(up(1100*ms, "a"), down(1200*ms, "w"), text(1300*ms, "storm"))
	p.window.Origin += time.Minute
	sample := p.next()
	want(t, []any{sample.Segments, sample.Prompt, sample.PromptChanged}, "[[{1m1s 1m2s [w]}] a storm true]")
}

func TestOnlyAChangeOfPromptIsAnnounced(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{})
	p.push(text(1100*ms, "fog"), text(1200*ms, "storm"), text(3100*ms, "fog"), text(3200*ms, "storm"), text(4100*ms, ""))
	var got []string
	for step := range 6 {
		sample := p.next()
		if got = append(got, fmt.Sprint(sample.Prompt, " ", sample.PromptChanged)); step == 1 {
			p.StepFailed()
		}
	}
	want(t, strings.Join(got, ", "), "calm false, a storm true, a storm true, a storm false, calm true, calm false")
}

func TestDrivingIsSampledAtTheWindowsEnd(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{})
	p.push(down(0, "w"), down(1, "a"), down(2, "s"), up(999*ms, "s"), down(1500*ms, "d"), down(1500*ms, " "), up(2500*ms, "a"))
	want(t, []any{p.next().Drive, p.next().Drive, p.next().Drive}, "[{1 0 1 false} {1 0 0 true} {1 0 -1 true}]")
}

func TestAGamepadOutranksTheKeysOnlyWhileItIsMoved(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{})
	p.push(down(0, "w"),
		input.Event{At: 1000 * ms, Kind: input.Pad, Gamepad: input.Gamepad{LeftY: 1, LeftTrigger: 1}},
		input.Event{At: 3000 * ms, Kind: input.Pad, Gamepad: input.Gamepad{LeftY: 0.1}})
	for i, step := range []struct{ z, throttle float64 }{{0.8, 1}, {0, 0}, {-0.8, 0}, {0, 1}} {
		sample := p.next()
		near(t, fmt.Sprint("z after window ", i), sample.Poses[3][11], step.z)
		near(t, "throttle", sample.Drive.Throttle, step.throttle)
	}
}

type cruise struct{ windows *int }

func (cruise) Role() input.Role {
	return input.Role{From: input.Keyboard, Gives: input.Driving, Priority: -1}
}

func (c cruise) Convert(*input.Sample) (input.Value, bool) {
	*c.windows++
	return input.Value{Drive: input.Drive{Throttle: 0.5}}, true
}

func TestALosingConverterSeesEveryWindowAndIsMadeAfreshForARollout(t *testing.T) {
	spec, windows := baseSpec(), 0
	spec.Converters = []func() input.Converter{func() input.Converter { windows = 0; return cruise{&windows} }}
	p := newPlayer(t, spec, input.Options{})
	p.push(down(0, "e"))
	p.next()
	want(t, []any{p.next().Drive.Throttle, windows}, "[0 2]")
	if err := p.Restart(spec); err != nil {
		t.Fatal(err)
	}
	near(t, "x from a fresh camera with e still held", p.next().Poses[3][3], 0.8)
	want(t, windows, "1")
}

func TestMouseLookTurnsAtItsFrameAndStopsAtThePitchLimit(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{})
	p.push(input.Event{At: 300 * ms, Kind: input.Look, DX: 900}, input.Event{At: 800 * ms, Kind: input.Look, DY: -5000})
	poses := p.next().Poses
	near(t, "forward x before", poses[0][2], 0)
	near(t, "forward x after a right turn", poses[1][2], 1)
	near(t, "forward y after looking up", poses[3][6], -math.Sin(85*math.Pi/180))
}

func TestATraceIsScaledAndMayNotRunOut(t *testing.T) {
	spec := baseSpec()
	spec.Camera.WorldScale = 2
	for i := range 6 {
		spec.Camera.Trace = append(spec.Camera.Trace, input.Pose{0: 1, 3: float64(i), 5: 1, 10: 1, 15: 1})
	}
	p := newPlayer(t, spec, input.Options{Width: 832, Height: 480})
	p.push(down(0, "w"))
	sample := p.next()
	want(t, []any{sample.Poses[3][3], sample.Poses[3][11], spec.Camera.Trace[3][3], sample.Intrinsics[3]}, "[1.5 0 3 {502.91 503.11 415.78 239.78}]")
	_, _, err := p.Sample(p.window.Next(4))
	want(t, err, "the camera trace has 6 poses, and this step needs poses 5 to 8")
}

func TestADeclarationIsCheckedByName(t *testing.T) {
	for part, spoil := range map[string]func(*input.Spec){
		`such as "w"`:    func(s *input.Spec) { s.Keys[0].Name = "ArrowUp" },
		"1 to 64":        func(s *input.Spec) { s.Events[0].ID = "a b" },
		"declared twice": func(s *input.Spec) { s.Events[0].ID = "fog" },
		"limit of 10000": func(s *input.Spec) { s.Events[0].Prompt = strings.Repeat("é", 10_001) },
		"world scale":    func(s *input.Spec) { s.Camera.WorldScale = -1 },
		"unknown axes":   func(s *input.Spec) { s.Camera.Axes = "XYZ" },
		"start pose":     func(s *input.Spec) { s.Camera.Start = input.Pose{0: 2, 5: 1, 10: 1, 15: 1} },
	} {
		spec := baseSpec()
		if spoil(&spec); !strings.Contains(fmt.Sprint(spec.Validate()), part) {
			t.Errorf("got %v, want %q", spec.Validate(), part)
		}
	}
	spec := input.Spec{Needs: []input.Need{input.Looking, input.Camera}}
	want(t, spec.Check(input.Keyboard, input.Mouse), "<nil>")
	want(t, spec.Check(input.Keyboard), `the model needs "looking", which takes one of ["mouse"], and the source offers ["keyboard"]`)
}

func TestEagerMovesEdgesToFrameZeroAndKeepsTheirSpacing(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{Policy: input.Eager})
	p.push(down(600*ms, "w"), up(700*ms, "w"))
	want(t, p.next().Segments, "[{0s 100ms [w]} {100ms 1s []}]")
}

func TestEagerLosesNoTap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPlayer(t, baseSpec(), input.Options{Policy: input.Eager})
		taps, at := rapid.IntRange(1, 12).Draw(t, "taps"), time.Duration(0)
		pauses := rapid.SampledFrom([]time.Duration{0, ms, 250 * ms, 999 * ms, 1000 * ms, 2300 * ms})
		for range taps {
			at += pauses.Draw(t, "pause") + ms
			p.push(down(at, "w"))
			at += pauses.Draw(t, "hold")
			p.push(up(at, "w"))
		}
		seen, held := 0, false
		for p.window.End() <= at {
			p.window.Origin += pauses.Draw(t, "skip")
			for _, segment := range p.next().Segments {
				isHeld := slices.Contains(segment.Keys, "w")
				if isHeld && !held {
					seen++
				}
				held = isHeld
			}
		}
		if seen != taps || held {
			t.Fatalf("saw %d of %d taps; still held: %v", seen, taps, held)
		}
	})
}

func Example() {
	pipeline, _ := input.NewPipeline(input.Spec{Keys: input.DefaultKeys(), Needs: []input.Need{input.Camera}}, input.Options{})
	_ = pipeline.Push(input.Event{At: 250 * time.Millisecond, Kind: input.KeyDown, Key: "ArrowUp"})

	sample, _, _ := pipeline.Sample(input.Window{Rate: timeline.FPS(16), Frames: 12})
	fmt.Println(sample.Segments)
	fmt.Printf("the camera moved %.1f forward\n", sample.Poses[11][11])
	// Output:
	// [{0s 250ms []} {250ms 750ms [w]}]
	// the camera moved 0.4 forward
}
