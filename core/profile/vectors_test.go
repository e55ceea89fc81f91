package profile_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/worldtick/worldtick/core/profile"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

type record = map[string]any

type call struct {
	Op               string
	Time             time.Duration  `json:"time_ns"`
	Origin           *time.Duration `json:"origin_ns"`
	Settings         map[string]any
	Generation, Step int
	Events           []struct {
		Type        string
		TimestampUS time.Duration `json:"timestamp_us"`
	}
}

func (c call) run(r *profile.Recorder) error {
	switch c.Op {
	case "start":
		return r.Start(c.Time, c.Origin, c.Settings)
	case "ui_step":
		var inputs []profile.Input
		for _, event := range c.Events {
			inputs = append(inputs, profile.Input{Type: event.Type, At: event.TimestampUS * time.Microsecond})
		}
		return r.Claim(c.Time, c.Generation, c.Step, inputs)
	case "write":
		return r.Write(c.Time, c.Generation, c.Step)
	}
	return r.Close(c.Time)
}

// parse also checks that each line is as encoding/json would write it, with sorted keys.
func parse(t testing.TB, lines []byte) []record {
	t.Helper()
	var records []record
	for line := range bytes.Lines(lines) {
		var r, exact record
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.UseNumber()
		if json.Unmarshal(line, &r) != nil || decoder.Decode(&exact) != nil {
			t.Fatalf("not JSON: %s", line)
		}
		if sorted, _ := json.Marshal(exact); string(sorted)+"\n" != string(line) {
			t.Fatalf("keys are not sorted: %s", line)
		}
		records = append(records, r)
	}
	return records
}

func TestReferenceVectors(t *testing.T) {
	file, err := os.ReadFile(needs.Reference("vectors/profile.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(file) {
		var c struct {
			Name        string
			Calls       []call
			Want        []record
			WantError   bool `json:"want_error"`
			SummaryOnly bool `json:"summary_only"`
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			var out bytes.Buffer
			recorder := profile.NewRecorder(&out)
			for i, call := range c.Calls {
				if err := call.run(recorder); (err != nil) != (c.WantError && i == len(c.Calls)-1) {
					t.Fatalf("call %d returned %v", i, err)
				}
			}
			got := parse(t, out.Bytes())
			if c.SummaryOnly {
				got = slices.DeleteFunc(got, func(r record) bool { return r["phase"] != "profile_summary" })
			}
			if !c.WantError {
				compareWithin(t, got, c.Want)
			}
		})
	}
}

func compareWithin(t *testing.T, got, want []record) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		for key, value := range want[i] {
			wanted, isNumber := value.(float64)
			tolerance := 1e-12
			if want[i]["quantiles_approximate"] == true && key != "max_s" {
				tolerance = 0.15 * wanted
			}
			if found, ok := got[i][key].(float64); ok && isNumber && strings.HasSuffix(key, "_s") && math.Abs(found-wanted) <= tolerance {
				got[i][key] = wanted
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
