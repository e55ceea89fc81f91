package scenario

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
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
	Value   string  `yaml:"value"`
	Pad     Pad     `yaml:",inline"`
}

// RecordInput returns an event in the form that a recording holds.
func RecordInput(event input.Event, carried bool) *RecordedInput {
	return &RecordedInput{
		At: event.At, Kind: string(event.Kind), Carried: carried, Key: event.Key, Text: event.Text,
		DX: event.DX, DY: event.DY, X: event.X, Y: event.Y, Name: event.Name, Value: ActionOf(event).Value, Pad: Pad(event.Gamepad),
	}
}

// Event undoes RecordInput. The spec gives a control's value its type.
func (r *RecordedInput) Event(spec *input.Spec) input.Event {
	event := input.Event{
		At: r.At, Kind: input.Kind(r.Kind), Key: r.Key, Text: r.Text,
		DX: r.DX, DY: r.DY, X: r.X, Y: r.Y, Name: r.Name, Gamepad: input.Gamepad(r.Pad),
	}
	if event.Kind == input.Set {
		set, _ := (&Action{Do: Set, Name: r.Name, Value: r.Value}).InputEvent(r.At, spec)
		event.Value = set.Value
	}
	return event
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
