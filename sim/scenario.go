package sim

import (
	"fmt"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/scenario"
)

// Scenario is the common part of a scenario file, as Go values. Zero fields take the file's defaults.
type Scenario struct {
	Seed        uint64
	Duration    time.Duration
	MaxSessions int
	InputPolicy input.Policy
	Clients     []Client
	Crashes     []Crash
	// Expect has lines such as "player.freezes == 0".
	Expect []string
}

// Client is a player.
type Client struct {
	Name string
	// Delay is its link's, one way.
	Delay  time.Duration
	Script []Action
}

// Crash loses the model At a time. It can be loaded again after Down.
type Crash struct{ At, Down time.Duration }

// Verb is what a client does.
type Verb string

// The verbs.
const (
	// Connect and Reload take Inputs.
	Connect    Verb = "connect"
	Reload     Verb = "reload"
	Reset      Verb = "reset"
	Disconnect Verb = "disconnect"
	// Vanish goes silent with no goodbye.
	Vanish Verb = "vanish"
	// Input sends Event. A key that goes down comes up after Hold, if that is set.
	Input Verb = "input"
)

// Action is a line of a client's script.
type Action struct {
	At time.Duration
	Do Verb
	// Inputs are start inputs, as text.
	Inputs map[string]string
	// Event is any input. Its own At and Seq are not used.
	Event input.Event
	Hold  time.Duration
}

// Tap returns the action that holds a key for a time.
func Tap(at time.Duration, key string, hold time.Duration) Action {
	return Action{At: at, Do: Input, Event: input.Event{Kind: input.KeyDown, Key: key}, Hold: hold}
}

// Run is the package's Run for this scenario.
func (s Scenario) Run(newModel NewModel, options ...Option) (*Result, error) {
	return Run(s.String(), newModel, options...)
}

// GoString is how rapid shows a scenario that failed: as the text of a file.
func (s Scenario) GoString() string { return "\n" + s.String() }

// String returns the text of a scenario file, which Test and worldtick-sim can run.
func (s Scenario) String() string {
	file := scenario.Default()
	file.Duration = s.Duration
	if s.Seed != 0 {
		file.Seed = s.Seed
	}
	if s.MaxSessions != 0 {
		file.Server.MaxSessions = s.MaxSessions
	}
	if s.InputPolicy != "" {
		file.Server.InputPolicy = s.InputPolicy
	}
	for _, crash := range s.Crashes {
		file.Server.Script = append(file.Server.Script, scenario.ServerAction{At: crash.At, Do: scenario.Crash, Down: crash.Down})
	}
	for _, client := range s.Clients {
		written := scenario.NewClient(client.Name)
		if client.Delay != 0 {
			written.Link.Delay = client.Delay
		}
		for _, action := range client.Script {
			written.Script = append(written.Script, action.line())
		}
		file.Clients = append(file.Clients, written)
	}
	text := string(file.Marshal())
	for i, expectation := range s.Expect {
		if i == 0 {
			text += "expect:\n"
		}
		text += fmt.Sprintf("  - %q\n", expectation)
	}
	return text
}

func (a *Action) line() scenario.Action {
	line := scenario.Action{Do: scenario.Verb(a.Do), Inputs: a.Inputs}
	if a.Do == Input {
		line = scenario.ActionOf(a.Event)
	}
	if line.At = a.At; line.Do == scenario.KeyDown && a.Hold != 0 {
		line.Do, line.Hold = scenario.Tap, &a.Hold
	}
	return line
}
