// Package check finds faults in a model with no help from its author. A model's
// frames should be a function of its seed, start inputs and steps, so the model
// is its own oracle: a Recorder notes what it did in a run, and a Bench has it do
// so again, alone, and with an input more or less.
package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

// The checks, by the names that failures carry and that switch them off.
const (
	// Errors is that no call fails, other than a step that may be retried.
	Errors = "errors"
	// Finite is that no frame has NaN or infinity, and Range that none leaves the declared range.
	Finite = "finite"
	Range  = "range"
	// Replay is that each rollout gives the same frames when it is replayed alone.
	Replay = "replay"
	// Blank is that some frame is not black.
	Blank = "blank"
	// Controls is that each input changes the picture. "controls:q" names the part for one input.
	Controls = "controls"
	// Memory is that the worker's memory does not grow with rollouts.
	Memory = "memory"
)

// Names lists the checks.
func Names() []string { return []string{Errors, Finite, Range, Replay, Blank, Controls, Memory} }

// DefaultTolerance allows for a value that rounds the other way, as it may in a batch.
const DefaultTolerance = 1

// all switches every check off.
const all = "all"

// Options tune the checks.
type Options struct {
	// Skip names checks to leave out, besides those in the model's Info.Unchecked.
	Skip []string
	// Tolerance is how many levels of 255 a replayed pixel may be off by.
	Tolerance int
}

// Validate reports a name that is no check's, or a tolerance that is no level.
func (o *Options) Validate() error {
	if o.Tolerance < 0 || o.Tolerance > 255 {
		return fmt.Errorf("the tolerance is %d; give a number of levels from 0 to 255", o.Tolerance)
	}
	for _, name := range o.Skip {
		if !strings.HasPrefix(strings.ToLower(name), Controls+":") {
			if _, err := strictyaml.Choose("check", name, append(Names(), all)); err != nil {
				return err
			}
		}
	}
	return nil
}

// For adds the checks that a model says do not apply to it.
func (o Options) For(info *model.Info) (Options, error) {
	own := Options{Skip: slices.Sorted(maps.Keys(info.Unchecked))}
	if err := own.Validate(); err != nil {
		return o, fmt.Errorf("model %q, unchecked: %w", info.Name, err)
	}
	o.Skip = slices.Concat(o.Skip, own.Skip)
	return o, nil
}

func (o *Options) on(check string) bool {
	return !slices.ContainsFunc(o.Skip, func(name string) bool {
		name = strings.TrimSpace(name)
		return strings.EqualFold(name, check) || strings.EqualFold(name, all)
	})
}

// Needless lists the checks that take time and have no part in a failure.
func Needless(failure outcome.Failure) []string {
	if strings.HasPrefix(failure.Message, AfterRun) {
		return nil
	}
	return slices.DeleteFunc([]string{Replay, Blank, Controls, Memory}, func(name string) bool { return name == failure.Rule })
}

func failed(check string, at time.Duration, format string, args ...any) *outcome.Failure {
	return &outcome.Failure{Rule: check, Check: true, At: at, Message: fmt.Sprintf(format, args...)}
}
