package strictyaml

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

var curlyQuoted = regexp.MustCompile(`^[“‘„][^“”]*[”’“]$`)

// maxReserved bounds the room that a list gets before its items have been read.
const maxReserved = 1 << 18

type decoder struct {
	source *Source
	runs   runs
}

// place is where a value stands, and what its field's tag allows there.
type place struct {
	path    string
	line    int
	choices []string
	most    int
}

// entry is one pair of a mapping.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func (d *decoder) fail(at place, err error) error {
	return &Error{File: d.source.file, Line: at.line, Path: at.path, Err: err}
}

func (d *decoder) enter(parent place, key string, line int) place {
	at := place{path: join(parent.path, key), line: line}
	d.source.lines[hash(at.path)] = line
	return at
}

func (d *decoder) value(node *yaml.Node, target reflect.Value, at place) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!map", "!!seq"}, node.Tag) {
		return d.fail(at, fmt.Errorf(`the tag %.64s is not supported; put quotes around text that starts with "!"`, node.Tag))
	}
	switch t := target.Type(); {
	case t.Kind() == reflect.Pointer && isNull(node):
		target.SetZero()
		return nil
	case t.Kind() == reflect.Pointer:
		return d.value(node, unshare(target), at)
	case t.Kind() == reflect.Interface:
		return d.untyped(node, target, at)
	case isScalar(t):
		return d.scalar(node, target, at)
	case t.Kind() == reflect.Struct:
		return d.structure(node, target, at)
	case t.Kind() == reflect.Map, keyOf(t) != nil:
		return d.named(node, target, at)
	}
	return d.list(node, target, at)
}

// untyped decodes a value as a string, and a list as []any.
func (d *decoder) untyped(node *yaml.Node, target reflect.Value, at place) error {
	value := fresh(reflect.TypeFor[string]())
	switch node.Kind {
	case yaml.MappingNode:
		return d.fail(at, errors.New("expected one value or a list, not keys with values"))
	case yaml.SequenceNode:
		value = fresh(reflect.TypeFor[[]any]())
	default:
	}
	err := d.value(node, value, at)
	target.Set(value)
	return err
}

// unshare points a pointer at a copy of its value, or at a new one, so that
// copies of the struct that holds it do not change.
func unshare(pointer reflect.Value) reflect.Value {
	value := fresh(pointer.Type().Elem())
	if !pointer.IsNil() {
		value.Set(pointer.Elem())
	}
	pointer.Set(value.Addr())
	return value
}

func (d *decoder) scalar(node *yaml.Node, target reflect.Value, at place) error {
	switch {
	case node.Kind != yaml.ScalarNode:
		return d.fail(at, fmt.Errorf("expected one value, not %s; if it is text, put quotes around it", describe(node)))
	case isNull(node):
		return d.fail(at, errors.New("the value is missing; give one, or remove the key"))
	case d.source.file != "" && node.Style == 0 && utf8.RuneCountInString(node.Value) < len(node.Value) && curlyQuoted.MatchString(node.Value):
		return d.fail(at, fmt.Errorf(`%.64s has curly quotes, which would be part of the value; type straight ones (")`, node.Value))
	}
	if err := setScalar(target, node.Value, at.choices); err != nil {
		return d.fail(at, err)
	}
	return nil
}

func (d *decoder) structure(node *yaml.Node, target reflect.Value, at place) error {
	entries, err := d.entries(node, at, fold)
	if err != nil {
		return err
	}
	l := layoutOf(target.Type())
	for _, e := range entries {
		if l.presets != nil && fold(e.key) == presetKey {
			if err := d.preset(e.value, target, d.enter(at, presetKey, e.line)); err != nil {
				return err
			}
		}
	}
	for _, e := range entries {
		f, known := l.find(fold(e.key))
		if !known {
			if _, err := Choose("key", e.key, l.names()); err != nil {
				return d.fail(place{path: at.path, line: e.line}, explainKey(e, err))
			}
			continue
		}
		inner := d.enter(at, f.name, e.line)
		inner.choices, inner.most = f.choices, f.most
		if err := d.value(e.value, target.FieldByIndex(f.index), inner); err != nil {
			return err
		}
	}
	for _, f := range l.fields {
		if f.required && !slices.ContainsFunc(entries, func(e entry) bool { return fold(e.key) == f.name }) {
			return d.fail(at, fmt.Errorf("the key %q is missing", f.name))
		}
	}
	return nil
}

