package strictyaml

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// maxFlowWidth is about how wide a mapping may be and still go on one line.
const maxFlowWidth = 80

// Encode writes what differs between value and defaults, two structs of one
// type, so that decoding it over defaults gives value again.
func Encode(value, defaults any) []byte {
	root := encodeValue(reflect.ValueOf(value), reflect.ValueOf(defaults))
	root.Style = 0
	return emit(root)
}

// EncodeLine writes a struct as an element of a list is written: on one line,
// with no line ending.
func EncodeLine(value any) string {
	v := reflect.ValueOf(value)
	node := encodeValue(v, fresh(v.Type()))
	node.Style = yaml.FlowStyle
	return strings.TrimSuffix(string(emit(node)), "\n")
}

func emit(node *yaml.Node) []byte {
	text, err := yaml.Dump(node, yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		panic(fmt.Sprintf("strictyaml: built a node that cannot be written: %v", err))
	}
	return text
}

func encodeValue(value, defaults reflect.Value) *yaml.Node {
	switch t := value.Type(); {
	case t.Kind() == reflect.Pointer && value.IsNil():
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case t.Kind() == reflect.Pointer && defaults.IsNil():
		return encodeValue(value.Elem(), fresh(t.Elem()))
	case t.Kind() == reflect.Pointer:
		return encodeValue(value.Elem(), defaults.Elem())
	case t.Kind() == reflect.Interface:
		return encodeValue(value.Elem(), fresh(value.Elem().Type()))
	case isScalar(t):
		return scalarNode(scalarText(value))
	case t.Kind() == reflect.Struct:
		return encodeStruct(value, defaults)
	case t.Kind() == reflect.Map, keyOf(t) != nil:
		return encodeNamed(value)
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, element := range value.Seq2() {
		item := encodeValue(element, fresh(element.Type()))
		if item.Kind != yaml.ScalarNode {
			item.Style = yaml.FlowStyle
		}
		if item.Kind != yaml.ScalarNode || strings.Contains(item.Value, " ") {
			list.Style = 0
		}
		list.Content = append(list.Content, item)
	}
	return list
}

func encodeStruct(value, defaults reflect.Value) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	width := 0
	for _, f := range layoutOf(value.Type()).fields {
		given, fallback := value.FieldByIndex(f.index), defaults.FieldByIndex(f.index)
		if !f.required && same(given, fallback) {
			continue
		}
		node := encodeValue(given, fallback)
		mapping.Content = append(mapping.Content, scalarNode(f.name), node)
		if width += len(f.name) + len(node.Value) + len(": , "); width > maxFlowWidth || node.Kind != yaml.ScalarNode {
			mapping.Style = 0
		}
	}
	return mapping
}

func encodeNamed(value reflect.Value) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	add := func(name, element reflect.Value) {
		mapping.Content = append(mapping.Content, scalarNode(name.String()), encodeValue(element, fresh(element.Type())))
	}
	if value.Kind() == reflect.Slice {
		for _, element := range value.Seq2() {
			add(element.FieldByIndex(keyOf(value.Type())), element)
		}
		return mapping
	}
	for _, key := range slices.SortedFunc(value.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
		add(key, value.MapIndex(key))
	}
	return mapping
}

func same(a, b reflect.Value) bool {
	if (a.Kind() == reflect.Slice || a.Kind() == reflect.Map) && a.Len()+b.Len() == 0 {
		return true
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}

func scalarText(value reflect.Value) string {
	switch v := value.Interface().(type) {
	case encoding.TextMarshaler:
		text, _ := v.MarshalText()
		return string(text)
	case time.Duration:
		return strings.Replace(v.String(), "µ", "u", 1)
	}
	if value.CanFloat() {
		return strconv.FormatFloat(value.Float(), 'g', -1, value.Type().Bits())
	}
	return fmt.Sprint(value.Interface())
}

// plainText needs no quotes, inside braces or outside.
var plainText = regexp.MustCompile(`^-?[\w/.]([\w/.%<>=!;'() +-]*[\w/.%)])?$`)

func scalarNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToValidUTF8(text, "\ufffd")}
	if !plainText.MatchString(text) || strings.EqualFold(text, "null") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
