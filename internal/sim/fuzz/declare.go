package fuzz

import (
	"math"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/models/pattern"
)

var (
	otherKeys = []string{"s", "a", "d", "j", "1", "space", "control", "shift", "arrowleft", "arrowup", "mouse_left", "mouse_right", "pad_a"}

	someControls = []pattern.Control{
		{Name: "guidance", Kind: "number", Default: "3.5", Min: 1, Max: 10, Step: 0.5},
		{Name: "wind", Kind: "number"},
		{Name: "zoom", Kind: "number", Min: 2, Max: 4},
		{Name: "tint", Kind: "number", Min: -3, Max: -1},
		{Name: "blur", Kind: "integer", Max: 5},
		{Name: "depth", Kind: "integer", Min: -5},
		{Name: "passes", Kind: "integer", Min: -2, Max: 8},
		{Name: "salt", Kind: "integer", Default: "7"},
		{Name: "night", Kind: "switch", Default: "true"},
		{Name: "rain", Kind: "switch"},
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
		if s.coin() {
			o.Camera = s.camera()
		}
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

func (s *swarm) camera() pattern.Camera {
	c := pattern.Camera{
		Axes: oneOf(s, "", input.RightDownForward, input.ForwardLeftUp), WorldScale: oneOf(s, 0, 2.5),
		MoveSpeed: oneOf(s, 0, 3.0), TurnSpeed: oneOf(s, 0, 200.0), LookSpeed: oneOf(s, 0, 1.5),
	}
	switch {
	case s.seldom():
		c.Trace = s.evenly(1, 200)
	case s.coin(): // Turned and tilted, by the sides of 3-4-5 and 7-24-25 triangles, or tilted past the limit.
		const cy, sy = 0.6, 0.8
		tilt := oneOf(s, [2]float64{0.96, 0.28}, [2]float64{0.28, -0.96}, [2]float64{math.Cos(1.53), math.Sin(1.53)})
		cp, sp := tilt[0], tilt[1]
		if c.Start = []float64{cy, sy * sp, sy * cp, 1, 0, cp, -sp, -2, -sy, cy * sp, cy * cp, 3, 0, 0, 0, 1}; c.Axes == input.ForwardLeftUp {
			c.Start = []float64{cy * cp, sy, -cy * sp, 1, -sy * cp, cy, sy * sp, -2, sp, 0, cp, 3, 0, 0, 0, 1}
		}
	}
	return c
}

func someOf[T any](s *swarm, choices []T) []T {
	some := slices.DeleteFunc(slices.Clone(choices), func(T) bool { return s.coin() })
	if len(some) == 0 {
		return nil
	}
	return some
}
