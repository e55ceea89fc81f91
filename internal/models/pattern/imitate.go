package pattern

import (
	"fmt"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// Imitate declares another model's controls and sound, so that its players' messages are taken.
func (o *Options) Imitate(info *model.Info) {
	spec := &info.Input
	if !slices.EqualFunc(spec.Keys, input.DefaultKeys(), func(a, b input.Key) bool { return a.Name == b.Name }) {
		for _, key := range spec.Keys {
			o.Keys = append(o.Keys, key.Name)
		}
	}
	o.Opposed = spec.Opposed
	o.Mouse, o.Pointer, o.Gamepad, o.LivePrompt = spec.Mouse, spec.Pointer, spec.Gamepad, spec.LivePrompt
	for _, c := range spec.Controls {
		o.Controls = append(o.Controls, Control{
			Name: c.Name, Kind: string(c.Kind), Default: fmt.Sprint(c.Initial()), Min: c.Min, Max: c.Max, Step: c.Step, Choices: c.Choices,
		})
	}
	if info.Audio != (model.Audio{}) {
		o.Audio = new(Audio(info.Audio))
	}
}
