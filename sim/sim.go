// Package sim puts your own model under worldtick's simulator from go test: the
// real session rules on virtual time, with simulated players and networks.
//
//	func TestMyModel(t *testing.T) {
//		newModel := func(clk clock.Clock) model.Model { return mymodel.New(clk) }
//		sim.Test(t, "testdata/steady.yaml", newModel)
//		sim.Fuzz(t, newModel, sim.Runs(200))
//	}
//
// Computing takes no virtual time, so a step lasts as long as it sleeps on the
// clock. The model must not wait for the world outside, such as a socket, another
// process or a channel that was made before the run.
//
// Runs are in core fidelity, in the calling process, unless Full is given or the
// scenario says "fidelity: full". Of a scenario's "model" section only the
// faults apply to yours; the rest sets up the built-in pattern model.
//
// Checks finds faults in the model with no help from you. For properties of your
// own, see OnFrame and Scenarios.
package sim

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/world"
)

// NewModel makes the model for one run. A nil NewModel is the built-in pattern model.
type NewModel = func(clock.Clock) model.Model

// Result is what one run found.
type Result struct {
	// Failures has a line for each expectation and invariant that did not hold.
	Failures []string
	// Metrics are by the names that expectations use, with durations in seconds.
	// One with no value is absent.
	Metrics map[string]float64
	// TraceSHA256 is the same for the same scenario, seed and model.
	TraceSHA256 string
	// FramesSHA256 is the same whenever the model made the same frames.
	FramesSHA256 string
	// Picture is a PNG of two frames that the check "replay" found to differ, or nil.
	Picture []byte
	// Report shows each failure with the events around it.
	Report string
}

// Run runs the text of a scenario file in core fidelity. The error is for a
// scenario that is malformed or a model that does not load.
func Run(text string, newModel NewModel, options ...Option) (*Result, error) {
	job, err := newJob("scenario", []byte(text), newModel, settingsOf(options))
	if err != nil {
		return nil, err
	}
	if job.Scenario.Fidelity == scenario.Full {
		return nil, errors.New("full fidelity runs a test again in a child process, so it needs sim.Test")
	}
	result, err := world.Run(job)
	if err != nil {
		return nil, err
	}
	return publish(result), nil
}

func newJob(name string, text []byte, newModel NewModel, with settings) (world.Job, error) {
	s, err := scenario.Parse(name, text)
	if err != nil {
		return world.Job{}, err
	}
	if with.fidelity == scenario.Full || !s.Gives("fidelity") {
		s.Fidelity = with.fidelity
	}
	if with.seed != nil {
		s.Seed = *with.seed
	}
	s.Checks = scenario.Checks{Skip: slices.Concat(s.Checks.Skip, with.checks.Skip), Tolerance: cmp.Or(with.checks.Tolerance, s.Checks.Tolerance)}
	job := with.job(newModel)
	job.Name, job.Scenario, job.Files = name, s, with.files
	return job, nil
}

func publish(result *outcome.Result) *Result {
	var report strings.Builder
	result.Explain(&report, "")
	published := &Result{Metrics: result.Metrics, TraceSHA256: result.TraceSHA256, FramesSHA256: result.FramesSHA256, Report: report.String()}
	for _, failure := range result.Failures {
		published.Failures = append(published.Failures, failure.String())
		if failure.Picture != nil {
			published.Picture = failure.Picture
		}
	}
	return published
}
