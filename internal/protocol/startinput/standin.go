package startinput

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"maps"
	"strings"

	"github.com/worldtick/worldtick/core/model"
)

// WithStandIns returns the given inputs, and a made-up value for each required
// one that they leave out. It fails for a required file that is not an image.
func WithStandIns(info *model.Info, given map[string]model.Value) (map[string]model.Value, error) {
	values := make(map[string]model.Value)
	maps.Copy(values, given)
	for _, field := range info.StartInputs {
		if _, isGiven := given[field.Name]; isGiven || !field.Required {
			continue
		}
		switch field.Kind {
		case model.NumberInput:
			values[field.Name] = model.Value{Number: field.Min}
		case model.ChoiceInput:
			values[field.Name] = model.Value{Text: field.Choices[0]}
		case model.FileInput:
			file, err := standInImage(&field, info.Width, info.Height)
			if err != nil {
				return nil, err
			}
			values[field.Name] = model.Value{File: file}
		default:
			values[field.Name] = model.Value{Text: "a quiet street in the morning"}
		}
	}
	return values, nil
}

func standInImage(field *model.StartInput, width, height int) (_ *model.File, err error) {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			picture.SetRGBA(x, y, color.RGBA{byte(255 * x / width), byte(255 * y / height), byte(x ^ y), 255})
		}
	}
	var data bytes.Buffer
	var format string
	switch accept := strings.ToLower(field.Accept); {
	case strings.Contains(accept, "image/*") || strings.Contains(accept, "png"):
		format, err = "png", png.Encode(&data, picture)
	case strings.Contains(accept, "jpeg") || strings.Contains(accept, "jpg"):
		format, err = "jpeg", jpeg.Encode(&data, picture, nil)
	default:
		return nil, fmt.Errorf("the model needs a file for %q, and only an image can be made up", field.Name)
	}
	return &model.File{Name: "stand-in." + format, MediaType: "image/" + format, Data: data.Bytes()}, err
}
