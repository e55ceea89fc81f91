// Package world runs one scenario on virtual time: it builds the server and the
// clients inside a synctest bubble, plays the scripts, and reads the result.
package world

import (
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

// Job is a scenario and what to keep of its run.
type Job struct {
	Name     string
	Scenario *scenario.Scenario
	// KeepStory puts the session-level trace into the result.
	KeepStory bool
	Files     Files
	// Model, if set, stands in for the pattern model. It is called inside the bubble.
	Model func(clock.Clock) model.Model
	// Worker, if set, is a program that stands in for the pattern model. Its
	// processes are those of Fleet, if that is set, and otherwise end with the run.
	Worker *Worker
	Fleet  *Fleet
	// Checked holds Model or Worker to the checks of package check.
	Checked bool
	// Quick marks a small, generated run. Checks are then as in check.Bench, and
	// the pattern model's frames are left out of FramesSHA256.
	Quick bool
	// OnFrame, if set, sees each frame that a client shows. An error fails the run.
	OnFrame func(Frame) error
	// Alive, if set, is called often while the model is at work and virtual time is not passing.
	Alive func()
	// AtRest, if set, is called often, with the virtual time, while no other goroutine runs.
	AtRest func(now time.Duration)
}

// Files are the paths to write, where not empty.
type Files struct {
	Trace, HTML, Video string
	// Profile overrides the scenario's own.
	Profile string
	// Viewer names the client whose screen is the video. By default it is the first to show a frame.
	Viewer string
}

// SetupError means that a run could not begin: its settings do not suit the
// model, or an output cannot be opened.
type SetupError struct{ Reason string }

func (e *SetupError) Error() string { return e.Reason }

// Run runs a job in this process. The trace repeats exactly in core fidelity; in
// full it needs the settings of a pool's child. An error is a SetupError.
func Run(job Job) (*outcome.Result, error) {
	began, hitsBefore := time.Now(), markHits()
	s := job.Scenario
	w := &world{Job: job, result: &outcome.Result{Name: job.Name, Seed: s.Seed, Fidelity: string(s.Fidelity), Virtual: s.Duration}}
	if w.Worker != nil && w.Fleet == nil {
		w.Fleet = &Fleet{}
		defer w.Fleet.Close()
	}
	err := w.prepareModel()
	if err != nil {
		return nil, &SetupError{err.Error()}
	}
	if inBubble(func() { err = w.run() }) && err == nil {
		w.fail(audit.NoLeak, "goroutines were left after the server had stopped:\n"+describeGoroutines(goroutinesIn(w.bubble)))
	}
	w.result.Marks = markHits()
	for name, hits := range hitsBefore {
		w.result.Marks[name] -= hits
	}
	if err = w.judgeModel(err); err != nil {
		return nil, err
	}
	w.result.Wall = time.Since(began)
	return w.result, nil
}

func markHits() map[string]int64 {
	hits := map[string]int64{}
	for _, m := range mark.All() {
		hits[m.Name()] += m.Hits()
	}
	return hits
}
