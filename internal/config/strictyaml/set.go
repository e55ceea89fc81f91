package strictyaml

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Set changes one value of target, a pointer, as a flag or an environment
// variable would. A single value is taken as it stands, with no quoting. A list
// or a struct is YAML on one line, and a list may leave out its brackets. In
// path, "*" stands for every element of a list. Copies of target do not change.
func Set(target any, path, value string) error {
	d := decoder{source: &Source{lines: map[uint64]int{}}}
	return d.set(reflect.ValueOf(target).Elem(), strings.Split(path, "."), value, place{})
}

// SetAll applies settings of the form "key=value" in order.
func SetAll(target any, settings []string) error {
	for _, setting := range settings {
		path, value, ok := strings.Cut(setting, "=")
		if !ok {
			return fmt.Errorf("%.64q has no value; write KEY=VALUE", setting)
		}
		if err := Set(target, path, value); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) set(target reflect.Value, keys []string, text string, at place) error {
	t := target.Type()
	switch {
	case len(keys) == 0:
		return d.setText(target, text, at)
	case t.Kind() == reflect.Pointer:
		return d.set(unshare(target), keys, text, at)
	case isScalar(t):
		return d.fail(at, fmt.Errorf("this is one value, with no key %.64q under it", keys[0]))
	case t.Kind() == reflect.Struct:
		l := layoutOf(t)
		name, err := Choose("key", keys[0], l.names())
		if err != nil {
			return d.fail(at, err)
		}
		f, isField := l.find(name)
		inner := place{path: join(at.path, name), choices: f.choices}
		if !isField {
			return d.preset(textNode(text), target, inner)
		}
		return d.set(target.FieldByIndex(f.index), keys[1:], text, inner)
	case t.Kind() == reflect.Map:
		return d.setEntry(target, keys, text, at)
	}
	return d.setElements(target, keys, text, at)
}

func (d *decoder) setEntry(target reflect.Value, keys []string, text string, at place) error {
	copied := reflect.MakeMap(target.Type())
	for key, value := range target.Seq2() {
		copied.SetMapIndex(key, value)
	}
	key, element := reflect.ValueOf(keys[0]).Convert(target.Type().Key()), fresh(target.Type().Elem())
	if old := copied.MapIndex(key); old.IsValid() {
		element.Set(old)
	}
	if err := d.set(element, keys[1:], text, place{path: join(at.path, keys[0])}); err != nil {
		return err
	}
	copied.SetMapIndex(key, element)
	target.Set(copied)
	return nil
}

func (d *decoder) setElements(target reflect.Value, keys []string, text string, at place) error {
	if target.Len() == 0 {
		return d.fail(at, errors.New("the list is empty; set it as a whole"))
	}
	if target.Kind() == reflect.Slice {
		target.Set(reflect.AppendSlice(reflect.Zero(target.Type()), target))
	}
	names := make([]string, target.Len())
	for i := range names {
		names[i] = strconv.Itoa(i)
		if key := keyOf(target.Type()); key != nil {
			names[i] = target.Index(i).FieldByIndex(key).String()
		}
	}
	chosen, err := Choose("item", keys[0], names)
	if err != nil && keys[0] != "*" {
		return d.fail(at, err)
	}
	for i, name := range names {
		if name != chosen && keys[0] != "*" {
			continue
		}
		if err := d.set(target.Index(i), keys[1:], text, place{path: join(at.path, name), choices: at.choices}); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) setText(target reflect.Value, text string, at place) error {
	t := target.Type()
	if t.Kind() == reflect.Pointer && text != "null" {
		return d.setText(unshare(target), text, at)
	}
	if isScalar(t) {
		return d.value(textNode(text), target, at)
	}
	isList := t.Kind() == reflect.Array || t.Kind() == reflect.Slice && keyOf(t) == nil
	if isList && !strings.HasPrefix(strings.TrimSpace(text), "[") {
		text = "[" + text + "]"
	}
	node, err := parse("", []byte(text))
	if err != nil {
		return d.fail(at, err)
	}
	return d.value(node, target, at)
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}
