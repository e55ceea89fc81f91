// Package render plays a model on a file of inputs, with no browser, and writes the video.
package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/config/textfile"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

const version = 1

// verbs are those of a scenario that reach a model.
var verbs = []scenario.Verb{
	scenario.KeyDown, scenario.KeyUp, scenario.Tap, scenario.Event, scenario.Look, scenario.Gamepad, scenario.Reset,
}

// Inputs is a checked file of inputs.
type Inputs struct {
	Version     int    `yaml:"version"`
	Description string `yaml:"description"`
	// Duration may be 0 where the rollout or the camera's trace ends the video.
	Duration time.Duration     `yaml:"duration"`
	Policy   input.Policy      `yaml:"input_policy" choices:"aligned,eager"`
	Start    map[string]string `yaml:"inputs"`
	Camera   trace             `yaml:"camera"`
	Script   []scenario.Action `yaml:"script"`

	path   string
	source *strictyaml.Source
	// skip is the script's time at which the video begins.
	skip time.Duration
}

// Load reads a file of inputs, or one client's part of a scenario or a
// recording. An empty client means the first.
func Load(path, client string) (*Inputs, error) {
	text, err := textfile.Read(path, scenario.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	if isScenario(text) {
		parsed, err := scenario.Parse(path, text)
		if err != nil {
			return nil, err
		}
		return fromScenario(path, parsed, client)
	}
	if client != "" {
		return nil, fmt.Errorf("%s is not a scenario, so it has no clients; leave out --client", path)
	}
	return parse(path, text)
}

func isScenario(text []byte) bool {
	var top map[string]yaml.Node
	_ = yaml.Unmarshal(text, &top) // The reader that follows explains a fault better.
	for key := range top {
		if strings.EqualFold(key, "clients") {
			return true
		}
	}
	return false
}

func parse(path string, text []byte) (*Inputs, error) {
	in := &Inputs{Version: version, Policy: input.Aligned, path: path}
	source, err := strictyaml.Decode(path, text, scenario.MaxFileBytes, in)
	in.source = source
	switch {
	case in.Version != version:
		return nil, in.errorf("version", "this worldtick reads inputs of version %d, not version %d", version, in.Version)
	case err != nil:
		return nil, err
	case !slices.ContainsFunc([]string{"version", "duration", "inputs", "camera", "script"}, source.Has):
		return nil, in.errorf("", `there is nothing in the file; the least is a line such as "duration: 5s"`)
	case source.Has("duration") && (in.Duration <= 0 || in.Duration > scenario.MaxDuration):
		return nil, in.errorf("duration", "%v must be positive and at most %v", in.Duration, scenario.MaxDuration)
	}
	if err := in.checkScript(); err != nil {
		return nil, err
	}
	return in, in.checkTrace()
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

// fromScenario takes what a client does on its first connection.
func fromScenario(path string, whole *scenario.Scenario, name string) (*Inputs, error) {
	clients := whole.Everyone()
	if len(clients) == 0 {
		return nil, fmt.Errorf("%s has no client whose inputs could be rendered", path)
	}
	client := clients[0]
	if name != "" {
		names := make([]string, len(clients))
		for i := range clients {
			names[i] = clients[i].Name
		}
		chosen, err := strictyaml.Choose("client", name, names)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		client = clients[slices.Index(names, chosen)]
	}
	in := &Inputs{Policy: whole.Server.InputPolicy, path: path, skip: -1}
	end := whole.Duration
	for action := range client.Timeline(end) {
		switch {
		case in.skip < 0:
			if action.Do == scenario.Connect {
				// A recording's times count from its connection, and the video from the rollout's start.
				in.skip, in.Start = action.At+whole.Model.StartTime, action.Inputs
			}
		case action.Do == scenario.Disconnect || action.Do == scenario.Vanish:
			end = min(end, action.At)
		case slices.Contains(verbs, action.Do) && action.At < end:
			in.Script = append(in.Script, action)
		}
	}
	if in.Duration = end - in.skip; in.skip < 0 || in.Duration <= 0 {
		return nil, fmt.Errorf("%s: %s is never connected, so there is nothing to render; name another with --client", path, client.Name)
	}
	return in, nil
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
