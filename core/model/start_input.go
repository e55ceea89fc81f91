package model

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"
)

// InputKind is the type of a start input.
type InputKind string

// The types of start input.
const (
	TextInput   InputKind = "text"
	NumberInput InputKind = "number"
	ChoiceInput InputKind = "choice"
	FileInput   InputKind = "file"
)

const maxTextInput = 10_000

// StartInput is a field of the form that a player fills in before a rollout.
type StartInput struct {
	Name  string
	Label string
	Kind  InputKind
	// Required refuses a start without it. Otherwise Default stands in.
	Required bool
	Default  Value
	// Min and Max bound a number, unless both are 0.
	Min, Max float64
	// Choices are a choice's values. The first is the default, if Default is empty.
	Choices []string
	// Accept is a file's media types as HTML writes them, such as "image/*".
	Accept string
}

// Value is a start input's value: Text for a text or a choice, Number or File.
type Value struct {
	Text   string
	Number float64
	File   *File
}

// File is an uploaded file. Its name and type are the player's claims.
type File struct {
	Name      string
	MediaType string
	Data      []byte
}

// ResolveInputs checks the given values against the declared start inputs and
// fills in the defaults.
func (info *Info) ResolveInputs(given map[string]Value) (map[string]Value, error) {
	resolved := make(map[string]Value, len(info.StartInputs))
	names := make([]string, len(info.StartInputs))
	for i, field := range info.StartInputs {
		names[i] = field.Name
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("unknown start input %.64q; %s takes %q", name, info.Name, names)
		}
	}
	for _, field := range info.StartInputs {
		value, isGiven := given[field.Name]
		if !isGiven && field.Required {
			return nil, fmt.Errorf("start input %q is required", field.Name)
		}
		if !isGiven {
			if value = field.fallback(); field.Kind == FileInput && value.File == nil {
				continue
			}
		}
		if err := field.check(value); err != nil {
			return nil, fmt.Errorf("start input %q: %w", field.Name, err)
		}
		resolved[field.Name] = value
	}
	return resolved, nil
}

func (field *StartInput) fallback() Value {
	if field.Kind == ChoiceInput && field.Default.Text == "" && len(field.Choices) > 0 {
		return Value{Text: field.Choices[0]}
	}
	return field.Default
}

func (field *StartInput) check(value Value) error {
	isFile, isNumber := field.Kind == FileInput, field.Kind == NumberInput
	if isFile != (value.File != nil) || (isNumber && value.Text != "") || (!isNumber && value.Number != 0) {
		return fmt.Errorf("the value must be a %s", field.Kind)
	}
	switch field.Kind {
	case TextInput:
		if length := utf8.RuneCountInString(value.Text); length > maxTextInput {
			return fmt.Errorf("%d characters are more than the limit of %d", length, maxTextInput)
		}
	case NumberInput:
		if math.IsNaN(value.Number) || math.IsInf(value.Number, 0) {
			return fmt.Errorf("%v is not a finite number", value.Number)
		}
		if bounded := field.Min != 0 || field.Max != 0; bounded && (value.Number < field.Min || value.Number > field.Max) {
			return fmt.Errorf("%v is not between %v and %v", value.Number, field.Min, field.Max)
		}
	case ChoiceInput:
		if !slices.Contains(field.Choices, value.Text) {
			return fmt.Errorf("%.64q is not one of %q", value.Text, field.Choices)
		}
	}
	return nil
}

// validate checks the declaration itself: its kind, and a default that will be used.
func (field *StartInput) validate() error {
	switch {
	case !slices.Contains([]InputKind{TextInput, NumberInput, ChoiceInput, FileInput}, field.Kind):
		return fmt.Errorf("unknown kind %q; use text, number, choice or file", field.Kind)
	case field.Kind == ChoiceInput && len(field.Choices) == 0:
		return errors.New("a choice needs values to choose from")
	case field.Required || field.Kind == FileInput:
		return nil
	}
	if err := field.check(field.fallback()); err != nil {
		return fmt.Errorf("its default: %w", err)
	}
	return nil
}