// explainKey knows the two slips that turn part of a value into a key inside braces.
func explainKey(e entry, unknown error) error {
	switch {
	case !isNull(e.value):
		return unknown
	case strings.Contains(e.key, ":"):
		return fmt.Errorf("%.64q needs a space after the colon", e.key)
	case e.key != "" && e.key[0] >= '0' && e.key[0] <= '9':
		return fmt.Errorf("a comma split off %.64q; write numbers like 1200 or 0.5", e.key)
	}
	return unknown
}

func (d *decoder) preset(node *yaml.Node, target reflect.Value, at place) error {
	var text string
	if err := d.value(node, reflect.ValueOf(&text).Elem(), at); err != nil {
		return err
	}
	presetter := target.Addr().Interface().(Presetter)
	name, err := Choose(presetKey, text, presetter.Presets())
	if err != nil {
		return d.fail(at, err)
	}
	presetter.UsePreset(name)
	return nil
}

// named decodes a mapping whose keys the user chooses, into a map or a keyed slice.
func (d *decoder) named(node *yaml.Node, target reflect.Value, at place) error {
	t := target.Type()
	entries, err := d.entries(node, at, strings.TrimSpace)
	if err != nil {
		return err
	}
	if at.most > 0 && len(entries) > at.most {
		at.line = entries[at.most].line
		return d.fail(at, fmt.Errorf("there are %d, more than the limit of %d %s", len(entries), at.most, at.path))
	}
	target.SetZero()
	if t.Kind() == reflect.Map && len(entries) > 0 {
		target.Set(reflect.MakeMap(t))
	}
	for _, e := range entries {
		element := fresh(t.Elem())
		if err := d.value(e.value, element, d.enter(at, e.key, e.line)); err != nil {
			return err
		}
		if t.Kind() == reflect.Map {
			target.SetMapIndex(reflect.ValueOf(e.key).Convert(t.Key()), element)
			continue
		}
		element.FieldByIndex(keyOf(t)).SetString(e.key)
		target.Set(reflect.Append(target, element))
	}
	return nil
}

func (d *decoder) list(node *yaml.Node, target reflect.Value, at place) error {
	if node.Kind != yaml.SequenceNode && !isNull(node) {
		return d.fail(at, fmt.Errorf(`expected a list, not %s; start each item with "- ", or write [a, b]`, describe(node)))
	}
	count := len(node.Content)
	for _, item := range node.Content {
		count += len(d.runs.after(node, item))
	}
	if target.Kind() == reflect.Array && count != target.Len() {
		return d.fail(at, fmt.Errorf("expected %d items, not %d", target.Len(), count))
	}
	target.SetZero()
	if target.Kind() == reflect.Slice && count > 0 {
		target.Grow(min(count, maxReserved))
	}
	i := -1
	for item, err := range d.items(node) {
		if i++; err != nil {
			return err
		}
		element := fresh(target.Type().Elem())
		inner := d.enter(at, strconv.Itoa(i), item.Line)
		inner.choices = at.choices
		if err := d.value(item, element, inner); err != nil {
			return err
		}
		if target.Kind() == reflect.Array {
			target.Index(i).Set(element)
		} else {
			target.Set(reflect.Append(target, element))
		}
	}
	return nil
}

// entries returns a mapping's pairs, with those merged in by "<<" last. Two
// keys are the same if identity makes them so.
func (d *decoder) entries(node *yaml.Node, at place, identity func(string) string) ([]entry, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return nil, d.fail(at, fmt.Errorf(`expected keys with values, as in "key: value", not %s`, describe(node)))
	}
	var entries []entry
	var merges []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		here := place{path: at.path, line: key.Line}
		first, repeated := lines[identity(key.Value)]
		lines[identity(key.Value)] = key.Line
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, d.fail(here, fmt.Errorf("a key must be a name, not %s", describe(key)))
		case repeated:
			return nil, d.fail(here, fmt.Errorf("duplicate key %.64q, first on line %d; keep one of them", key.Value, first))
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = value.Content
		case key.Tag == "!!merge":
			merges = []*yaml.Node{value}
		default:
			entries = append(entries, entry{key.Value, key.Line, value})
		}
	}
	for _, merge := range merges {
		merged, err := d.entries(merge, at, identity)
		if err != nil {
			return nil, err
		}
		for _, e := range merged {
			if _, overridden := lines[identity(e.key)]; !overridden {
				lines[identity(e.key)] = e.line
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys with values"
	case yaml.SequenceNode:
		return "a list"
	case yaml.AliasNode:
		return "an alias"
	default:
		return fmt.Sprintf("%.64q", node.Value)
	}
}
