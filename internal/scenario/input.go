package scenario

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/protocol/eventstate"
)

var inputKinds = map[Verb]input.Kind{
	KeyDown: input.KeyDown, KeyUp: input.KeyUp, Event: input.Text, Look: input.Look, Gamepad: input.Pad,
	Wheel: input.Wheel, Point: input.Point, Set: input.Set, Prompt: input.Prompt,
}

// InputEvent returns the event that a line from Timeline stands for, if any,
// with the model's name for a key and its type for a control's value. A value
// that is not of that type stays text, for Control.Parse to refuse.
func (a *Action) InputEvent(at time.Duration, spec *input.Spec) (input.Event, bool) {
	kind, isInput := inputKinds[a.Do]
	event := input.Event{
		At: at, Kind: kind, Key: spec.KeyName(a.Key), Text: a.Text, DX: a.DX, DY: a.DY, X: a.X, Y: a.Y,
		Name: a.Name, Gamepad: input.Gamepad(a.Pad),
	}
	switch a.Do {
	case Event:
		if !eventstate.Clears(strings.ToLower(a.State)) {
			event.Text = a.ID
		}
	case Set:
		event.Value = a.Value
		if i := slices.IndexFunc(spec.Controls, func(control input.Control) bool { return control.Name == a.Name }); i >= 0 {
			event.Value = controlValue(spec.Controls[i].Kind, a.Value)
		}
	}
	return event, isInput
}

var switchValues = map[string]bool{"true": true, "on": true, "yes": true, "false": false, "off": false, "no": false}

func controlValue(kind input.ControlKind, text string) any {
	switch kind {
	case input.SwitchControl:
		if value, known := switchValues[strings.ToLower(text)]; known {
			return value
		}
	case input.NumberControl, input.IntegerControl:
		return NumberOf(text)
	}
	return text
}

// NumberOf returns the JSON value for a text that should be a number. A whole
// number keeps every digit. What is no number stays text, for the server to refuse.
func NumberOf(text string) any {
	number, err := strictyaml.ParseNumber(text)
	if err != nil {
		return text
	}
	if json.Valid([]byte(text)) {
		return json.Number(strings.TrimSpace(text))
	}
	if whole, ok := new(big.Int).SetString(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 10); ok {
		return json.Number(whole.String())
	}
	return json.Number(strconv.FormatFloat(number, 'f', -1, 64))
}

// ActionOf returns the line that sends an event, with no time.
func ActionOf(event input.Event) Action {
	action := Action{Key: event.Key, DX: event.DX, DY: event.DY, X: event.X, Y: event.Y, Name: event.Name, Pad: Pad(event.Gamepad)}
	for verb, kind := range inputKinds {
		if kind == event.Kind {
			action.Do = verb
		}
	}
	switch action.Do {
	case Event:
		if action.ID = event.Text; action.ID == "" {
			action.State = "clear"
		}
	case Prompt:
		action.Text = event.Text
	case Set:
		action.Value = fmt.Sprint(event.Value)
	}
	return action
}
