package input

import (
	"errors"
	"fmt"
	"math"
)

// CheckEvent holds an event to the declaration, and returns it as the model
// will get it: with the key's declared name, and a value of the control's type.
func (s *Spec) CheckEvent(event Event) (Event, error) {
	event.Key = s.KeyName(event.Key)
	err := event.validate()
	switch {
	case err != nil:
	case event.Kind == Text && event.Text != s.textEvent(event.Text).ID:
		err = s.unknownEvent(event.Text)
	case event.Kind == Wheel && !s.Mouse:
		err = errors.New("the model takes no wheel: it does not declare mouse")
	case event.Kind == Point && !s.Pointer:
		err = errors.New("the model takes no point: it does not declare pointer")
	case event.Kind == Prompt && !s.LivePrompt:
		err = errors.New("the model takes no prompt during play: it does not declare live_prompt")
	case event.Kind == Prompt:
		if err = checkLength(event.Text); err != nil {
			err = fmt.Errorf("the prompt: %w", err)
		}
	case event.Kind == Set:
		event.Value, err = s.parseControl(event.Name, event.Value)
	}
	return event, err
}

func (s *Spec) parseControl(name string, value any) (any, error) {
	names := make([]string, len(s.Controls))
	for i, control := range s.Controls {
		if names[i] = control.Name; control.Name == name {
			return control.Parse(value)
		}
	}
	return nil, fmt.Errorf("unknown control %.64q; the model has %q", name, names)
}

func (s *Spec) unknownEvent(id string) error {
	const maxListed = 20
	var ids []string
	for _, event := range s.Events[:min(len(s.Events), maxListed)] {
		ids = append(ids, event.ID)
	}
	return fmt.Errorf("unknown text event %.64q; the model has %q", id, ids)
}

// validate checks the parts of an event that do not depend on the model.
func (e *Event) validate() error {
	const maxLook = 100_000
	if e.Kind == Wheel && (!finite(e.DY) || math.Abs(e.DY) > maxLook) {
		return fmt.Errorf("a wheel turn of %v is outside ±%d", e.DY, maxLook)
	}
	if !finite(e.X, e.Y) || min(e.X, e.Y) < 0 || max(e.X, e.Y) > 1 {
		return fmt.Errorf("the point %v, %v is outside the picture; x and y go from 0 to 1", e.X, e.Y)
	}
	if !finite(e.DX, e.DY) || max(math.Abs(e.DX), math.Abs(e.DY)) > maxLook {
		return fmt.Errorf("a look of %v by %v pixels is outside ±%d", e.DX, e.DY, maxLook)
	}
	pad := e.Gamepad
	for _, position := range [...]float64{pad.LeftX, pad.LeftY, pad.RightX, pad.RightY, 2*pad.LeftTrigger - 1, 2*pad.RightTrigger - 1} {
		if !finite(position) || math.Abs(position) > 1 {
			return errors.New("a gamepad's sticks must be in -1..1 and its triggers in 0..1")
		}
	}
	return nil
}
