package doctor

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtick/worldtick/core/model"
)

const maxFileBytes = 16 << 20

// startInputs reads NAME=VALUE entries, and makes up the required inputs that they leave out.
func startInputs(info *model.Info, entries []string) (map[string]model.Value, error) {
	given := map[string]model.Value{}
	for _, entry := range entries {
		name, text, hasValue := strings.Cut(entry, "=")
		if _, repeated := given[name]; repeated || !hasValue {
			return nil, fmt.Errorf("--input %q: give each start input once, as NAME=VALUE", entry)
		}
		kind := model.TextInput // An unknown name is refused below, with the known ones.
		if at := slices.IndexFunc(info.StartInputs, func(field model.StartInput) bool { return field.Name == name }); at >= 0 {
			kind = info.StartInputs[at].Kind
		}
		value, err := parseValue(kind, text)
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

func parseValue(kind model.InputKind, text string) (model.Value, error) {
	switch kind {
	case model.NumberInput:
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return model.Value{}, fmt.Errorf("%q is not a number", text)
		}
		return model.Value{Number: number}, nil
	case model.FileInput:
		file, err := os.Open(text)
		if err != nil {
			return model.Value{}, err
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
		if len(data) > maxFileBytes {
			err = fmt.Errorf("%s is over the limit of %d MiB", text, maxFileBytes>>20)
		}
		return upload(filepath.Base(text), data), err
	default:
		return model.Value{Text: text}, nil
	}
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
	return upload("doctor.png", file.Bytes()), err
}

func upload(name string, data []byte) model.Value {
	return model.Value{File: &model.File{Name: name, MediaType: http.DetectContentType(data), Data: data}}
}
