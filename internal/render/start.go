package render

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/strictyaml"
)

// maxFileBytes is what a player may upload.
const maxFileBytes = 16 << 20

// startValues reads each start input as the kind that the model declares.
func (in *Inputs) startValues(info *model.Info) (map[string]model.Value, error) {
	names := make([]string, len(info.StartInputs))
	for i, field := range info.StartInputs {
		names[i] = field.Name
	}
	values := make(map[string]model.Value)
	for _, given := range slices.Sorted(maps.Keys(in.Start)) {
		place := "inputs." + given
		if len(names) == 0 {
			return nil, in.errorf(place, "%s takes no start inputs; remove %q, or name another model", info.Name, given)
		}
		name, err := strictyaml.Choose("start input", given, names)
		if err == nil {
			values[name], err = in.valueOf(&info.StartInputs[slices.Index(names, name)], in.Start[given])
		}
		if err != nil {
			return nil, in.errorf(place, "%w", err)
		}
	}
	if _, err := info.ResolveInputs(values); err != nil {
		return nil, in.errorf("inputs", "%w", err)
	}
	return values, nil
}

func (in *Inputs) valueOf(field *model.StartInput, text string) (value model.Value, err error) {
	switch field.Kind {
	case model.NumberInput:
		value.Number, err = strictyaml.ParseNumber(text)
	case model.ChoiceInput:
		value.Text, err = strictyaml.Choose(field.Name, text, field.Choices)
	case model.FileInput:
		if !filepath.IsAbs(text) {
			text = filepath.Join(filepath.Dir(in.path), text)
		}
		value.File, err = readUpload(text)
	default:
		value.Text = text
	}
	return value, err
}

func readUpload(path string) (*model.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; a relative path starts at the folder of this file", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return &model.File{Name: filepath.Base(path), MediaType: http.DetectContentType(data), Data: data}, nil
}
