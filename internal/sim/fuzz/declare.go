package fuzz

import (
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/models/pattern"
)

var (
	otherKeys = []string{"s", "a", "d", "j", "1", "space", "control", "shift", "arrowleft", "arrowup", "mouse_left", "mouse_right", "pad_a"}

	someControls = []pattern.Control{
		{Name: "guidance", Kind: "number", Default: "3.5", Min: 1, Max: 10, Step: 0.5},
		{Name: "wind", Kind: "number"},
		{Name: "passes", Kind: "integer", Min: -2, Max: 8},
		{Name: "salt", Kind: "integer", Default: "7"},
		{Name: "night", Kind: "switch", Default: "true"},
		{Name: "style", Kind: "choice", Choices: []string{"photo", "ink", "clay"}},
		{Name: "caption", Kind: "text"},
	}
)

// declare chooses the pattern's inputs and sound.
func (s *swarm) declare(o *pattern.Options) {
	if s.on[ownKeys] {
		o.Keys = append([]string{"w"}, someOf(s, otherKeys)...)
		if group := someOf(s, o.Keys); len(group) > 1 && s.coin() {
			o.Opposed = [][]string{group}
		}
	}
	if s.on[analogInput] {
		o.Mouse, o.Pointer, o.Gamepad = s.usually(), s.usually(), s.coin()
	}
	if s.on[liveControls] {
		o.Controls = someOf(s, someControls)
	}
	if s.on[vehicles] && o.Keys == nil {
		o.Needs = someOf(s, []input.Need{input.Camera, input.Driving})
	}
	o.OwnPrompts = s.on[textEvents] && s.coin()
	o.LivePrompt, o.Seeded = s.on[livePrompts] && s.usually(), s.on[seeds]
	if s.on[startInputs] {
		o.StartInputs = []string{"scene"}
	}
	if s.on[sound] {
		o.Audio = &pattern.Audio{Rate: oneOf(s, 48000, 44100, 16000, 22050, 8000), Channels: s.evenly(1, 2)}
	}
}

func someOf[T any](s *swarm, choices []T) []T {
	some := slices.DeleteFunc(slices.Clone(choices), func(T) bool { return s.coin() })
	if len(some) == 0 {
		return nil
	}
	return some
}
