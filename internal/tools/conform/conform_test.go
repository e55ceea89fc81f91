package conform

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func examples(t testing.TB) string {
	text, err := os.ReadFile("testdata/examples.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// failures returns the parser's error, or each failed case's on a line.
func failures(t *testing.T, cases []Case, err error) string {
	if err != nil {
		return err.Error()
	}
	var lines strings.Builder
	cpu := device.NewCPU(1 << 24)
	for _, c := range cases {
		if err := c.Run(cpu); err != nil {
			lines.WriteString(c.Place + ": " + err.Error() + "\n")
		}
		if cpu.InUse() != 0 {
			t.Fatalf("%s left %d bytes in use", c.Place, cpu.InUse())
		}
	}
	return lines.String()
}

func TestReferenceVectors(t *testing.T) {
	for _, kind := range kinds {
		cases, err := Read(needs.Reference("vectors/" + kind.name + ".jsonl"))
		if failed := failures(t, cases, err); failed != "" {
			t.Error(failed)
		} else if cases[0].Kind != kind.name {
			t.Errorf("%s was read as %s", kind.name, cases[0].Kind)
		}
	}
}

func TestOneChangeToTheExamples(t *testing.T) {
	for _, c := range []struct{ old, changed, want string }{
		{"\n", "\n \n", ""},
		{"1,0.2,", "1,0.200009,", ""},
		{`"max_s":0.002`, `"max_s":0.0020000000005`, ""},
		{`"p90_s":0.002`, `"p90_s":2e-3`, ""},

		{"[1,2,3,7,9]", "[1,2,3,7,8]", "f:1: want[2][4]: got 9, want 8"},
		{",[3,2,1]]", "]", "f:1: want: got 4 entries"},
		{`"chunk_index":2`, `"chunk_index":1`, "f:2: got a result, want an error"},
		{`{"chunk_index":0,"tokens":[1]}`, `{"chunk_index":1,"tokens":[1]}`, "f:2: unexpected error: ops[0]"},
		{`"window":4`, `"window":400000000`, "f:2: unexpected error: a cache of 400000000 tokens"},
		{"AH//", "AID/", `f:3: want.data: got "AH//", want "AID/"`},
		{`"shape":[1,1,1,3],`, "", `f:3: want: got "shape" too`},
		{`"layout":"chw"`, `"layout":"hwc"`, "f:3: unexpected error"},
		{"1,0.2,", "1,0.20002,", "f:5: want[0].poses[0][11]"},
		{"[10.5]", "[10.500000002]", "f:5: want[0].frame_times[0]"},
		{`["w"]`, `["s"]`, "f:5: want[0].segments[1].keys[0]"},
		{`"median_s":0.002`, `"median_s":0.0021`, "f:6: want[0].median_s"},
		{"993},{", "992},{", "f:6: want[0].time_ns"},
		{`"count":1,`, `"count":1,"extra":2,`, `f:6: want[0]: got no "extra"`},

		{"true}\n", "true\n", "f:2: each line must be one whole JSON object"},
		{"true}\n", "true}", "f:2: each line must be one whole JSON object"},
		{`"ops"`, `"steps"`, "f:1: cannot tell the kind"},
		{`"window":4,`, "", `f:2: a kvcache case needs "window"`},
		{`"want_error"`, `"want_eror"`, `f:2: a case needs either "want"`},
		{`"want":`, `"want_error":true,"want":`, `f:1: a case needs either "want"`},
		{`"sink":4`, `"sink":"4"`, `f:1: "sink" needs a whole number with no point, not a JSON string`},
		{`"fps":2`, `"fps":[2]`, `f:5: "fps" needs a number, not a JSON array`},
		{"\n", "\n[]\n", "f:2: each line must be one whole JSON object: this is a JSON array"},
		{`{"reset":true}`, "{}", "f:1: ops[3] needs"},
		{`"AAA="`, `"A*A="`, "f:4: illegal base64"},
		{`"t":10.25,`, "", "f:5: edges[0] needs"},
		{`"op":"write"`, `"op":"wrote"`, "f:6: calls[2] needs"},
	} {
		text := examples(t)
		if !strings.Contains(text, c.old) {
			t.Fatalf("the examples have no %s", c.old)
		}
		cases, err := Parse("f", []byte(strings.Replace(text, c.old, c.changed, 1)))
		if got := failures(t, cases, err); !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s to %s gave %q, want %q", c.old, c.changed, got, c.want)
		}
	}
}

func TestNearestRate(t *testing.T) {
	for fps, want := range map[float64]timeline.Rate{
		16: {Num: 16, Den: 1}, 0.25: {Num: 1, Den: 4}, 29.97: {Num: 2997, Den: 100}, 30000.0 / 1001: {Num: 30000, Den: 1001},
	} {
		if got := nearestRate(fps); got != want {
			t.Errorf("%v gave %v, want %v", fps, got, want)
		}
	}
	for _, fps := range []float64{0, -16, 1e-300, 1e300} {
		if got := nearestRate(fps); got.Valid() {
			t.Errorf("%v gave %v", fps, got)
		}
	}
}

func FuzzCase(f *testing.F) {
	for line := range bytes.Lines([]byte(examples(f))) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		cases, err := Parse("f", text)
		if got := failures(t, cases, err); got != "" && !strings.HasPrefix(got, "f") {
			t.Errorf("%q does not name its place", got)
		}
	})
}
