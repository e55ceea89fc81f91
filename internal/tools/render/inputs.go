// Package render plays a model on a file of inputs, with no browser, and writes the video.
package render

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/config/poses"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/config/textfile"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

const version = 1

// verbs are those of a scenario that reach a model.
var verbs = []scenario.Verb{
	scenario.KeyDown, scenario.KeyUp, scenario.Tap, scenario.Event, scenario.Look, scenario.Gamepad,
	scenario.Wheel, scenario.Point, scenario.Set, scenario.Prompt, scenario.Reset,
}

// Inputs is a checked file of inputs.
type Inputs struct {
	Version     int    `yaml:"version"`
	Description string `yaml:"description"`
	// Duration may be 0 where the rollout or the camera's trace ends the video.
	Duration time.Duration     `yaml:"duration"`
	Policy   input.Policy      `yaml:"input_policy" choices:"aligned,eager,rewind"`
	Seed     uint64            `yaml:"seed"`
	Start    map[string]string `yaml:"inputs"`
	Camera   camera            `yaml:"camera"`
	Script   []scenario.Action `yaml:"script"`

	path   string
	source *strictyaml.Source
	// skip is the script's time at which the video begins.
	skip  time.Duration
	trace poses.Trace
	// recorded, if there are any, stand in for the script.
	recorded []scenario.Recorded
	// warning is for the log, which Load does not have.
	warning string
}

// Load reads a file of inputs, or one client's part of a scenario or a
// recording. An empty client means the first.
func Load(path, client string) (*Inputs, error) {
	text, err := textfile.Read(path, scenario.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	if scenarioKey.Match(text) {
		parsed, err := scenario.Parse(path, text)
		if err == nil {
			return fromScenario(path, parsed, client)
		}
		// The key may have been part of a prompt.
		if _, notInputs := parse(path, text); notInputs != nil {
			return nil, err
		}
	}
	if client != "" {
		return nil, fmt.Errorf("%s is not a scenario, so it has no clients; leave out --client", path)
	}
	return parse(path, text)
}

// scenarioKey tells the two formats apart without parsing megabytes twice.
var scenarioKey = regexp.MustCompile(`(?im)(^|[{,])\s*["']?(clients|extends)["']?\s*:`)

func parse(path string, text []byte) (*Inputs, error) {
	in := &Inputs{Version: version, Policy: input.Aligned, path: path}
	source, err := strictyaml.Decode(path, text, scenario.MaxFileBytes, in)
	in.source = source
	switch {
	case in.Version != version:
		return nil, in.errorf("version", "this worldtick reads inputs of version %d, not version %d", version, in.Version)
	case err != nil:
		return nil, err
	case !slices.ContainsFunc([]string{"version", "duration", "inputs", "seed", "camera", "script"}, source.Has):
		return nil, in.errorf("", `there is nothing in the file; the least is a line such as "duration: 5s"`)
	case source.Has("duration") && (in.Duration <= 0 || in.Duration > scenario.MaxDuration):
		return nil, in.errorf("duration", "%v must be positive and at most %v", in.Duration, scenario.MaxDuration)
	case in.Seed > math.MaxUint32:
		return nil, in.errorf("seed", "%d must be below 2^32", in.Seed)
	}
	if err := in.checkScript(); err != nil {
		return nil, err
	}
	return in, in.readTrace()
}

// checkScript holds the lines to a scenario's rules.
func (in *Inputs) checkScript() error {
	for i, action := range in.Script {
		line := fmt.Sprint("script.", i)
		switch {
		case !slices.Contains(verbs, action.Do):
			return in.errorf(line+".do", "%s needs a network; a file of inputs takes %v", action.Do, verbs)
		case action.Every == 0 && in.source.Has(line+".every"):
			return in.errorf(line+".every", "the time between repeats must be positive")
		case action.Times == 0 && in.source.Has(line+".times"):
			return in.errorf(line+".times", "give at least 1, or remove the line")
		}
	}
	whole := scenario.Default()
	whole.Duration, whole.Clients = in.limit(), []scenario.Client{scenario.NewClient("player", in.Script...)}
	err := whole.Validate()
	if fault, ok := errors.AsType[*strictyaml.Error](err); ok {
		return in.errorf(strings.TrimPrefix(fault.Path, "clients.player."), "%w", fault.Err)
	}
	return err
}

// limit is the longest that the video may be.
func (in *Inputs) limit() time.Duration {
	if in.Duration > 0 {
		return in.Duration
	}
	return scenario.MaxDuration
}

// errorf blames a place in the file. The command exits with status 2.
func (in *Inputs) errorf(place, format string, args ...any) error {
	line := in.source.Line(place)
	if line == 0 {
		place = ""
	}
	return cli.BadInput(&strictyaml.Error{File: in.path, Line: line, Path: place, Err: fmt.Errorf(format, args...)})
}
