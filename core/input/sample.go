package input

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/timeline"
)

// Window is the half-open stretch of input time that one step samples: Frames
// frames at Rate, the first of which is frame First after Origin. Counting
// from an origin keeps rounding from adding up.
type Window struct {
	Origin time.Duration
	Rate   timeline.Rate
	First  int64
	Frames int
}

// Start returns the window's first instant.
func (w Window) Start() time.Duration { return w.boundary(0) }

// End returns the first instant after the window.
func (w Window) End() time.Duration { return w.boundary(w.Frames) }

// Next returns the window of that many frames that follows this one.
func (w Window) Next(frames int) Window {
	return Window{w.Origin, w.Rate, w.First + int64(w.Frames), frames}
}

// FrameAt returns which of a step's output frames covers an instant, when they
// are spread evenly over the window. Instants outside go to the nearest frame.
func (w Window) FrameAt(at time.Duration, outputFrames int) int {
	start := w.Start()
	length := w.End() - start
	offset := min(max(at-start, 0), length-1)
	return int(offset * time.Duration(outputFrames) / length)
}

func (w Window) boundary(frame int) time.Duration {
	return w.Origin + w.Rate.Duration(w.First+int64(frame))
}

// Segment is a stretch of a window in which nothing changed.
type Segment struct {
	Start, End time.Duration
	// Keys are the effective keys, sorted. Of opposed keys the latest wins.
	Keys []string
}

// Pose is a row-major 4x4 camera-to-world matrix.
type Pose [16]float64

// Intrinsics are a pinhole camera's focal lengths and centre, in pixels.
type Intrinsics struct{ FX, FY, CX, CY float64 }

// Drive is the state of a vehicle's controls.
type Drive struct {
	// Throttle and Brake are in 0..1. Steer is in -1..1, and positive to the left.
	Throttle, Brake, Steer float64
	Stop                   bool
}

// Sample is the input of one step. It is never changed once made.
type Sample struct {
	Window Window
	// Events are those that this step consumes, oldest first, at the times at
	// which they take effect. Events from skipped time come before the window.
	Events []Event
	// Segments cover the window without a gap.
	Segments []Segment
	// FrameTimes are the ends of the input frames' intervals.
	FrameTimes []time.Duration
	// Keys are the effective keys at the window's end, sorted.
	Keys []string
	// Down are all keys that are down at the window's end, opposed ones too, sorted.
	Down []string
	// Values has the winning canonical value for each need that has one.
	Values map[Need]Value
	// Poses and Intrinsics have one entry for each input frame, if the model needs Camera.
	Poses      []Pose
	Intrinsics []Intrinsics
	// Drive is sampled at the window's end, if the model needs Driving.
	Drive Drive
	// Event is the active text event's id, or empty.
	Event string
	// Prompt is the active text event's prompt, or else the live one, or else the base prompt.
	Prompt string
	// PromptChanged is set when Prompt differs from the previous step's, or at
	// a rollout's first step from the base prompt.
	PromptChanged bool
	// Controls has each declared control's value for the whole step.
	Controls map[string]any
	// Changed names the controls that differ from the previous step's, or at a
	// rollout's first step from their defaults, sorted.
	Changed []string
	// PointerBefore and GamepadBefore are those devices' states before Events.
	PointerBefore [2]float64
	GamepadBefore Gamepad
}

// Held reports whether a key was in effect during any part of one output
// frame, with outputFrames spread evenly over the window.
func (s *Sample) Held(key string, frame, outputFrames int) bool {
	for _, segment := range s.Segments {
		if s.Window.FrameAt(segment.Start, outputFrames) <= frame &&
			frame <= s.Window.FrameAt(segment.End-1, outputFrames) &&
			slices.Contains(segment.Keys, key) {
			return true
		}
	}
	return false
}
