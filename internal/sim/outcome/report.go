package outcome

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/worldtick/worldtick/internal/scenario"
)

// Summary returns the line that says how a run went, and then one for each warning.
func (r *Result) Summary() string {
	verdict := "ok  "
	if !r.Passed() {
		verdict = "FAIL"
	} else if r.Starved {
		verdict = "warn"
	}
	line := fmt.Sprintf("%s %s  (%s, seed %d, %v in %v)", verdict, r.Name, r.Fidelity, r.Seed, r.Virtual, r.Wall.Round(time.Millisecond))
	if r.Skipped.Lines == 1 {
		line += "  skipped a line " + r.Skipped.First
	} else if r.Skipped.Lines > 1 {
		line += fmt.Sprintf("  skipped %d lines, the first %s", r.Skipped.Lines, r.Skipped.First)
	}
	return strings.Join(append([]string{line}, r.Warnings...), "\n     warning: ")
}

// String returns the failure without its events.
func (f Failure) String() string {
	switch f.Rule {
	case Expect, Golden, Rerun, Crash, Hang, Output, Baseline:
		return f.Message
	}
	if f.Check {
		return fmt.Sprintf("check %q failed at %.3fs: %s", f.Rule, f.At.Seconds(), f.Message)
	}
	return fmt.Sprintf("invariant %q broke at %.3fs: %s", f.Rule, f.At.Seconds(), f.Message)
}

// Explain writes each failure with the events around it, unless an earlier one had
// the same, and then the command that repeats the run, unless that is empty.
func (r *Result) Explain(w io.Writer, repeat string) {
	for i, failure := range r.Failures {
		place := ""
		if failure.Line > 0 {
			place = fmt.Sprintf("%s:%d: ", r.Name, failure.Line)
		}
		fmt.Fprintf(w, "\n  %s%s\n", place, strings.ReplaceAll(failure.String(), "\n", "\n    "))
		if !slices.ContainsFunc(r.Failures[:i], func(shown Failure) bool { return slices.Equal(shown.Context, failure.Context) }) {
			failure.writeContext(w)
		}
	}
	if repeat != "" && !r.Passed() {
		fmt.Fprintf(w, "\n  To repeat it: %s\n", repeat)
	}
}

func (f Failure) writeContext(w io.Writer) {
	if len(f.Context) == 0 {
		return
	}
	fmt.Fprintf(w, "    Events around %.3fs:\n", f.At.Seconds())
	for i, event := range f.Context {
		pointer := " "
		if event.At <= f.At && (i+1 == len(f.Context) || f.Context[i+1].At > f.At) {
			pointer = ">"
		}
		fmt.Fprintf(w, "    %s%s\n", pointer, event)
	}
}

// Command returns the shell command that repeats the run, with further arguments.
func (r *Result) Command(more ...string) string {
	path := r.Name
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellescape.QuoteCommand(append([]string{"worldtick-sim", "run", path, "--seed", fmt.Sprint(r.Seed), "--fidelity", r.Fidelity}, more...))
}

// WriteMetrics writes each metric as an expectation would have it.
func (r *Result) WriteMetrics(w io.Writer) {
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		subject, own, _ := strings.Cut(name, ".")
		if metric, err := scenario.FindMetric(subject, own); err == nil {
			fmt.Fprintf(w, "     %-32s %s\n", name, metric.Unit.Format(r.Metrics[name]))
		}
	}
}

// WriteJSON writes the result as one line, with durations in seconds.
func (r *Result) WriteJSON(w io.Writer) error {
	failures := make([]string, len(r.Failures))
	for i, failure := range r.Failures {
		failures[i] = failure.String()
	}
	metrics := r.Metrics
	if metrics == nil {
		metrics = map[string]float64{}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Version        int                `json:"version"`
		Scenario       string             `json:"scenario"`
		Path           string             `json:"path"`
		Seed           uint64             `json:"seed"`
		Fidelity       string             `json:"fidelity"`
		Passed         bool               `json:"passed"`
		Failures       []string           `json:"failures"`
		Warnings       []string           `json:"warnings"`
		SkippedLines   int                `json:"skipped_lines"`
		TraceSHA256    string             `json:"trace_sha256"`
		FramesSHA256   string             `json:"frames_sha256"`
		VirtualSeconds float64            `json:"virtual_seconds"`
		WallSeconds    float64            `json:"wall_seconds"`
		Metrics        map[string]float64 `json:"metrics"`
	}{1, filepath.Base(r.Name), r.Name, r.Seed, r.Fidelity, r.Passed(), failures, append([]string{}, r.Warnings...), r.Skipped.Lines, r.TraceSHA256, r.FramesSHA256, r.Virtual.Seconds(), r.Wall.Seconds(), metrics})
}
