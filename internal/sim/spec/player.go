package spec

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// player follows what a client has done, and how much of it the model has had.
type player struct {
	// inputs are the model's, with the present rollout's own prompts, needs and camera.
	inputs input.Spec
	asked  bool
	// latest is the state after every event, and sampled after all but the buffered ones.
	latest, sampled controls
	buffered        []input.Event
	// claimedDown are the keys that the session says are down.
	claimedDown []string
	// stateStale is set when the state, or what the client knows of it, may have changed.
	stateStale bool
	// The messages of one second are counted from the first.
	secondBegan time.Duration
	inSecond    int
	// reflected are the inputs whose frames the client has been told of, and has not reported.
	reflected []reflected
	report    report
}

func newPlayer(info *model.Info) player {
	start := controls{pointer: [2]float64{0.5, 0.5}, values: defaults(info.Input.Controls)}
	return player{inputs: info.Input, asked: info.AutoStart, latest: start, sampled: start}
}

// controls is what a run of events leaves held and set. A copy is a snapshot.
type controls struct {
	// down is in order of pressing.
	down          []string
	pad           input.Gamepad
	pointer       [2]float64
	event, prompt string
	values        map[string]any
}

func (c *controls) apply(event *input.Event) {
	switch event.Kind {
	case input.KeyDown:
		c.down = append(without(c.down, event.Key), event.Key)
	case input.KeyUp:
		c.down = without(c.down, event.Key)
	case input.Pad:
		c.pad = event.Gamepad
	case input.Point:
		c.pointer = [2]float64{event.X, event.Y}
	case input.Text:
		c.event = event.Text
	case input.Prompt:
		c.event, c.prompt = "", event.Text
	case input.Set:
		c.values = maps.Clone(c.values)
		c.values[event.Name] = event.Value
	}
}

func without(keys []string, gone ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(gone, key) })
}

func (c *controls) promptIn(inputs *input.Spec) string {
	if event := textEvent(inputs, c.event); event != nil {
		return event.Prompt
	}
	return cmp.Or(c.prompt, inputs.BasePrompt)
}

// forgetUnknownEvent clears a text event that the rollout's catalogue lacks.
func (c *controls) forgetUnknownEvent(inputs *input.Spec) {
	if textEvent(inputs, c.event) == nil {
		c.event = ""
	}
}

func textEvent(inputs *input.Spec, id string) *input.TextEvent {
	if i := slices.IndexFunc(inputs.Events, func(event input.TextEvent) bool { return event.ID == id }); i >= 0 {
		return &inputs.Events[i]
	}
	return nil
}

func (s *Session) declares(key string) bool {
	return slices.ContainsFunc(s.inputs.Keys, func(declared input.Key) bool { return declared.Name == key })
}

var arrows = map[string]string{"arrowup": "w", "arrowleft": "a", "arrowdown": "s", "arrowright": "d"}

func (s *Session) keyNamed(name string) string {
	key := tidy(name)
	switch {
	case name == " " || key == "spacebar":
		return "space"
	case arrows[key] != "" && !s.declares(key):
		return arrows[key]
	}
	return key
}

// accept takes a good input, unless the buffer is full. A release always gets in.
func (s *Session) accept(event input.Event) *refusal {
	s.activeAt, event.At = s.now, s.now
	releases := event.Kind == input.KeyUp || event.Kind == input.Pad && event.Gamepad == input.Gamepad{} && s.latest.pad != input.Gamepad{}
	if len(s.buffered) >= s.Config.MaxBufferedEvents && !releases {
		return &refusal{"max_buffered_events"}
	}
	prompts := event.Kind == input.Text || event.Kind == input.Prompt
	if !s.asked && (prompts || event.Kind == input.Set) {
		event.At-- // The first window ends now, and the first step has this setting.
	}
	s.asked = true
	s.buffer(event)
	if s.resting && prompts && event.Text != "" {
		s.beginGeneration()
	}
	return nil
}

func (s *Session) buffer(event input.Event) {
	s.latest.apply(&event)
	s.stateStale = s.stateStale || event.Kind == input.Text || event.Kind == input.Prompt || event.Kind == input.Set
	if s.buffered = append(s.buffered, event); !s.placed || s.resting {
		s.skipBuffered()
	}
}

// skipBuffered applies events that no step is coming for.
func (s *Session) skipBuffered() { s.sampled, s.buffered = s.latest, nil }

func (s *Session) releaseAll() {
	for _, key := range slices.Sorted(slices.Values(s.latest.down)) {
		s.buffer(input.Event{At: s.now, Kind: input.KeyUp, Key: key})
	}
	if s.latest.pad != (input.Gamepad{}) {
		s.buffer(input.Event{At: s.now, Kind: input.Pad})
	}
}

func defaults(declared []input.Control) map[string]any {
	values := map[string]any{}
	for _, control := range declared {
		initial := control.Default
		if initial == nil {
			initial = map[input.ControlKind]any{
				input.NumberControl:  min(max(control.Min, 0), control.Max),
				input.IntegerControl: min(max(math.Ceil(control.Min), 0), math.Floor(control.Max)),
				input.SwitchControl:  false,
				input.ChoiceControl:  cmp.Or(control.Choices[:min(1, len(control.Choices))]...),
				input.TextControl:    "",
			}[control.Kind]
		}
		text, _ := json.Marshal(initial) // a declaration holds plain values
		values[control.Name], _ = valueOf(&control, text)
	}
	return values
}

// valueOf reads JSON as a control's value, and reports whether the declaration allows it.
func valueOf(control *input.Control, text []byte) (value any, allowed bool) {
	if json.Unmarshal(text, &value) != nil {
		return nil, false
	}
	switch value := value.(type) {
	case bool:
		return value, control.Kind == input.SwitchControl
	case string:
		return value, control.Kind == input.TextControl && utf8.RuneCountInString(value) <= maxText ||
			control.Kind == input.ChoiceControl && slices.Contains(control.Choices, value)
	case float64:
		inRange := control.Min == 0 && control.Max == 0 || control.Min <= value && value <= control.Max
		digits, inDigits := new(big.Int).SetString(strings.TrimSpace(string(text)), 10)
		switch {
		case control.Kind == input.NumberControl && inDigits:
			_, accuracy := digits.Float64()
			return value, inRange && accuracy == big.Exact
		case control.Kind == input.NumberControl:
			return value, inRange
		case inDigits:
			return digits.Int64(), control.Kind == input.IntegerControl && inRange && digits.IsInt64()
		}
		return int64(value), control.Kind == input.IntegerControl && inRange && value == math.Trunc(value) && math.Abs(value) < 1<<53
	}
	return nil, false
}
