// Package input takes a player's raw events to a model's inputs, in three
// layers: events, canonical values that do not depend on the device, and the
// Sample that one step receives. Every model and every source shares this path.
package input

import (
	"fmt"
	"strings"
	"time"
)

// Kind says what an Event is.
type Kind string

// The kinds of event.
const (
	KeyDown Kind = "keydown"
	KeyUp   Kind = "keyup"
	// Text sets the text event named by Event.Text, or clears it when that is empty.
	Text Kind = "text"
	// Look is a movement of the mouse.
	Look Kind = "look"
	// Pad is the new state of a gamepad.
	Pad Kind = "gamepad"
	// Wheel is a turn of the mouse's wheel, by Event.DY notches downwards.
	Wheel Kind = "wheel"
	// Point is the pointer's new position.
	Point Kind = "point"
	// Set gives the control Event.Name the value Event.Value.
	Set Kind = "set"
	// Prompt makes Event.Text the prompt, or restores the base prompt when that is empty.
	Prompt Kind = "prompt"
)

// Event is one thing that a player did.
type Event struct {
	// At is the time of arrival, from the start of the session.
	At   time.Duration
	Kind Kind
	// Seq is the sender's own number for the event, or 0.
	Seq  uint32
	Key  string
	Text string
	// DX and DY are a Look's pixels to the right and down.
	DX, DY  float64
	Gamepad Gamepad
	// X and Y are a Point's position, from 0 to 1 across and down the picture.
	X, Y  float64
	Name  string
	Value any
}

// Gamepad holds stick positions in -1..1 (right and down are positive) and
// trigger positions in 0..1.
type Gamepad struct {
	LeftX        float64 `json:"left_x"`
	LeftY        float64 `json:"left_y"`
	RightX       float64 `json:"right_x"`
	RightY       float64 `json:"right_y"`
	LeftTrigger  float64 `json:"left_trigger"`
	RightTrigger float64 `json:"right_trigger"`
	// Stop is the first face button.
	Stop bool `json:"stop"`
}

// Policy says where in its window an edge takes effect.
type Policy string

// The policies. The empty Policy means Aligned.
const (
	// Aligned keeps each edge at its place, so holds keep their length.
	Aligned Policy = "aligned"
	// Eager moves a window's edges earlier, so that the first lands on frame 0.
	Eager Policy = "eager"
	// Rewind is Eager, and also uses spare time to make the playing chunk again
	// with new input. The model must be able to undo a step.
	Rewind Policy = "rewind"
)

// UnmarshalText reads a policy's name in any letter case.
func (p *Policy) UnmarshalText(text []byte) error {
	policy := Policy(strings.ToLower(strings.TrimSpace(string(text))))
	if policy != Aligned && policy != Eager && policy != Rewind {
		return fmt.Errorf("unknown input policy %q; use aligned, eager or rewind", text)
	}
	*p = policy
	return nil
}
