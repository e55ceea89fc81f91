package strictyaml

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

type row struct {
	N    int      `yaml:"n"`
	Text string   `yaml:"text"`
	More []string `yaml:"more"`
}

type table struct {
	Note string `yaml:"note"`
	Rows []row  `yaml:"rows"`
	Same []row  `yaml:"same"`
}

func longList() (lines string) {
	for n := range 3 * batchLines {
		lines += fmt.Sprintf("  - {n: %d}\n", n)
	}
	return lines
}

func TestLongListsComeBackAsTheyWereWritten(t *testing.T) {
	want := table{Note: "x"}
	for n := range 4 * batchLines {
		want.Rows = append(want.Rows, row{N: n, Text: "plain text"})
	}
	for i, text := range []string{"it's", "a: {b}", "*star", "#", "two\nlines", "\u2028", "...", "null"} {
		want.Rows[2*batchLines+i] = row{Text: text, More: []string{text, "b"}}
	}
	text := Encode(want, table{})
	var got table
	source, err := Decode("f", text, len(text), &got)
	if _, cut := cutRuns(text); err != nil || !reflect.DeepEqual(got, want) || len(cut) != 2 || source.Line("rows.1000.n") != 1003 {
		t.Errorf("%v, with %d runs, from\n%.300s", err, len(cut), text)
	}
}

func TestRunsChangeNoMeaning(t *testing.T) {
	list := longList()
	for text, want := range map[string]string{
		"note: |\n" + list:                                        "0 rows, 0 same, 768 lines",
		"rows: &a\n" + list + "same: *a":                          "768 rows, 768 same, 0 lines",
		"rows:\r\n" + strings.ReplaceAll(list, "\n", "\r\n"):      "768 rows, 0 same, 0 lines",
		"rows:\n" + strings.Replace(list, "n: 700", "n: x", 1):    "f:702: rows.700.n",
		"rows:\n" + strings.Replace(list, "n: 700", "n: 1,, ", 1): "f:702: ",
		"rows:\n" + list + "nope: 1":                              "f:770: ",
	} {
		var got table
		_, err := Decode("f", []byte(text), len(text), &got)
		found := fmt.Sprintf("%d rows, %d same, %d lines", len(got.Rows), len(got.Same), strings.Count(got.Note, "\n"))
		if err != nil {
			found = err.Error()
		}
		if !strings.HasPrefix(found, want) {
			t.Errorf("%.20q: want %q, got %q", text, want, found)
		}
	}
}

// gauge is a value that notes the live heap when it is read or written.
type gauge struct{}

var heapAtLastRow uint64

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (gauge) MarshalText() ([]byte, error) { heapAtLastRow = liveHeap(); return []byte("now"), nil }
func (*gauge) UnmarshalText([]byte) error  { heapAtLastRow = liveHeap(); return nil }

func TestALongListIsNeverHeldAsATree(t *testing.T) {
	type line struct {
		N     int    `yaml:"n"`
		Text  string `yaml:"text"`
		Gauge *gauge `yaml:"gauge"`
	}
	type file struct {
		Lines []line `yaml:"lines"`
	}
	const count, mostForEach = 10_000, 400 // a tree takes over 800 bytes for each line
	written := file{slices.Repeat([]line{{N: 1, Text: "Some text"}}, count)}
	written.Lines[count-1].Gauge = &gauge{}
	before := liveHeap()
	text := Encode(written, file{})
	if heapAtLastRow > before+count*mostForEach {
		t.Errorf("writing held %d bytes for each line", (heapAtLastRow-before)/count)
	}
	if _, err := Decode("f", text, len(text), &file{}); err != nil || heapAtLastRow > before+count*mostForEach {
		t.Errorf("reading held %d bytes for each line, error %v", (heapAtLastRow-before)/count, err)
	}
}

// spell writes out all that the decoder reads of a node.
func spell(node *yaml.Node) string {
	text := fmt.Sprintf("(%d %v %t %q", node.Line, node.Kind, isNull(node), node.Value)
	for _, child := range node.Content {
		text += spell(child)
	}
	return text + ")"
}

func FuzzABatchIsWhatTheParserReads(f *testing.F) {
	for _, item := range []string{
		"at: 1.5s, dx: -8", "a: null", "a: -", "a: --1", "a: b,", "a", "", "a: b: c", "a:  b", "a: B c", "a: [b, c]", "...: .nan",
		`a: '"', b: "c`, `d", e: '"'`,
	} {
		f.Add(item, `d", e: '"'`)
		f.Add(item, "n: 3")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		text := fmt.Appendf(nil, "- {%s}\n- {n: 1}\r\n- {%s}\n- {n: 2}", first, second)
		lines := slices.Collect(bytes.Lines(text))
		if _, cut := cutRuns(bytes.Repeat(append(text, '\n'), batchLines)); len(cut[1]) != 4*batchLines-1 {
			return // these lines make no run
		}
		want, wantErr := parse("f", text)
		got, err := parseBatch("f", lines)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("got %v, and the parser gives %v", err, wantErr)
		}
		if err == nil && !slices.EqualFunc(got.Content, want.Content, func(a, b *yaml.Node) bool { return spell(a) == spell(b) }) {
			t.Errorf("got %s, and the parser reads %s", spell(got), spell(want))
		}
	})
}
