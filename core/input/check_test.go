package input_test

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/timeline"
)

var (
	nan, inf = math.NaN(), math.Inf(1)
	identity = input.Pose{0: 1, 5: 1, 10: 1, 15: 1}
	lens     = input.Intrinsics{FX: 500, FY: 500, CX: 400, CY: 240}
)

// wantError wants none if the text is empty.
func wantError(t *testing.T, what any, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%.200s: got the error %v, want %q", fmt.Sprintf("%+v", what), err, text)
	}
}

func TestEachLimitOfADeclarationIsExact(t *testing.T) {
	keys := func(count int) (all []input.Key) {
		for i := range count {
			all = append(all, input.Key{Name: fmt.Sprint("f", i)})
		}
		return all
	}
	switches := func(names ...string) (all []input.Control) {
		for _, name := range names {
			all = append(all, input.Control{Name: name, Kind: input.SwitchControl})
		}
		return all
	}
	numbered := func(count int) (names []string) {
		for _, key := range keys(count) {
			names = append(names, key.Name)
		}
		return names
	}
	prompt := func(length int) []input.TextEvent {
		return []input.TextEvent{{ID: "long", Prompt: strings.Repeat("é", length)}}
	}
	for _, c := range []struct {
		spec input.Spec
		want string
	}{
		{input.Spec{Keys: keys(256)}, ""},
		{input.Spec{Keys: keys(257)}, "limit of 256"},
		{input.Spec{Keys: []input.Key{{}}}, `such as "w"`},
		{input.Spec{Events: prompt(10_000)}, ""},
		{input.Spec{Events: prompt(10_001)}, "limit of 10000"},
		{input.Spec{Controls: switches(numbered(64)...)}, ""},
		{input.Spec{Controls: switches(numbered(65)...)}, "limit of 64"},
		{input.Spec{Controls: switches("a", "")}, `control 2 is named ""`},
		{input.Spec{Controls: switches("a", "b", "a")}, `control 3 is named "a"`},
	} {
		wantError(t, c.spec, c.spec.Validate(), c.want)
	}
}

func TestAControlMustHaveARangeAndADefaultInIt(t *testing.T) {
	for want, controls := range map[string][]input.Control{
		"":               {{Kind: "number", Min: 2, Max: 2}, {Kind: "integer", Min: -3, Max: -1}},
		"is not a range": {{Kind: "number", Min: 2, Max: 1}, {Kind: "number", Step: -1}, {Kind: "number", Max: inf}, {Kind: "number", Step: nan}},
		"needs values":   {{Kind: "choice"}},
		"its default":    {{Kind: "integer", Min: 0.2, Max: 0.8}, {Kind: "number", Min: 1, Max: 2, Default: 0.5}, {Kind: "dial"}},
	} {
		for _, control := range controls {
			control.Name = "c"
			wantError(t, control, (&input.Spec{Controls: []input.Control{control}}).Validate(), want)
		}
	}
}

func TestANumberIsExactOrRefused(t *testing.T) {
	number, integer := input.Control{Kind: input.NumberControl}, input.Control{Kind: input.IntegerControl}
	for _, c := range []struct {
		control     input.Control
		given, want any
	}{
		{number, json.Number("9007199254740992"), float64(1 << 53)},
		{number, json.Number("9007199254740993"), nil},
		{number, inf, nil},
		{number, nan, nil},
		{integer, json.Number("9007199254740993"), int64(1<<53 + 1)},
		{integer, json.Number("9007199254740991.0"), int64(1<<53 - 1)},
		{integer, json.Number("9007199254740993.0"), nil},
		{integer, 1e19, nil},
	} {
		if got, err := c.control.Parse(c.given); got != c.want || (err != nil) != (c.want == nil) {
			t.Errorf("%s %v: got %v and %v, want %v", c.control.Kind, c.given, got, err, c.want)
		}
	}
}

