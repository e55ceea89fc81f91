// Package scenario is the file format that the simulator runs and the recorder
// writes: a server, a model, clients with scripts, and what must hold.
package scenario

import (
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario/ratetrace"
)

// Version is the version of the format.
const Version = 1

// RecordingVersion is the value of "recording" in what the recorder writes. A
// recording with no such key is of version 1, which has no seed or step_input lines.
const RecordingVersion = 2

// Scenario is one file. Start from Default, Load or Parse.
type Scenario struct {
	Version int `yaml:"version"`
	// Recording is RecordingVersion in a recording, and otherwise 0.
	Recording int `yaml:"recording"`
	// Extends is the file that this one changes. Parse merges the two, and leaves it empty.
	Extends     string `yaml:"extends"`
	Description string `yaml:"description"`
	Seed        uint64 `yaml:"seed"`
	// Duration is the virtual time at which the metrics are read.
	Duration time.Duration `yaml:"duration"`
	// Linger stands in for Duration in a file that is still growing: the run
	// ends that long after the last line. Parse turns it into Duration.
	Linger   time.Duration `yaml:"linger"`
	Fidelity Fidelity      `yaml:"fidelity"`
	Server   Server        `yaml:"server"`
	Model    Model         `yaml:"model"`
	// Clients are as written. Run Everyone.
	Clients []Client `yaml:"clients" most:"1000"`
	Checks  Checks   `yaml:"checks"`
	// Expect is as written. Check Expectations.
	Expect []Expectation `yaml:"expect"`

	sources sources
	// bases are the paths of the files that it extends, and traces are by path.
	bases  []string
	traces map[string]*ratetrace.Trace
}

// Gives reports whether the file has a value at a path, such as "fidelity".
func (s *Scenario) Gives(path string) bool { return s.sources.Has(path) }

// Default returns a scenario with no duration, clients or expectations.
func Default() *Scenario {
	return &Scenario{
		Version:  Version,
		Seed:     1,
		Fidelity: Full,
		Server:   Server{Config: session.DefaultConfig(), Workers: 1},
		Model:    Model{pattern.DefaultOptions()},
	}
}

// Fidelity says how much of the stack is real.
type Fidelity string

// The fidelities.
const (
	// Full runs the HTTP handler, WebRTC and the codec.
	Full Fidelity = "full"
	// Core runs the sessions over a reliable link in memory.
	Core Fidelity = "core"
)

// Choices lists the fidelities.
func (Fidelity) Choices() []string { return []string{string(Full), string(Core)} }

// UnmarshalText reads a fidelity in any letter case.
func (f *Fidelity) UnmarshalText(text []byte) error {
	name, err := strictyaml.Choose("fidelity", string(text), f.Choices())
	*f = Fidelity(name)
	return err
}

// Server is the server's settings, and what happens to it.
type Server struct {
	session.Config `yaml:",inline"`
	// Workers is how many replicas of the model serve the sessions.
	Workers int `yaml:"workers"`
	// Profile is the path of a latency profile to write.
	Profile string `yaml:"profile"`
	// TimerLateness is how late each of the server's timers fires.
	TimerLateness time.Duration `yaml:"timer_lateness"`
	// EncodeTime is how long the encoder takes for a frame, in full fidelity.
	EncodeTime time.Duration  `yaml:"encode_time"`
	Network    Network        `yaml:"network"`
	Script     []ServerAction `yaml:"script"`
}

// The server's verbs.
const (
	// Shutdown drains the server, as SIGTERM does.
	Shutdown = "shutdown"
	// Crash kills a worker, whose restart then takes Down.
	Crash = "crash"
	// ReloadModel starts every worker again, as serve --reload does when the source changes.
	ReloadModel = "reload"
	// Doctor runs the network checks of worldtick doctor, on a machine of its own.
	Doctor = "doctor"
)

// ServerAction is a line of the server's script.
type ServerAction struct {
	At   time.Duration `yaml:"at,required"`
	Do   string        `yaml:"do,required" choices:"shutdown,crash,reload,doctor"`
	Down time.Duration `yaml:"down"`
	// Worker counts from 0.
	Worker int `yaml:"worker"`
	// Network is what Doctor checks, if not the server's.
	Network *Network `yaml:"network"`
}

// Checks tunes the checks of a user's own model.
type Checks struct {
	// Skip names the checks that do not run.
	Skip []string `yaml:"skip"`
	// Tolerance is how many levels a pixel of a replayed frame may differ by.
	Tolerance *int `yaml:"tolerance"`
	// Floors holds each client to the quality that its link allows.
	Floors bool `yaml:"floors"`
}

// Model is the pattern model's options.
type Model struct {
	pattern.Options `yaml:",inline"`
}
