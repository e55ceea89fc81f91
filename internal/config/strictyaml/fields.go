package strictyaml

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const presetKey = "preset"

var (
	durationType    = reflect.TypeFor[time.Duration]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// field is one key of a struct.
type field struct {
	name     string
	index    []int
	required bool
	choices  []string
	most     int
}

// layout is a struct's keys, with those of its inline structs.
type layout struct {
	fields []field
	// key is the index of the field that names an element, if there is one.
	key     []int
	presets []string
}

var layouts sync.Map

func layoutOf(structType reflect.Type) *layout {
	if known, ok := layouts.Load(structType); ok {
		return known.(*layout)
	}
	l := &layout{}
	l.add(structType, nil)
	if presetter, ok := reflect.New(structType).Interface().(Presetter); ok {
		l.presets = presetter.Presets()
	}
	layouts.Store(structType, l)
	return l
}

func (l *layout) add(structType reflect.Type, parent []int) {
	for declared := range structType.Fields() {
		name, option, _ := strings.Cut(declared.Tag.Get("yaml"), ",")
		index := slices.Concat(parent, declared.Index)
		switch {
		case option == "inline":
			l.add(declared.Type, index)
		case option == "key":
			l.key = index
		case name != "" && name != "-":
			choices := strings.FieldsFunc(declared.Tag.Get("choices"), func(char rune) bool { return char == ',' })
			most, _ := strconv.Atoi(declared.Tag.Get("most"))
			l.fields = append(l.fields, field{name, index, option == "required", choices, most})
		}
	}
}

func (l *layout) find(name string) (field, bool) {
	for _, f := range l.fields {
		if f.name == name {
			return f, true
		}
	}
	return field{}, false
}

func (l *layout) names() []string {
	var names []string
	for _, f := range l.fields {
		names = append(names, f.name)
	}
	if l.presets != nil {
		names = append(names, presetKey)
	}
	return names
}

// isScalar reports whether a type is written as one piece of text.
func isScalar(t reflect.Type) bool {
	if reflect.PointerTo(t).Implements(unmarshalerType) {
		return true
	}
	return !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Slice, reflect.Array, reflect.Map, reflect.Pointer}, t.Kind())
}

// keyOf returns the index of the field that names a slice's elements, or nil.
func keyOf(sliceType reflect.Type) []int {
	if sliceType.Kind() != reflect.Slice || sliceType.Elem().Kind() != reflect.Struct {
		return nil
	}
	return layoutOf(sliceType.Elem()).key
}

// fresh returns a new, settable value with its defaults.
func fresh(t reflect.Type) reflect.Value {
	pointer := reflect.New(t)
	if defaulter, ok := pointer.Interface().(Defaulter); ok {
		defaulter.SetDefaults()
	}
	return pointer.Elem()
}

// Keys lists the paths that Set takes for a struct, down to its single values,
// lists and mappings.
func Keys(target any) []string {
	return keysUnder("", reflect.TypeOf(target))
}

func keysUnder(path string, t reflect.Type) []string {
	if t.Kind() == reflect.Pointer {
		return keysUnder(path, t.Elem())
	}
	if isScalar(t) || t.Kind() != reflect.Struct {
		return []string{path}
	}
	var keys []string
	l := layoutOf(t)
	for _, f := range l.fields {
		keys = append(keys, keysUnder(join(path, f.name), t.FieldByIndex(f.index).Type)...)
	}
	if l.presets != nil {
		keys = append(keys, join(path, presetKey))
	}
	return keys
}

// NonZeroKeys lists the keys of a struct, given by pointer, whose values are not zero.
func NonZeroKeys(target any) []string {
	var keys []string
	value := reflect.ValueOf(target).Elem()
	for _, f := range layoutOf(value.Type()).fields {
		if !value.FieldByIndex(f.index).IsZero() {
			keys = append(keys, f.name)
		}
	}
	return keys
}
