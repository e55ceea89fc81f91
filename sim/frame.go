package sim

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
)

// Frame is a picture on a client's screen, with the input that it was made from.
type Frame struct {
	// Client is the name in the scenario, and At the virtual time.
	Client string
	At     time.Duration
	// Session counts admissions from 1, and Generation that session's resets.
	Session, Generation int
	// It is frame Index of step Step, which was asked for that many Frames.
	Step, Index, Frames int
	// Input is what that step was given.
	Input input.Sample
	// Picture is exact in core fidelity, and has been through the codec in full.
	// It is valid until the call returns.
	Picture *media.I420
}

// Held reports whether a key was in effect during this frame.
func (f *Frame) Held(key string) bool { return f.Input.Held(key, f.Index, f.Frames) }
