package scenario

import (
	"time"

	"github.com/worldtick/worldtick/core/timeline"
)

// Recorded is the body of a step_input line, which has one of these fields. In
// the file's order, such lines say exactly what the live model was given. Render
// follows them, and the simulator follows the rest of the script.
type Recorded struct {
	// Input belongs to the next Step.
	Input *RecordedInput `yaml:"input"`
	// Step is a call of the model. One that repeats an index followed a rewind.
	Step *RecordedStep `yaml:"step"`
	// Outcome tells of the latest Step, if that failed or was a remake.
	Outcome *RecordedOutcome `yaml:"outcome"`
}

// RecordedInput is an input.Event, at the time at which it took effect.
type RecordedInput struct {
	At   time.Duration `yaml:"at"`
	Kind string        `yaml:"kind,required"`
	// Carried marks state from before the rollout, such as a key held through a reset.
	Carried bool    `yaml:"carried"`
	Key     string  `yaml:"key"`
	Text    string  `yaml:"text"`
	DX      float64 `yaml:"dx"`
	DY      float64 `yaml:"dy"`
	X       float64 `yaml:"x"`
	Y       float64 `yaml:"y"`
	Name    string  `yaml:"name"`
	// Value is JSON, so that a control's value keeps its type.
	Value string `yaml:"value"`
	Pad   Pad    `yaml:",inline"`
}

// RecordedStep is a step's index and its input.Window.
type RecordedStep struct {
	Index  int           `yaml:"index"`
	Origin time.Duration `yaml:"origin"`
	FPS    timeline.Rate `yaml:"fps,required"`
	First  int64         `yaml:"first"`
	Frames int           `yaml:"frames,required"`
}

// RecordedOutcome says which of a step's frames the player got.
type RecordedOutcome struct {
	Failed bool `yaml:"failed"`
	// Kept counts the chunk's frames that a remake came too late to replace.
	Kept int `yaml:"kept"`
}
