package doctor

import (
	"slices"

	"github.com/worldtick/worldtick/core/input"
)

// tryEveryInput holds the first key for the first steps. Then it takes each key,
// text event and control in turn, and moves every declared device.
func tryEveryInput(spec *input.Spec, step int) (events []input.Event) {
	turn := max(step-quietSteps+1, 0)
	if keys := spec.Keys; len(keys) > 0 {
		if turn > 0 {
			events = append(events, input.Event{Kind: input.KeyUp, Key: keys[(turn-1)%len(keys)].Name})
		}
		events = append(events, input.Event{Kind: input.KeyDown, Key: keys[turn%len(keys)].Name})
	}
	if turn == 0 {
		return events
	}
	if len(spec.Events) > 0 {
		event := input.Event{Kind: input.Text}
		if choice := (turn - 1) % (len(spec.Events) + 1); choice < len(spec.Events) {
			event.Text = spec.Events[choice].ID
		}
		events = append(events, event)
	}
	for _, control := range spec.Controls {
		events = append(events, input.Event{Kind: input.Set, Name: control.Name, Value: valueOf(&control, turn)})
	}
	side := float64(turn % 2)
	for _, device := range []struct {
		declared bool
		event    input.Event
	}{
		{spec.Mouse || slices.Contains(spec.Needs, input.Camera), input.Event{Kind: input.Look, DX: 20}},
		{spec.Mouse, input.Event{Kind: input.Wheel, DY: 2*side - 1}},
		{spec.Pointer, input.Event{Kind: input.Point, X: side, Y: side}},
		{spec.Gamepad, input.Event{Kind: input.Pad, Gamepad: input.Gamepad{LeftX: side, RightY: -side, RightTrigger: side}}},
		{spec.LivePrompt && turn%4 == 0, input.Event{Kind: input.Prompt, Text: []string{"", "A red boat on a calm lake."}[turn/4%2]}},
	} {
		if device.declared {
			events = append(events, device.event)
		}
	}
	return events
}

// valueOf goes round a control's choices, or the ends of its range and its default.
func valueOf(control *input.Control, turn int) any {
	values := []any{control.Initial()}
	switch control.Kind {
	case input.SwitchControl:
		values = []any{false, true}
	case input.ChoiceControl:
		return control.Choices[turn%len(control.Choices)]
	case input.TextControl:
		values = append(values, "Some other text.")
	default:
		for _, end := range []float64{control.Min, control.Max} {
			if _, err := control.Parse(end); err == nil {
				values = append(values, end)
			}
		}
	}
	return values[turn%len(values)]
}
