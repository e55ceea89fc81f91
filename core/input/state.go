package input

import (
	"cmp"
	"maps"
	"slices"
)

// state is what a run of events adds up to.
type state struct {
	keys    keyboard
	pad     Gamepad
	pointer [2]float64
	// event is the active text event's id, and prompt the player's own.
	event, prompt string
	// controls is replaced on each change, so samples and snapshots can share it.
	controls map[string]any
}

func newState(spec *Spec) state {
	s := state{pointer: [2]float64{0.5, 0.5}}
	if len(spec.Controls) > 0 {
		s.controls = make(map[string]any, len(spec.Controls))
	}
	for _, control := range spec.Controls {
		s.controls[control.Name] = control.Initial()
	}
	return s
}

// apply takes any checked event but a key's, which goes to the keyboard.
func (s *state) apply(event *Event, spec *Spec) {
	switch event.Kind {
	case Text:
		s.event = spec.textEvent(event.Text).ID
	case Prompt:
		s.event, s.prompt = "", event.Text
	case Pad:
		s.pad = event.Gamepad
	case Point:
		s.pointer = [2]float64{event.X, event.Y}
	case Set:
		s.controls = maps.Clone(s.controls)
		s.controls[event.Name] = event.Value
	}
}

func (s *state) activePrompt(spec *Spec) string {
	if s.event != "" {
		return spec.textEvent(s.event).Prompt
	}
	return cmp.Or(s.prompt, spec.BasePrompt)
}

// settings are the inputs that hold for a whole step, whose changes a model is told of.
type settings struct {
	prompt   string
	controls map[string]any
}

func (s settings) changedFrom(before settings) (names []string) {
	for name, value := range s.controls {
		if value != before.controls[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
