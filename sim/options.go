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

// Timeline has Run or Test write a web page on which each key can be followed to its frame.
func Timeline(path string) Option { return func(s *settings) { s.files.HTML = path } }

// Video has Run or Test write what the first viewer saw, as MP4.
func Video(path string) Option { return func(s *settings) { s.files.Video = path } }
