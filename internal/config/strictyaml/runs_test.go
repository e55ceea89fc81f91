package strictyaml

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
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
