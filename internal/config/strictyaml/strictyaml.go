// Package strictyaml reads YAML into structs, forgiving about spelling and
// strict about meaning. Letter case and "300 ms" are understood. An unknown or
// repeated key, a bare number for a duration and a second document are errors
// that name the file, the line and the fix.
//
// What the target holds beforehand is the default. Fields need a yaml tag:
//
//	`yaml:"name"`           an ordinary key
//	`yaml:"name,required"`  one that must be given
//	`yaml:",inline"`        a struct whose keys sit beside its parent's
//	`yaml:",key"`           a string that names an element, so that its slice is written as a mapping
//	`choices:"a,b"`         the values that a string may take, in any letter case
//	`most:"1000"`           how many names a mapping may have, checked before their values are read
//
// A field of type any takes a value as its text, or a list of such as []any.
//
// A path names a value by its keys and indices, as in "clients.player.script.0.at".
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/worldtick/worldtick/internal/config/textfile"
)

// Defaulter sets up a new element of a list, a mapping or a pointer.
type Defaulter interface{ SetDefaults() }

// Presetter is a struct that takes the key "preset". The preset is applied
// first, and the other keys change it.
type Presetter interface {
	Presets() []string
	// UsePreset is given one of the names from Presets.
	UsePreset(name string)
}

// Error is a fault in a file or a setting. File, Line and Path may each be unknown.
type Error struct {
	File string
	Line int
	Path string
	Err  error
}

func (e *Error) Error() string {
	var parts []string
	switch {
	case e.File != "" && e.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", e.File, e.Line))
	case e.File != "":
		parts = append(parts, e.File)
	}
	if e.Path != "" {
		parts = append(parts, e.Path)
	}
	return strings.Join(append(parts, e.Err.Error()), ": ")
}

func (e *Error) Unwrap() error { return e.Err }

// Source remembers where each value came from, for checks made after decoding.
// A nil Source stands for values that came from no file.
type Source struct {
	file string
	// lines are by a hash of the path, which spares a long file millions of strings.
	lines map[uint64]int
}

var pathSeed = maphash.MakeSeed()

func hash(path string) uint64 { return maphash.String(pathSeed, path) }

// Has reports whether the file gave a value at path.
func (s *Source) Has(path string) bool { return s != nil && s.lines[hash(path)] > 0 }

// Line returns the line of path, or else of its nearest parent in the file, or else 0.
func (s *Source) Line(path string) int {
	if s == nil {
		return 0
	}
	for path != "" && !s.Has(path) {
		path = path[:max(0, strings.LastIndexByte(path, '.'))]
	}
	return s.lines[hash(path)]
}

// Errorf returns an *Error about the value at path.
func (s *Source) Errorf(path, format string, args ...any) error {
	err := &Error{Line: s.Line(path), Path: path, Err: fmt.Errorf(format, args...)}
	if s != nil {
		err.File = s.file
	}
	return err
}

// ReadFile decodes a file of at most limit bytes into target, a pointer.
func ReadFile(path string, limit int, target any) (*Source, error) {
	text, err := textfile.Read(path, limit)
	if err != nil {
		return nil, err
	}
	return decodeText(path, text, target)
}

// Decode is ReadFile for bytes in any encoding, which name describes.
func Decode(name string, raw []byte, limit int, target any) (*Source, error) {
	text, err := textfile.Decode(name, raw, limit)
	if err != nil {
		return nil, err
	}
	return decodeText(name, text, target)
}

func decodeText(name string, text []byte, target any) (*Source, error) {
	root, runs, err := parseInRuns(name, text)
	if err != nil {
		return nil, err
	}
	d := decoder{runs: runs, source: &Source{file: name, lines: map[uint64]int{hash(""): root.Line}}}
	if err := d.value(root, reflect.ValueOf(target).Elem(), place{line: root.Line}); err != nil {
		return nil, err
	}
	return d.source, nil
}

// parse returns the one document's top node. An empty file is an empty mapping.
func parse(name string, text []byte) (*yaml.Node, error) {
	if err := checkDensity(name, text); err != nil {
		return nil, err
	}
	var root *yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for range maxDocuments {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return &yaml.Node{Kind: yaml.MappingNode, Line: 1}, nil
		case errors.Is(err, io.EOF):
			return root, checkExpansion(name, root)
		case err != nil:
			return nil, explainSyntax(name, text, err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, &Error{File: name, Line: document.Line,
				Err: errors.New(`a second document starts here; remove the "---", or give it a file of its own`)}
		default:
			root = document.Content[0]
		}
	}
	return nil, &Error{File: name, Err: errors.New(`there are many documents; remove the lines of "---"`)}
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
