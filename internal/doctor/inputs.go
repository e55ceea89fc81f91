package doctor

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/startinput"
)

// startInputs reads NAME=VALUE entries, and makes up the required inputs that they leave out.
func startInputs(info *model.Info, entries []string) (map[string]model.Value, error) {
	given := map[string]model.Value{}
	for _, entry := range entries {
		name, text, hasValue := strings.Cut(entry, "=")
		if _, repeated := given[name]; repeated || !hasValue {
			return nil, fmt.Errorf("--input %q: give each start input once, as NAME=VALUE", entry)
		}
		at := slices.IndexFunc(info.StartInputs, func(field model.StartInput) bool { return field.Name == name })
		if at < 0 {
			_, err := info.ResolveInputs(map[string]model.Value{name: {}})
			return nil, err
		}
		value, err := startinput.Parse(&info.StartInputs[at], text, ".")
		if err != nil {
			return nil, fmt.Errorf("--input %s: %w", name, err)
		}
		given[name] = value
	}
	for _, field := range info.StartInputs {
		if _, isGiven := given[field.Name]; field.Required && !isGiven {
			value, err := standIn(&field, info)
			if err != nil {
				return nil, err
			}
			given[field.Name] = value
		}
	}
	_, err := info.ResolveInputs(given)
	return given, err
}

func standIn(field *model.StartInput, info *model.Info) (model.Value, error) {
	switch {
	case field.Kind == model.NumberInput:
		return model.Value{Number: field.Min}, nil
	case field.Kind == model.ChoiceInput:
		return model.Value{Text: field.Choices[0]}, nil
	case field.Kind == model.TextInput:
		return model.Value{Text: "a quiet street in the morning"}, nil
	case !strings.Contains(field.Accept, "image/*") && !strings.Contains(field.Accept, "png"):
		return model.Value{}, fmt.Errorf("the model needs a file to start; give one with --input %s=PATH", field.Name)
	}
	texture := movingTexture(info.Width, info.Height)[0]
	var file bytes.Buffer
	err := png.Encode(&file, &image.Gray{Pix: texture.Y, Stride: texture.Width, Rect: image.Rect(0, 0, info.Width, info.Height)})
	return model.Value{File: &model.File{Name: "doctor.png", MediaType: "image/png", Data: file.Bytes()}}, err
}
