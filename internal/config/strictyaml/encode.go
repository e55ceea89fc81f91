package strictyaml

import (
	"bytes"
	"crypto/sha256"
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
	e := &encoder{long: map[string][]string{}}
	root := e.value(reflect.ValueOf(value), reflect.ValueOf(defaults))
	root.Style = 0
	var text []byte
	for line := range bytes.Lines(emit(root)) {
		indent, marker, _ := bytes.Cut(line, []byte("- "))
		items, isLong := e.long[string(bytes.TrimSpace(marker))]
		if !isLong {
			text = append(text, line...)
		}
		for _, item := range items {
			text = fmt.Appendf(text, "%s- %s\n", indent, item)
		}
	}
	return text
}

// EncodeLine writes a struct as an element of a list is written: on one line,
// with no line ending.
func EncodeLine(value any) string {
	v := reflect.ValueOf(value)
	return oneLine((&encoder{inList: true}).value(v, fresh(v.Type())))
}

// encoder keeps long lists out of its tree, as text, by the markers that stand in for them.
type encoder struct {
	long   map[string][]string
	inList bool
}

// oneLine spares the emitter, which is slow to start, all but the text that needs quotes.
func oneLine(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		return node.Value
	} else if node.Kind == yaml.ScalarNode {
		return strings.TrimSuffix(string(emit(node)), "\n")
	}
	var parts []string
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			parts[i/2] += ": " + oneLine(child)
		} else {
			parts = append(parts, oneLine(child))
		}
	}
	if node.Kind == yaml.MappingNode {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func emit(node *yaml.Node) []byte {
	text, err := yaml.Dump(node, yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		panic(fmt.Sprintf("strictyaml: built a node that cannot be written: %v", err))
	}
	return text
}

func (e *encoder) value(value, defaults reflect.Value) *yaml.Node {
	switch t := value.Type(); {
	case t.Kind() == reflect.Pointer && value.IsNil():
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case t.Kind() == reflect.Pointer && defaults.IsNil():
		return e.value(value.Elem(), fresh(t.Elem()))
	case t.Kind() == reflect.Pointer:
		return e.value(value.Elem(), defaults.Elem())
	case t.Kind() == reflect.Interface:
		return e.value(value.Elem(), fresh(value.Elem().Type()))
	case isScalar(t):
		return scalarNode(scalarText(value))
	case t.Kind() == reflect.Struct:
		return e.structure(value, defaults)
	case t.Kind() == reflect.Map, keyOf(t) != nil:
		return e.named(value)
	}
	return e.list(value)
}

func (e *encoder) list(value reflect.Value) *yaml.Node {
	inner, defaults := &encoder{inList: true}, fresh(value.Type().Elem())
	if value.Len() > batchLines && !e.inList {
		var items []string
		for _, element := range value.Seq2() {
			items = append(items, oneLine(inner.value(element, defaults)))
		}
		marker := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(items, "\n"))))
		e.long[marker] = items
		return &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{scalarNode(marker)}}
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, element := range value.Seq2() {
		item := inner.value(element, defaults)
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

func (e *encoder) structure(value, defaults reflect.Value) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	width := 0
	for _, f := range layoutOf(value.Type()).fields {
		given, fallback := value.FieldByIndex(f.index), defaults.FieldByIndex(f.index)
		if !f.required && same(given, fallback) {
			continue
		}
		node := e.value(given, fallback)
		mapping.Content = append(mapping.Content, scalarNode(f.name), node)
		if width += len(f.name) + len(node.Value) + len(": , "); width > maxFlowWidth || node.Kind != yaml.ScalarNode {
			mapping.Style = 0
		}
	}
	return mapping
}

func (e *encoder) named(value reflect.Value) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	add := func(name, element reflect.Value) {
		mapping.Content = append(mapping.Content, scalarNode(name.String()), e.value(element, fresh(element.Type())))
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
	return a.IsZero() && b.IsZero() || reflect.DeepEqual(a.Interface(), b.Interface())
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

// isWord is a quick test for the commonest plain text.
func isWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '.' && c != '_'
	})
}

func scalarNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToValidUTF8(text, "\ufffd")}
	if !isWord(strings.TrimPrefix(text, "-")) && !plainText.MatchString(text) || strings.EqualFold(text, "null") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
