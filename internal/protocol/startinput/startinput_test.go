package startinput

import (
	"bytes"
	"image"
	"testing"

	"github.com/worldtick/worldtick/core/model"
)

var declared = &model.Info{Name: "m", Width: 9, Height: 5, StartInputs: []model.StartInput{
	{Name: "prompt", Kind: model.TextInput, Required: true},
	{Name: "seed", Kind: model.NumberInput, Required: true, Min: 1, Max: 9},
	{Name: "style", Kind: model.ChoiceInput, Required: true, Choices: []string{"oil", "ink"}},
	{Name: "image", Kind: model.FileInput, Required: true, Accept: "image/*"},
	{Name: "photo", Kind: model.FileInput, Required: true, Accept: ".JPG"},
	{Name: "map", Kind: model.FileInput},
}}

func TestStandInsAreWhatTheModelAccepts(t *testing.T) {
	values, err := WithStandIns(declared, map[string]model.Value{"prompt": {Text: "mine"}})
	if err == nil {
		_, err = declared.ResolveInputs(values)
	}
	if err != nil || len(values) != 5 || values["prompt"].Text != "mine" {
		t.Fatalf("got %v, %v", values, err)
	}
	for name, want := range map[string]string{"image": "png", "photo": "jpeg"} {
		size, format, err := image.DecodeConfig(bytes.NewReader(values[name].File.Data))
		if err != nil || format != want || size.Width != 9 || size.Height != 5 {
			t.Errorf("%s is a %s of %dx%d, error %v", name, format, size.Width, size.Height, err)
		}
	}
}
