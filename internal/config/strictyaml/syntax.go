package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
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

var syntaxMessage = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// slips are hard to see, and the parser's own words for them mislead.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`(?m)^[ -]*\t[ \t]*[^\s#]`), "this line is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)(^[ -]*|:)\x{a0}`), "this line has a no-break space, as text from a web page may; type a plain space"},
	{regexp.MustCompile("(?m)^```"), "this line is a Markdown fence; remove it"},
}

// cures are for the parser's commonest complaints, by a part of their text.
var cures = [][2]string{
	{"mapping values are not allowed", `check the indentation, and put quotes around text that contains ": "`},
	{"expected ',' or '}'", `close the "{", and put quotes around text that contains , : { or [`},
	{"expected ',' or ']'", `close the "[", and put quotes around text that contains , : { or [`},
	{"expected key", "line up the keys of this block"},
	{"expected '-'", "line up the items of this list"},
	{"could not find expected ':'", `write it as "key: value"`},
	{"unexpected end of stream", "close the quotes"},
	{"cannot start any token", "put quotes around the value"},
	{"unknown escape", "use single quotes around text that contains a backslash"},
	{"unknown anchor", `define it above with "&", or put quotes around text that starts with "*"`},
}

// explainSyntax gives the parser's error a line and a cure.
func explainSyntax(name string, text []byte, err error) error {
	for _, slip := range slips {
		if found := slip.pattern.FindIndex(text); found != nil {
			return &Error{File: name, Line: 1 + bytes.Count(text[:found[0]], []byte("\n")), Err: errors.New(slip.message)}
		}
	}
	parts := syntaxMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return &Error{File: name, Line: 1, Err: err}
	}
	line, _ := strconv.Atoi(parts[1])
	message := parts[2]
	for _, cure := range cures {
		if strings.Contains(message, cure[0]) {
			message += "; " + cure[1]
			break
		}
	}
	return &Error{File: name, Line: faultyLine(text, max(line, 1), parts[2]), Err: errors.New(message)}
}

// faultyLine returns the first line, from the one that the parser names, at
// which the text so far has the same problem. The parser often names the start
// of the enclosing block, or the line before it, or none.
func faultyLine(text []byte, named int, problem string) int {
	const maxSearchedBytes = 256 << 10
	if len(text) > maxSearchedBytes {
		return named
	}
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	low, high := min(named, len(ends)), len(ends)
	for low < high {
		middle := (low + high) / 2
		err := yaml.Unmarshal(text[:ends[middle-1]], new(yaml.Node))
		if err != nil && strings.HasSuffix(err.Error(), problem) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
