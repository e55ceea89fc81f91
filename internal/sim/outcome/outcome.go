// Package outcome is what a simulated run found, and the forms in which it is reported.
package outcome

import (
	"time"

	"github.com/worldtick/worldtick/internal/sim/trace"
)

// Result is one run of one scenario.
type Result struct {
	Name     string
	Seed     uint64
	Fidelity string
	Failures []Failure
	Skipped  Skipped
	// Warnings do not fail a run. Starved means that one is of a client that mostly had no video.
	Warnings []string
	Starved  bool
	// Metrics has durations in seconds. A metric with no value is absent.
	Metrics     map[string]float64
	TraceSHA256 string
	// FramesSHA256 covers the pixels of every frame that the model made.
	FramesSHA256 string
	// Story is the session-level trace, if it was asked for.
	Story []trace.Event
	// Marks counts the visits to each rare branch during this run.
	Marks         map[string]int64
	Virtual, Wall time.Duration
}

// Skipped are the script lines that could not be carried out.
type Skipped struct {
	Lines int
	// First says when the first was due, and why it was skipped.
	First string
}

// Passed reports whether every expectation and invariant held.
func (r *Result) Passed() bool { return len(r.Failures) == 0 }

// The rules that are not invariants.
const (
	Expect   = "expect"
	Golden   = "golden"
	Rerun    = "rerun"
	Crash    = "crash"
	Hang     = "hang"
	Output   = "output"
	Baseline = "baseline"
)

// Failure is one thing that did not hold.
type Failure struct {
	// Rule is one of the constants above, or an invariant's name.
	Rule    string
	Message string
	// Line is an expectation's line in the scenario file, or 0.
	Line int
	// Subject and Metric are what an expectation was about.
	Subject, Metric string
	// At is the moment that shows the fault best, and Context the events around it.
	At      time.Duration
	Context []trace.Event
	// Check is set if Rule names a check of the model. Picture is then a PNG of the evidence, or nil.
	Check   bool
	Picture []byte
}
