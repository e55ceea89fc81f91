// Package conform runs files of reference vectors through the real packages.
//
// A file has one JSON case a line: a name, the inputs of one kind of case, and
// either "want" or "want_error": true.
package conform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/internal/config/textfile"
)

const maxFileBytes = 256 << 20

// inputs is what one kind of case reads from its line.
type inputs interface {
	// check reports a case that cannot be run at all.
	check() error
	// run returns a value shaped like "want", or else a refusal.
	run(on device.Device) (any, error)
	// tolerance says how far the number under a key of a wanted object may be off.
	tolerance(object map[string]any, key string) float64
}

// refusal is an error that "want_error" asks for. Any other fails its case.
type refusal struct{ error }

// refusalIf makes err a refusal if it came at the right step, and is not the machine's fault.
func refusalIf(last bool, err error) error {
	if !last || errors.Is(err, device.ErrOutOfMemory) {
		return err
	}
	return refusal{err}
}

type kind struct {
	name string
	// fields are required, and the first tells the kind.
	fields []string
	inputs func() inputs
}

var kinds = []kind{
	{"kvcache", []string{"ops", "sink", "window", "chunk"}, func() inputs { return new(cacheCase) }},
	{"media", []string{"shape", "dtype", "layout", "range", "data"}, func() inputs { return new(mediaCase) }},
	{"resample", []string{"edges", "fps", "start", "chunks"}, func() inputs { return new(resampleCase) }},
	{"profile", []string{"calls"}, func() inputs { return new(profileCase) }},
}

// Case is one line of a file.
type Case struct {
	// Place is the file and the line.
	Place      string
	Name, Kind string

	inputs inputs
	// want is nil for a case that must be refused.
	want any
}

// Read returns a file's cases. A file without any is an error.
func Read(path string) ([]Case, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is Read for UTF-8 text.
func Parse(path string, text []byte) ([]Case, error) {
	var cases []Case
	for i, line := range bytes.Split(text, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		c := Case{Place: fmt.Sprintf("%s:%d", path, i+1)}
		if err := c.parse(line); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Place, err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s has no cases; it needs one JSON object a line", path)
	}
	return cases, nil
}

func (c *Case) parse(line []byte) error {
	var fields map[string]any
	if err := decode(line, &fields); err != nil {
		return fmt.Errorf("each line must be one whole JSON object: %w", err)
	}
	found := slices.IndexFunc(kinds, func(k kind) bool { return fields[k.fields[0]] != nil })
	if found < 0 {
		return errors.New(`cannot tell the kind of case: it needs "ops" (kvcache), "shape" (media), "edges" (resample) or "calls" (profile)`)
	}
	kind := kinds[found]
	for _, field := range kind.fields {
		if fields[field] == nil {
			return fmt.Errorf("a %s case needs %q", kind.name, field)
		}
	}
	var header struct {
		Name      string `json:"name"`
		WantError bool   `json:"want_error"`
	}
	c.inputs = kind.inputs()
	if err := errors.Join(decode(line, &header), decode(line, c.inputs)); err != nil {
		return err
	}
	c.Name, c.Kind, c.want = header.Name, kind.name, fields["want"]
	if header.WantError == (c.want != nil) {
		return errors.New(`a case needs either "want" or "want_error": true`)
	}
	return c.inputs.check()
}

// decode keeps every digit of a number, and words a wrong type for the file's author.
func decode(text []byte, into any) error {
	if !json.Valid(text) {
		return json.Unmarshal(text, new(any))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("this is a JSON %s", wrong.Value)
		}
		return fmt.Errorf("%q needs %s, not a JSON %s", wrong.Field, jsonTypes[wrong.Type.Kind()], wrong.Value)
	}
	return err
}

var jsonTypes = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.String: "a string", reflect.Float64: "a number",
	reflect.Int: "a whole number with no point", reflect.Int64: "a whole number with no point",
	reflect.Slice: "a list", reflect.Uint8: "base64", reflect.Map: "an object", reflect.Struct: "an object",
}

// Run returns nil if the case passes, and otherwise the first difference.
func (c *Case) Run(on device.Device) error {
	got, err := c.inputs.run(on)
	refused := errors.As(err, new(refusal))
	switch {
	case refused && c.want == nil:
		return nil
	case err != nil:
		return fmt.Errorf("unexpected error: %w", err)
	case c.want == nil:
		return errors.New("got a result, want an error")
	}
	text, err := json.Marshal(got)
	if err != nil {
		return err
	}
	var plain any
	if err := decode(text, &plain); err != nil {
		return err
	}
	return comparer{c.inputs}.compare("want", plain, c.want, 0)
}
