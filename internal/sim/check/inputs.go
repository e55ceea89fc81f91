package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// Input is one thing that a model declares for the player to use.
type Input struct {
	// Name follows "controls:" in the name of its check.
	Name string
	// Uses are the ways to try it. It works if any of them changes the picture.
	Uses  []input.Event
	title string
}

// A model may know only some words, so these have many that prompts are made of.
var phrases = []string{"a red storm at night, with fire and rain", "bright blue day over green hills, snow and fog"}

// Inputs lists what a declaration offers the player.
func Inputs(spec *input.Spec) (inputs []Input) {
	add := func(name, title string, uses ...input.Event) {
		if len(uses) > 0 {
			inputs = append(inputs, Input{name, uses, title})
		}
	}
	for _, key := range spec.Keys {
		add(key.Name, fmt.Sprintf("the key %q", key.Name), input.Event{Kind: input.KeyDown, Key: key.Name})
	}
	texts := slices.Clone(phrases)
	for _, event := range spec.Events {
		if event.Prompt != spec.BasePrompt {
			add(event.ID, fmt.Sprintf("the text event %q", event.ID), input.Event{Kind: input.Text, Text: event.ID})
			texts = append(texts, event.Prompt)
		}
	}
	for _, control := range spec.Controls {
		var uses []input.Event
		for _, value := range candidates(&control, texts) {
			if value, err := control.Parse(value); err == nil && value != control.Initial() {
				uses = append(uses, input.Event{Kind: input.Set, Name: control.Name, Value: value})
			}
		}
		add(control.Name, fmt.Sprintf("the control %q", control.Name), uses...)
	}
	if spec.LivePrompt {
		var uses []input.Event
		for _, text := range texts {
			uses = append(uses, input.Event{Kind: input.Prompt, Text: text})
		}
		add("prompt", "the live prompt", uses...)
	}
	if spec.Mouse {
		add("mouse", "the mouse", input.Event{Kind: input.Look, DX: 47, DY: 23}, input.Event{Kind: input.Look, DX: -7, DY: -5},
			input.Event{Kind: input.Wheel, DY: 1}, input.Event{Kind: input.Wheel, DY: -1})
	}
	if spec.Pointer {
		add("pointer", "the pointer", input.Event{Kind: input.Point, X: 0.8, Y: 0.3}, input.Event{Kind: input.Point, X: 0.1, Y: 0.9})
	}
	if spec.Gamepad {
		add("gamepad", "the gamepad",
			input.Event{Kind: input.Pad, Gamepad: input.Gamepad{LeftX: 0.7, LeftY: -1, RightX: 0.9, RightY: 0.4, RightTrigger: 1}},
			input.Event{Kind: input.Pad, Gamepad: input.Gamepad{LeftX: -1, LeftY: 0.6, RightX: -0.5, RightY: -1, LeftTrigger: 1}})
	}
	return inputs
}

func candidates(control *input.Control, texts []string) (values []any) {
	switch control.Kind {
	case input.SwitchControl:
		return []any{true, false}
	case input.ChoiceControl:
		texts = control.Choices
	case input.NumberControl, input.IntegerControl:
		low, high := control.Min, control.Max
		if low == 0 && high == 0 {
			return []any{7, 0, 100}
		}
		// The ends of a range may look alike, as those of an angle do.
		between := low + 0.37*(high-low)
		if control.Kind == input.IntegerControl {
			return []any{int64(math.Floor(high)), int64(math.Ceil(low)), int64(between)}
		}
		return []any{high, low, between}
	}
	for _, text := range texts {
		values = append(values, text)
	}
	return values
}

// usedBy reports whether an event is a use of this input.
func (in *Input) usedBy(event input.Event) bool {
	return slices.ContainsFunc(in.Uses, func(use input.Event) bool {
		return use.Kind == event.Kind && use.Key == event.Key && use.Name == event.Name && (use.Kind != input.Text || use.Text == event.Text)
	})
}

// overrules reports whether using this input ends the effect of another. The picture
// would then change whether or not the model reads this one.
func (in *Input) overrules(other *Input, spec *input.Spec) bool {
	a, b := in.Uses[0], other.Uses[0]
	isPrompt := func(event input.Event) bool { return event.Kind == input.Text || event.Kind == input.Prompt }
	return in.title == other.title || isPrompt(a) && isPrompt(b) ||
		slices.ContainsFunc(spec.OpposedKeys(), func(group []string) bool { return slices.Contains(group, a.Key) && slices.Contains(group, b.Key) })
}

// lasts reports whether an event's effect stays through a reset, with nothing held.
func lasts(event input.Event) bool {
	return event.Kind == input.Text || event.Kind == input.Prompt || event.Kind == input.Set
}

// StartInputs returns start inputs as a script has them: the defaults for an even
// variant, where there are any, and otherwise other values.
func StartInputs(info *model.Info, variant int) (values map[string]string) {
	for _, field := range info.StartInputs {
		if field.Kind == model.FileInput || variant%2 == 0 && !field.Required {
			continue
		}
		if values == nil {
			values = map[string]string{}
		}
		switch {
		case field.Kind == model.TextInput:
			values[field.Name] = "a harbour at night"
		case field.Kind == model.ChoiceInput:
			values[field.Name] = field.Choices[len(field.Choices)-1]
		case field.Min == 0 && field.Max == 0:
			values[field.Name] = fmt.Sprint(field.Default.Number + 1)
		case field.Default.Number == field.Max:
			values[field.Name] = fmt.Sprint(field.Min)
		default:
			values[field.Name] = fmt.Sprint(min(max(field.Default.Number+1, field.Min), field.Max))
		}
	}
	return values
}
