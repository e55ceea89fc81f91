// Package starttext reads a model's start inputs from text, as given on a command line or in a file.
package starttext

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
)

// maxFileBytes is what a player may upload.
const maxFileBytes = 16 << 20

// Set reads text as the kind that the model declares for name, in any letter
// case, and adds it to values. A file's text is its path, which starts at folder
// if it is relative.
func Set(values map[string]model.Value, info *model.Info, name, text, folder string) error {
	if len(info.StartInputs) == 0 {
		return fmt.Errorf("%s takes no start inputs; remove %q, or name another model", info.Name, name)
	}
	names := make([]string, len(info.StartInputs))
	for i, field := range info.StartInputs {
		names[i] = field.Name
	}
	name, err := strictyaml.Choose("start input", name, names)
	if err != nil {
		return err
	}
	if _, repeated := values[name]; repeated {
		return fmt.Errorf("start input %q is given twice; remove one", name)
	}
	value, err := parse(&info.StartInputs[slices.Index(names, name)], text, folder)
	if err == nil {
		values[name] = value
	}
	return err
}

func parse(field *model.StartInput, text, folder string) (value model.Value, err error) {
	switch field.Kind {
	case model.NumberInput:
		value.Number, err = strictyaml.ParseNumber(text)
		if err == nil {
			err = startinput.CheckExact(field.Name, text)
		}
	case model.ChoiceInput:
		value.Text, err = strictyaml.Choose(field.Name, text, field.Choices)
	case model.FileInput:
		if !filepath.IsAbs(text) {
			text = filepath.Join(folder, text)
		}
		value.File, err = readFile(text)
	default:
		value.Text = text
	}
	return value, err
}

func readFile(path string) (*model.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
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
