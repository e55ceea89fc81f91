// Package baseline holds a run's metrics to those of an earlier one.
package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/worldtick/worldtick/internal/config/textfile"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

const (
	maxFileBytes = 256 << 20
	advice       = "write one with: worldtick-sim run --json SCENARIO > last.json"
)

// Run is one line of "run --json".
type Run struct {
	Version  int                `json:"version"`
	Scenario string             `json:"scenario"`
	Path     string             `json:"path"`
	Seed     uint64             `json:"seed"`
	Fidelity string             `json:"fidelity"`
	Metrics  map[string]float64 `json:"metrics"`
}

// Read takes results one after another, as "run --json" prints them, or in a list.
func Read(path string) (runs []Run, err error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		_, _ = decoder.Token()
	}
	for decoder.More() {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], ", \t\r\n")
		var run Run
		if err = decoder.Decode(&run); err == nil && (run.Version < 1 || run.Metrics == nil) {
			err = errors.New("it has no version or no metrics")
		}
		if err != nil {
			line := 1 + bytes.Count(text[:len(text)-len(rest)], []byte("\n"))
			return nil, fmt.Errorf("%s:%d: this is not a run's result (%w); %s", path, line, err, advice)
		}
		if run.Version > 1 {
			return nil, fmt.Errorf("%s: this worldtick reads results of version 1, not version %d", path, run.Version)
		}
		runs = append(runs, run)
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s has no results; %s", path, advice)
	}
	return runs, nil
}

// Find returns the latest run of a scenario, by its path or else by its file's name, or nil.
func Find(runs []Run, path string) (found *Run) {
	for i, run := range slices.Backward(runs) {
		if filepath.Clean(run.Path) == filepath.Clean(path) {
			return &runs[i]
		}
	}
	for i, run := range runs {
		if run.Scenario != filepath.Base(path) {
			continue
		}
		if found != nil && found.Path != run.Path {
			return nil // namesakes in several folders
		}
		found = &runs[i]
	}
	return found
}

// Change is a metric whose value differs. After is NaN if it has none now.
type Change struct {
	Name          string
	Metric        scenario.Metric
	Before, After float64
	// Verdict is "better", "within tolerance" or Worse.
	Verdict string
}

// Worse is the verdict that fails a run.
const Worse = "WORSE"

// Compare returns the changes in the metrics that make a run better or worse,
// and fails the result if any is worse by more than a share.
func (before *Run) Compare(s *scenario.Scenario, result *outcome.Result, tolerance float64) (changes []Change) {
	if len(result.Metrics) == 0 {
		return nil // it crashed, and has failed already
	}
	if before.Seed != result.Seed || before.Fidelity != result.Fidelity {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the baseline was run with seed %d in %.8q fidelity", before.Seed, before.Fidelity))
	}
	judged, compared, worse := before.subjects(s), 0, ""
	for _, name := range slices.Sorted(maps.Keys(before.Metrics)) {
		subject, own, _ := strings.Cut(name, ".")
		metric, err := scenario.FindMetric(subject, own)
		if err != nil || !metric.IsQuality() || !judged[subject] {
			continue
		}
		if subject != scenario.ServerName || len(s.Clients) == 0 {
			compared++
		}
		change := Change{Name: name, Metric: metric, Before: before.Metrics[name], After: math.NaN()}
		if after, measured := result.Metrics[name]; measured {
			change.After = after
		}
		// Without a freeze, the longest wait is a frame's length and some noise.
		smooth := result.Metrics[subject+".freezes"]+before.Metrics[subject+".freezes"] == 0
		if change.After == change.Before || own == "longest_freeze" && smooth && change.After < 1.5*change.Before {
			continue
		}
		if change.judge(tolerance); change.Verdict == Worse {
			worse += fmt.Sprintf("\n%s got worse: from %s to %s", name, change.format(change.Before), change.format(change.After))
		}
		changes = append(changes, change)
	}
	if worse != "" {
		message := fmt.Sprintf("worse than the baseline by more than %.4g%%:%s", 100*tolerance, worse)
		result.Failures = append(result.Failures, outcome.Failure{Rule: outcome.Baseline, Message: message})
	}
	if compared == 0 {
		result.Failures = append(result.Failures, outcome.Failure{Rule: outcome.Baseline, Message: "the baseline has no metric of this scenario's clients; " + advice})
	}
	return changes
}

// subjects are those that are compared. A crowd is judged by its worst member, whichever that is now.
func (before *Run) subjects(s *scenario.Scenario) map[string]bool {
	judged, crowds := map[string]bool{scenario.ServerName: true}, s.Crowds()
	for _, client := range s.Clients {
		_, hasCrowd := before.Metrics[client.Name+".frames_shown"]
		judged[client.Name] = true
		for _, member := range crowds[client.Name] {
			judged[member] = !hasCrowd
		}
	}
	return judged
}

func (c *Change) judge(tolerance float64) {
	const rounding = 1e-9
	switch {
	case math.IsNaN(c.After):
		c.Verdict = Worse
	case !c.Metric.Worse(c.After, c.Before):
		c.Verdict = "better"
	case math.Abs(c.After-c.Before) <= tolerance*c.Before+rounding:
		c.Verdict = "within tolerance"
	default:
		c.Verdict = Worse
	}
}

func (c *Change) format(value float64) string {
	if math.IsNaN(value) {
		return "no value"
	}
	return c.Metric.Unit.Format(value)
}

func (c *Change) relative() string {
	switch {
	case math.IsNaN(c.After):
		return "lost"
	case c.Before == 0:
		return "new"
	}
	return fmt.Sprintf("%+.1f%%", 100*(c.After/c.Before-1))
}

// Write lists changes as a table.
func Write(w io.Writer, changes []Change) error {
	if len(changes) == 0 {
		_, err := fmt.Fprintln(w, "     no difference from the baseline")
		return err
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, "     metric\tbaseline\tnow\tchange")
	for _, c := range changes {
		fmt.Fprintf(aligned, "     %s\t%s\t%s\t%s  %s\n", c.Name, c.format(c.Before), c.format(c.After), c.relative(), c.Verdict)
	}
	return aligned.Flush()
}