func TestACameraIsCheckedFieldByField(t *testing.T) {
	changed := func(index int, value float64) input.Pose {
		pose := identity
		pose[index] = value
		return pose
	}
	one := []input.Pose{identity}
	for want, cameras := range map[string][]input.CameraSpec{
		"":            {{Start: changed(0, 0.999)}, {Trace: one, TraceIntrinsics: []input.Intrinsics{lens}}},
		"speeds":      {{MoveSpeed: -1}, {TurnSpeed: nan}, {LookSpeed: inf}},
		"world scale": {{WorldScale: -1}, {WorldScale: nan}},
		"start pose":  {{Start: changed(3, inf)}, {Start: changed(12, 1)}, {Start: changed(0, 2)}, {Start: changed(10, -1)}},
		"pose 2 of":   {{Trace: []input.Pose{identity, changed(3, nan)}}},
		"sets of":     {{Trace: one, TraceIntrinsics: []input.Intrinsics{lens, lens}}},
		"focal lengths": {
			{Intrinsics: input.Intrinsics{FX: 500}}, {Intrinsics: input.Intrinsics{FX: 500, FY: 500, CX: nan}},
			{Trace: one, TraceIntrinsics: []input.Intrinsics{{}}},
		},
	} {
		for _, camera := range cameras {
			wantError(t, camera, (&input.Spec{Camera: camera}).Validate(), want)
		}
	}
}

func TestANeedThatNothingGivesIsNamed(t *testing.T) {
	spec := input.Spec{Needs: []input.Need{"steering"}}
	wantError(t, spec, spec.Check(input.Keyboard), `"steering", which no converter gives`)
}

func TestMotionThatIsNotANumberIsRefused(t *testing.T) {
	spec := richSpec()
	for want, event := range map[string]input.Event{
		"wheel":   {Kind: input.Wheel, DY: nan},
		"point":   {Kind: input.Point, X: nan},
		"look":    {Kind: input.Look, DX: nan},
		"gamepad": {Kind: input.Pad, Gamepad: input.Gamepad{RightY: nan}},
	} {
		_, err := spec.CheckEvent(event)
		wantError(t, event, err, want)
	}
}

func TestAWindowMustHaveARateAndFrames(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{})
	for _, window := range []input.Window{{Frames: 1}, {Rate: timeline.FPS(16)}} {
		_, _, err := p.Sample(window)
		wantError(t, window, err, "must be positive")
		_, err = p.Replay(window, nil, false)
		wantError(t, window, err, "must be positive")
	}
}

func TestOnlyAWindowThatWasSampledCanBeSampledAgain(t *testing.T) {
	p := newPlayer(t, baseSpec(), input.Options{Policy: input.Rewind})
	window := input.Window{Rate: timeline.FPS(16), Frames: 16}
	_, _, err := p.Resample(0)
	wantError(t, "Resample", err, "no window")
	_, err = p.Replay(window, nil, true)
	wantError(t, "Replay", err, "no window")
	_, err = p.Replay(window, []input.Event{down(time.Second, "w")}, false)
	wantError(t, "an event at the window's end", err, "after its window's end")
}

// odometer gives how many windows it has seen.
type odometer struct{ windows int }

func (*odometer) Role() input.Role { return input.Role{From: input.Keyboard, Gives: "distance"} }

func (o *odometer) Convert(*input.Sample) (input.Value, bool) {
	o.windows++
	return input.Value{Custom: o.windows}, true
}

func (o *odometer) Clone() input.Converter { return new(*o) }

func TestAConverterIsRewoundWithItsWindow(t *testing.T) {
	spec := baseSpec()
	spec.Needs, spec.Converters = []input.Need{"distance"}, []func() input.Converter{func() input.Converter { return new(odometer) }}
	p := newPlayer(t, spec, input.Options{Policy: input.Rewind})
	first := p.next()
	again, _, err := p.Resample(0)
	if err != nil || !reflect.DeepEqual(again.Values, first.Values) {
		t.Errorf("got %v and %v, want %v", again.Values, err, first.Values)
	}
}

func TestAStepWithNoFramesHasNoMotion(t *testing.T) {
	p := newPlayer(t, richSpec(), input.Options{})
	p.push(input.Event{Kind: input.Look, DX: 1})
	if sample := p.next(); len(sample.Mouse(0)) != 0 {
		t.Errorf("got %v", sample.Mouse(0))
	}
}
