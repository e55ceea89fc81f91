package strictyaml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	// maxValues bounds a document's keys and values, with aliases expanded.
	maxValues = 2_000_000
	// maxExpandedBytes bounds their text.
	maxExpandedBytes = 64 << 20
	maxDepth         = 64
	// maxDocuments leaves room for stray "---" lines.
	maxDocuments = 8
)

// checkDensity refuses, before the parser spends seconds on it, text that has
// too many separators to be within maxValues.
func checkDensity(name string, text []byte) error {
	separators := 0
	for _, separator := range []string{",", ":", "- ", "-\n", "? ", "[", "{"} {
		separators += bytes.Count(text, []byte(separator))
	}
	if separators > maxValues {
		return &Error{File: name, Err: fmt.Errorf("there are more values than the limit of %d", maxValues)}
	}
	return nil
}

// checkExpansion refuses a document that its aliases make huge or endless.
func checkExpansion(name string, root *yaml.Node) error {
	values, size := 0, 0
	var walk func(node *yaml.Node, depth, aliasLine int) error
	walk = func(node *yaml.Node, depth, aliasLine int) error {
		line := node.Line
		if aliasLine > 0 {
			line = aliasLine
		}
		values, size = values+1, size+len(node.Value)
		switch {
		case depth > maxDepth:
			return &Error{File: name, Line: line,
				Err: fmt.Errorf("values nest deeper than the limit of %d; is an alias inside its own anchor?", maxDepth)}
		case values > maxValues || size > maxExpandedBytes:
			return &Error{File: name, Line: line, Err: fmt.Errorf(
				"with its aliases expanded the file passes the limit of %d values or %d MiB", maxValues, maxExpandedBytes>>20)}
		case node.Kind == yaml.AliasNode:
			return walk(node.Alias, depth+1, line)
		}
		for _, child := range node.Content {
			if err := walk(child, depth+1, aliasLine); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(root, 0, 0)
}

// slips are hard to see, and the parser's own words for them mislead.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`(?m)^[ -]*\t[ \t]*[^\s#]`), "this line is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)(^[ -]*|:)\x{a0}`), "this line has a no-break space, as text from a web page may; type a plain space"},
	{regexp.MustCompile("(?m)^```"), "this line is a Markdown fence; remove it"},
}

// advice is for the parser's commonest complaints, by a part of their text.
var advice = []struct {
	complaint, fix string
	// atOpening means that the fault is where the bracket, quote or key began, not where the parser gave up.
	atOpening bool
}{
	{"mapping values are not allowed", `check the indentation, and put quotes around text that contains ": "`, false},
	{"expected ',' or '}'", `close the "{", and put quotes around text that contains , : { or [`, true},
	{"expected ',' or ']'", `close the "[", and put quotes around text that contains , : { or [`, true},
	{"expected key", "line up the keys of this block", false},
	{"expected '-'", "line up the items of this list", false},
	{"could not find expected ':'", `write it as "key: value"`, true},
	{"unexpected end of stream", "close the quotes", true},
	{"cannot start any token", "put quotes around the value", false},
	{"unknown escape", "use single quotes around text that contains a backslash", false},
	{"unknown anchor", `define it above with "&", or put quotes around text that starts with "*"`, false},
}

// explainSyntax says where the parser's error is, and how to fix it.
func explainSyntax(name string, text []byte, err error) error {
	lineAt := func(offset int) int { return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n")) }
	for _, slip := range slips {
		if found := slip.pattern.FindIndex(text); found != nil {
			return &Error{File: name, Line: lineAt(found[0]), Err: errors.New(slip.message)}
		}
	}
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{File: name, Err: err}
	}
	line, message := cmp.Or(fault.Mark.Line, lineAt(fault.Mark.Index)), fault.Message
	for _, known := range advice {
		if strings.Contains(fault.Message, known.complaint) {
			if message += "; " + known.fix; known.atOpening {
				line = fault.ContextMark.Line
			}
		}
	}
	return &Error{File: name, Line: line, Err: errors.New(message)}
}
