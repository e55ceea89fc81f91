package model

import (
	"fmt"

	"github.com/worldtick/worldtick/core/timeline"
)

// Shape is what a rollout asks of its next step, with each of the split clocks
// resolved on its own.
type Shape struct {
	// Complete means that there is no next step. Frames and InputFrames are then 0.
	Complete bool
	Frames   int
	// InputRate falls back to the video rate.
	InputRate timeline.Rate
	// InputFrames falls back to Frames.
	InputFrames int
	// SteadyOutputFrames falls back to the steady chunk's length.
	SteadyOutputFrames int
}

// ShapeOf asks a rollout for its next step. Like every call into a model, it
// belongs on the worker.
func ShapeOf(info *Info, rollout Rollout) (Shape, error) {
	shape := Shape{InputRate: info.Rate, SteadyOutputFrames: info.Frames}
	if rater, ok := rollout.(InputRater); ok {
		shape.InputRate = rater.InputRate()
	}
	if !shape.InputRate.Valid() {
		return Shape{}, fmt.Errorf("the input rate is %v; it must be between 0.001 and 10000", shape.InputRate)
	}
	if counter, ok := rollout.(OutputCounter); ok {
		shape.SteadyOutputFrames = counter.SteadyOutputFrames()
	}
	if shape.SteadyOutputFrames <= 0 {
		return Shape{}, fmt.Errorf("the steady output frame count is %d; it must be positive", shape.SteadyOutputFrames)
	}
	frames, more := rollout.Next()
	if !more {
		shape.Complete = true
		return shape, nil
	}
	shape.Frames, shape.InputFrames = frames, frames
	if counter, ok := rollout.(InputCounter); ok {
		shape.InputFrames = counter.NextInputFrames()
	}
	if shape.Frames <= 0 || shape.InputFrames <= 0 {
		return Shape{}, fmt.Errorf("the next step asks for %d frames from %d input frames; both must be positive",
			shape.Frames, shape.InputFrames)
	}
	return shape, nil
}
