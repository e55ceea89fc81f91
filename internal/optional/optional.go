// Package optional builds a rollout that has exactly the optional interfaces
// chosen at run time, so that the runtime's fallbacks apply to the others.
package optional

import "github.com/worldtick/worldtick/core/model"

//go:generate go run generate.go

// Parts are a rollout's optional interfaces. A nil one is absent.
type Parts struct {
	Rater    model.InputRater
	Counter  model.InputCounter
	Sizer    model.OutputCounter
	Tailor   model.Tailor
	Finisher model.Finisher
	Flusher  model.Flusher
}

// tailor is embedded under this name, because a field called Tailor would hide the method.
type tailor = model.Tailor

// PartsOf returns the optional interfaces that a rollout has.
func PartsOf(rollout model.Rollout) (parts Parts) {
	parts.Rater, _ = rollout.(model.InputRater)
	parts.Counter, _ = rollout.(model.InputCounter)
	parts.Sizer, _ = rollout.(model.OutputCounter)
	parts.Tailor, _ = rollout.(model.Tailor)
	parts.Finisher, _ = rollout.(model.Finisher)
	parts.Flusher, _ = rollout.(model.Flusher)
	return parts
}

// Combine returns a rollout with the methods of model.Rollout and of the parts, and no others.
func Combine(rollout model.Rollout, parts Parts) model.Rollout {
	set := 0
	for bit, present := range []bool{
		parts.Rater != nil, parts.Counter != nil, parts.Sizer != nil, parts.Tailor != nil, parts.Finisher != nil, parts.Flusher != nil,
	} {
		if present {
			set |= 1 << bit
		}
	}
	return combination(set, rollout, parts)
}
