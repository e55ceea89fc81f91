package pattern

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

const maxRollouts = 1000

// Info returns what the model declares.
func (o *Options) Info() model.Info {
	info := model.Info{
		Name:         "pattern",
		Description:  "A test picture. Its top band is red while W is held, and blue otherwise.",
		Width:        o.Size.Width,
		Height:       o.Size.Height,
		Rate:         o.FPS,
		Frames:       o.Frames,
		Input:        o.spec(),
		MaxRollouts:  maxRollouts,
		AutoStart:    o.AutoStart,
		StayOpen:     o.StayOpen,
		WarmupChunks: o.WarmupChunks,
		Rewinds:      true,
	}
	if o.BatchTime == nil {
		info.MaxBatch = 1
	}
	if o.Audio != nil {
		info.Audio = model.Audio(*o.Audio)
	}
	for _, name := range o.StartInputs {
		info.StartInputs = append(info.StartInputs, model.StartInput{Name: name, Label: name, Kind: model.TextInput})
	}
	return info
}

func (o *Options) spec() input.Spec {
	spec := input.Spec{
		Keys:       input.DefaultKeys(),
		BasePrompt: "A test picture.",
		Events: []input.TextEvent{
			{ID: "portal", Label: "Portal", Prompt: "A portal opens in the test picture."},
			{ID: "storm", Label: "Storm", Prompt: "A storm crosses the test picture."},
			{ID: "fireworks", Label: "Fireworks", Prompt: "Fireworks light the test picture."},
		},
		Needs: o.Needs, Camera: o.Camera.spec(), Opposed: o.Opposed, Mouse: o.Mouse, Pointer: o.Pointer, Gamepad: o.Gamepad, LivePrompt: o.LivePrompt,
	}
	for _, id := range o.Events {
		if !slices.Contains(events[1:], id) {
			spec.Events = append(spec.Events, input.TextEvent{ID: id, Label: id, Prompt: id})
		}
	}
	if o.Keys != nil {
		spec.Keys = nil
	}
	for _, name := range o.Keys {
		spec.Keys = append(spec.Keys, input.Key{Name: name, Label: name})
	}
	for _, c := range o.Controls {
		spec.Controls = append(spec.Controls, input.Control{
			Name: c.Name, Label: cmp.Or(c.Label, c.Name), Kind: input.ControlKind(c.Kind), Default: c.initial(),
			Min: c.Min, Max: c.Max, Step: c.Step, Choices: c.Choices,
		})
	}
	return spec
}

// initial leaves a default that is not of the control's kind for Spec.Validate to refuse.
func (c *Control) initial() any {
	if c.Default == "" {
		return nil
	}
	switch input.ControlKind(c.Kind) {
	case input.NumberControl, input.IntegerControl:
		return json.Number(c.Default)
	case input.SwitchControl:
		if on, err := strconv.ParseBool(c.Default); err == nil {
			return on
		}
	}
	return c.Default
}
