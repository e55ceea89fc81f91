package wire

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// Step is the body of "step".
type Step struct {
	Rollout       int             `json:"rollout"`
	Index         int             `json:"index"`
	Frames        int             `json:"frames"`
	Start         time.Duration   `json:"start_ns"`
	End           time.Duration   `json:"end_ns"`
	FrameTimes    []time.Duration `json:"frame_times_ns,omitempty"`
	Segments      []segment       `json:"segments,omitempty"`
	Events        []event         `json:"events,omitempty"`
	Keys          []string        `json:"keys,omitempty"`
	Event         string          `json:"event"`
	Prompt        string          `json:"prompt"`
	PromptChanged bool            `json:"prompt_changed"`
	Poses         []input.Pose    `json:"poses,omitempty"`
	Intrinsics    []lens          `json:"intrinsics,omitempty"`
	Drive         drive           `json:"drive"`
	Mouse         [][2]float64    `json:"mouse,omitempty"`
	Wheel         []float64       `json:"wheel,omitempty"`
	Pointer       [][2]float64    `json:"pointer,omitempty"`
	Axes          [][6]float64    `json:"axes,omitempty"`
	Controls      map[string]any  `json:"controls,omitempty"`
	Changed       []string        `json:"changed,omitempty"`
}

// Batch is the body of "step_batch".
type Batch struct {
	Steps []*Step `json:"steps"`
}

type segment struct {
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
	Keys  []string      `json:"keys,omitempty"`
}

type event struct {
	At      time.Duration `json:"at_ns"`
	Kind    input.Kind    `json:"kind"`
	Seq     uint32        `json:"seq,omitempty"`
	Key     string        `json:"key,omitempty"`
	Text    string        `json:"text,omitempty"`
	DX      float64       `json:"dx,omitempty"`
	DY      float64       `json:"dy,omitempty"`
	Gamepad input.Gamepad `json:"gamepad,omitzero"`
	X       float64       `json:"x,omitempty"`
	Y       float64       `json:"y,omitempty"`
	Name    string        `json:"name,omitempty"`
	Value   any           `json:"value,omitempty"`
}

type drive struct {
	Throttle float64 `json:"throttle"`
	Brake    float64 `json:"brake"`
	Steer    float64 `json:"steer"`
	Stop     bool    `json:"stop"`
}

// NewStep returns the body of "step".
func NewStep(rollout int, step *model.Step, declared *input.Spec) *Step {
	in := &step.Input
	body := &Step{
		Rollout: rollout, Index: step.Index, Frames: step.Frames,
		FrameTimes: in.FrameTimes, Keys: in.Keys, Event: in.Event, Prompt: in.Prompt, PromptChanged: in.PromptChanged,
		Poses: in.Poses, Drive: drive{in.Drive.Throttle, in.Drive.Brake, in.Drive.Steer, in.Drive.Stop},
		Controls: in.Controls, Changed: in.Changed,
	}
	if declared.Mouse {
		body.Mouse, body.Wheel = in.Mouse(step.Frames), in.Wheel(step.Frames)
	}
	if declared.Pointer {
		body.Pointer = in.Pointer(step.Frames)
	}
	if declared.Gamepad {
		body.Axes = in.Axes(step.Frames)
	}
	if in.Window.Rate.Valid() {
		body.Start, body.End = in.Window.Start(), in.Window.End()
	}
	for _, s := range in.Segments {
		body.Segments = append(body.Segments, segment{s.Start, s.End, s.Keys})
	}
	for _, e := range in.Events {
		body.Events = append(body.Events, event{e.At, e.Kind, e.Seq, e.Key, e.Text, e.DX, e.DY, e.Gamepad, e.X, e.Y, e.Name, e.Value})
	}
	for _, i := range in.Intrinsics {
		body.Intrinsics = append(body.Intrinsics, lens{i.FX, i.FY, i.CX, i.CY})
	}
	return body
}
