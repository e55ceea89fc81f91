package input

import (
	"math"
	"slices"
	"time"
)

// Device is something that a source of input offers.
type Device string

// The devices.
const (
	Keyboard   Device = "keyboard"
	Mouse      Device = "mouse"
	Controller Device = "gamepad"
)

// Value is a canonical value: what the player wants, whatever the device.
// The field that is set depends on the Need.
type Value struct {
	// Motions cover a window without a gap, for Camera.
	Motions []Motion
	// Turns are in order of time, for Looking.
	Turns []Turn
	// Drive is for Driving.
	Drive Drive
	// Custom is for a Need of the model's own.
	Custom any
}

// Motion is a steady movement until End, with each part in -1..1.
// Yaw is positive to the right, and Pitch upwards.
type Motion struct {
	End                        time.Duration
	Forward, Right, Yaw, Pitch float64
}

// Turn is a sudden turn, in pixels of mouse movement to the right and upwards.
type Turn struct {
	At         time.Duration
	Yaw, Pitch float64
}

// Role says what a Converter reads and gives. For each Need, the value of the
// highest Priority wins. The keyboard's converters have 0 and the gamepad's 10.
type Role struct {
	From     Device
	Gives    Need
	Priority int
}

// Converter turns one device's edges into held levels. It sees every window of
// one rollout in order, whether or not it wins.
type Converter interface {
	Role() Role
	// Convert reads a sample's window, events and keys. It returns false when
	// its device has nothing to say, and a lower priority then wins.
	Convert(sample *Sample) (Value, bool)
}

// Cloner is a Converter that can copy its state. The Rewind policy needs it of
// a model's own converters, to sample a window twice.
type Cloner interface {
	Clone() Converter
}

// newConverters returns a rollout's converters, highest priority first.
func newConverters(spec *Spec) []Converter {
	var converters []Converter
	for _, build := range spec.Converters {
		converters = append(converters, build())
	}
	converters = append(converters, padCamera{}, padDriving{}, keyCamera{}, keyDriving{}, mouseLook{})
	slices.SortStableFunc(converters, func(a, b Converter) int { return b.Role().Priority - a.Role().Priority })
	return converters
}

// level returns 1 if any of the wanted keys is among keys, and otherwise 0.
func level(keys []string, wanted ...string) float64 {
	for _, key := range wanted {
		if slices.Contains(keys, key) {
			return 1
		}
	}
	return 0
}

type keyCamera struct{}

func (keyCamera) Role() Role { return Role{Keyboard, Camera, 0} }

func (keyCamera) Convert(sample *Sample) (Value, bool) {
	motions := make([]Motion, len(sample.Segments))
	for i, segment := range sample.Segments {
		keys := segment.Keys
		motions[i] = Motion{
			End:     segment.End,
			Forward: level(keys, "w") - level(keys, "s"),
			Right:   level(keys, "e") - level(keys, "q"),
			Yaw:     level(keys, "d", "l") - level(keys, "a", "j"),
			Pitch:   level(keys, "i") - level(keys, "k"),
		}
	}
	return Value{Motions: motions}, true
}

type keyDriving struct{}

func (keyDriving) Role() Role { return Role{Keyboard, Driving, 0} }

func (keyDriving) Convert(sample *Sample) (Value, bool) {
	down := sample.Down
	return Value{Drive: Drive{
		Throttle: level(down, "w"),
		Brake:    level(down, "s"),
		Steer:    level(down, "a") - level(down, "d"),
		Stop:     slices.Contains(down, "space"),
	}}, true
}

type mouseLook struct{}

func (mouseLook) Role() Role { return Role{Mouse, Looking, 0} }

func (mouseLook) Convert(sample *Sample) (Value, bool) {
	var turns []Turn
	for _, event := range sample.Events {
		if event.Kind == Look {
			turns = append(turns, Turn{event.At, event.DX, -event.DY})
		}
	}
	return Value{Turns: turns}, len(turns) > 0
}

// deadZone is the part of a stick's travel that counts as rest, since worn
// sticks do not return to 0.
const deadZone = 0.15

func deflection(position float64) float64 {
	if math.Abs(position) <= deadZone {
		return 0
	}
	return math.Copysign((math.Abs(position)-deadZone)/(1-deadZone), position)
}

type padCamera struct{}

func (padCamera) Role() Role { return Role{Controller, Camera, 10} }

func (padCamera) Convert(sample *Sample) (Value, bool) {
	var motions []Motion
	pad, start, moved := sample.GamepadBefore, sample.Window.Start(), false
	holdUntil := func(end time.Duration) {
		motion := Motion{
			End: end, Forward: -deflection(pad.LeftY), Right: deflection(pad.LeftX),
			Yaw: deflection(pad.RightX), Pitch: -deflection(pad.RightY),
		}
		moved = moved || motion != Motion{End: end}
		motions, start = append(motions, motion), end
	}
	for _, event := range sample.Events {
		if event.Kind != Pad {
			continue
		}
		if event.At > start {
			holdUntil(event.At)
		}
		pad = event.Gamepad
	}
	holdUntil(sample.Window.End())
	return Value{Motions: motions}, moved
}

type padDriving struct{}

func (padDriving) Role() Role { return Role{Controller, Driving, 10} }

func (padDriving) Convert(sample *Sample) (Value, bool) {
	pad := sample.GamepadBefore
	for _, event := range sample.Events {
		if event.Kind == Pad {
			pad = event.Gamepad
		}
	}
	drive := Drive{
		Throttle: deflection(pad.RightTrigger), Brake: deflection(pad.LeftTrigger),
		Steer: deflection(-pad.LeftX), Stop: pad.Stop,
	}
	return Value{Drive: drive}, drive != Drive{}
}
