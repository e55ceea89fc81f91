package strictyaml

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The parser's tree takes a hundred times the memory of its text. So a run of
// list items that each fill one line, as in a recording, is left out of the
// document and parsed a batch at a time.

// batchLines is the size of a batch, and the least number of lines worth leaving out.
const batchLines = 256

// runs hold the lines that were left out, by the number of the line before them.
type runs map[int][][]byte

// parseInRuns is parse for a document with its runs left out, where that keeps its meaning.
func parseInRuns(name string, text []byte) (*yaml.Node, runs, error) {
	if err := checkDensity(name, text); err != nil {
		return nil, nil, err
	}
	if rest, cut := cutRuns(text); len(cut) > 0 {
		if root, err := parse(name, rest); err == nil && cut.found(root) == len(cut) {
			return root, cut, nil
		}
	}
	root, err := parse(name, text)
	return root, nil, err
}

// cutRuns keeps the first item of each run, and every other line at its number.
func cutRuns(text []byte) (rest []byte, cut runs) {
	if bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) || bytes.ContainsAny(text, "\u0085\u2028\u2029") {
		return text, nil // the parser counts these as line ends too
	}
	lines, cut := slices.Collect(bytes.Lines(text)), runs{}
	for first := 0; first < len(lines); {
		end, column := first+1, itemColumn(lines[first])
		for column >= 0 && end < len(lines) && itemColumn(lines[end]) == column {
			end++
		}
		if end-first > batchLines {
			cut[first+1] = lines[first+1 : end]
			rest = append(append(rest, lines[first]...), bytes.Repeat([]byte("\n"), end-first-1)...)
		} else {
			rest = append(rest, bytes.Join(lines[first:end], nil)...)
		}
		first = end
	}
	return rest, cut
}

// itemColumn returns where the dash is in a line like "- {a: 1}" that stands by itself, or else -1.
func itemColumn(line []byte) int {
	content := bytes.TrimLeft(line, " ")
	if !bytes.HasPrefix(content, []byte("- {")) || !bytes.HasSuffix(bytes.TrimRight(content, " \r\n"), []byte("}")) ||
		bytes.ContainsAny(content, "*#") || reachesOut(content) {
		return -1
	}
	return len(line) - len(content)
}

// found counts the runs that do follow an item of a list, and are not part of a long
// text. It is negative if there is an alias, which could repeat a run without bound.
func (r runs) found(node *yaml.Node) (count int) {
	if node.Kind == yaml.AliasNode {
		return -maxValues
	}
	for _, child := range node.Content {
		if count += r.found(child); r.after(node, child) != nil {
			count++
		}
	}
	return count
}

func (r runs) after(list, item *yaml.Node) [][]byte {
	if list.Kind != yaml.SequenceNode || list.Style&yaml.FlowStyle != 0 {
		return nil
	}
	return r[item.Line]
}

// items yields a list's items, with those that were left out.
func (d *decoder) items(list *yaml.Node) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		for _, item := range list.Content {
			if !yield(item, nil) {
				return
			}
			before := item.Line
			for lines := range slices.Chunk(d.runs.after(list, item), batchLines) {
				batch, err := parseBatch(d.source.file, lines)
				if err != nil {
					if located := new(Error); errors.As(err, &located) {
						located.Line += before
					}
					yield(nil, err)
					return
				}
				moveDown(batch, before)
				for _, item := range batch.Content {
					if !yield(item, nil) {
						return
					}
				}
				before += len(lines)
			}
		}
	}
}

// parseBatch returns the list that these lines make. Most lines of a recording are
// words alone, and skipping the parser for those halves the time to read it.
func parseBatch(name string, lines [][]byte) (*yaml.Node, error) {
	items, others, count := make([]*yaml.Node, len(lines)), []byte{}, 0
	for i, line := range lines {
		if items[i] = wordsItem(string(line), i+1); items[i] == nil {
			others, count = append(others, line...), count+1
		} else {
			others = append(others, '\n')
		}
	}
	if count > 0 {
		parsed, err := parse(name, others)
		if err != nil || len(parsed.Content) != count { // an item may go on past its line
			return parse(name, bytes.Join(lines, nil))
		}
		for _, item := range parsed.Content {
			items[item.Line-1] = item
		}
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}, nil
}

// wordsItem reads a line like "- {at: 1s, dx: -8}". It returns nil for any other form.
func wordsItem(line string, number int) *yaml.Node {
	pairs := strings.TrimSuffix(strings.TrimPrefix(strings.Trim(line, " \r\n"), "- {"), "}")
	nodes := make([]yaml.Node, 1, 3+2*strings.Count(pairs, ","))
	nodes[0] = yaml.Node{Kind: yaml.MappingNode, Line: number, Content: make([]*yaml.Node, 0, cap(nodes)-1)}
	for pair := range strings.SplitSeq(pairs, ", ") {
		key, value, _ := strings.Cut(pair, ": ")
		for _, word := range [...]string{key, value} {
			if !isWord(strings.TrimPrefix(word, "-")) || word == "null" {
				return nil
			}
			nodes = append(nodes, yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: word, Line: number})
			nodes[0].Content = append(nodes[0].Content, &nodes[len(nodes)-1])
		}
	}
	return &nodes[0]
}

func moveDown(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		moveDown(child, lines)
	}
}
