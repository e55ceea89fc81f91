package sim

import (
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/world"
)

// Option changes how Run, Test or Fuzz runs.
type Option func(*settings)

type settings struct {
	fidelity scenario.Fidelity
	seed     *uint64
	runs     int
	files    world.Files
	checked  bool
	checks   scenario.Checks
	onFrame  func(Frame) error
}

// job returns a job with what cannot be sent to another process.
func (s *settings) job(newModel NewModel) world.Job {
	job := world.Job{Model: newModel, Checked: s.checked}
	if s.onFrame != nil {
		job.OnFrame = func(frame world.Frame) error { return s.onFrame(Frame(frame)) }
	}
	return job
}

func settingsOf(options []Option) settings {
	with := settings{fidelity: scenario.Core, runs: 100}
	for _, option := range options {
		option(&with)
	}
	return with
}

// Full adds the HTTP handler, WebRTC and the H.264 codec. That takes a child
// process, which runs the calling test again as far as this call.
func Full() Option { return func(s *settings) { s.fidelity = scenario.Full } }

// Seed replaces the scenario's seed. For Fuzz it picks the scenarios, and is 1 by default.
func Seed(seed uint64) Option { return func(s *settings) { s.seed = &seed } }

// Runs is how many scenarios Fuzz generates: 100 by default.
func Runs(count int) Option { return func(s *settings) { s.runs = count } }

// Checks also looks for faults in the model itself, less the checks named in
// skip and in its Info.Unchecked. docs/guides/testing.md describes them: "errors",
// "finite", "range", "replay", "blank" and "controls". They make further models
// with the NewModel, so one that counts its calls will see more.
func Checks(skip ...string) Option {
	return func(s *settings) { s.checked, s.checks.Skip = true, append(s.checks.Skip, skip...) }
}

// Tolerance is how many levels of 255 a pixel may be off by in the check "replay": 1 by default.
func Tolerance(levels int) Option { return func(s *settings) { s.checks.Tolerance = &levels } }

// OnFrame calls a function with each frame that a client shows, one at a time.
// An error fails the run, and Fuzz shrinks the scenario. With Full the calls are
// in the child process, so only the error comes back.
func OnFrame(property func(Frame) error) Option { return func(s *settings) { s.onFrame = property } }

// Timeline has Run or Test write a web page on which each key can be followed to its frame.
func Timeline(path string) Option { return func(s *settings) { s.files.HTML = path } }

// Video has Run or Test write what the first viewer saw, as MP4.
func Video(path string) Option { return func(s *settings) { s.files.Video = path } }
