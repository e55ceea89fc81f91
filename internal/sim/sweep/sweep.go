// Package sweep runs a scenario at every combination of some keys' values, and
// shows chosen metrics as a table, as CSV and as a plot.
package sweep

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

// Sweep is what to run and what to read from it.
type Sweep struct {
	Axes    []Axis
	Points  []Point
	Columns []Column
	// Seeds is how many runs each point has, from its scenario's seed up.
	Seeds int
}

// Table is a finished sweep.
type Table struct {
	*Sweep
	// Results are by point.
	Results []Runs
}

// Runner runs one scenario.
type Runner func(context.Context, *scenario.Scenario) (*outcome.Result, error)

// Run calls run for each point and seed, on up to workers goroutines.
func (s *Sweep) Run(ctx context.Context, workers int, run Runner) (*Table, error) {
	table := &Table{s, make([]Runs, len(s.Points))}
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for row, point := range s.Points {
		table.Results[row] = make(Runs, s.Seeds)
		for i := 0; i < s.Seeds && working.Err() == nil; i++ {
			seeded := *point.Scenario
			seeded.Seed += uint64(i)
			group.Go(func() (err error) {
				table.Results[row][i], err = run(working, &seeded)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return table, ctx.Err()
}

// Faults describes each point that broke an invariant or crashed. Finding where
// an expectation fails is what a sweep is for, so only strict counts that too.
func (t *Table) Faults(strict bool) (lines []string) {
	for row, runs := range t.Results {
		if verdict, reasons, seed := runs.Verdict(); verdict == Broken || strict && verdict != OK {
			where := slices.Concat(t.settings(row, 0), []string{fmt.Sprint("seed ", seed)})
			lines = append(lines, strings.Join(where, ", ")+": "+strings.Join(reasons, "; "))
		}
	}
	return lines
}

// settings returns a point's "KEY=VALUE" for the axes from one on.
func (t *Table) settings(row, from int) (settings []string) {
	for i := from; i < len(t.Axes); i++ {
		settings = append(settings, printable(t.Axes[i].Key+"="+t.Points[row].Values[i]))
	}
	return settings
}

// Warnings name the settings that had no effect.
func (t *Table) Warnings() (warnings []string) {
	for _, point := range t.Points {
		warnings = append(warnings, point.Scenario.Warnings()...)
	}
	stride := 1
	for _, axis := range t.Axes {
		same := len(axis.Values) > 1
		for row := range t.Results {
			first := row - row/stride%len(axis.Values)*stride
			same = same && slices.EqualFunc(t.Results[row], t.Results[first], func(a, b *outcome.Result) bool {
				return a.TraceSHA256 != "" && a.TraceSHA256 == b.TraceSHA256 && a.FramesSHA256 == b.FramesSHA256
			})
		}
		if stride *= len(axis.Values); same {
			warnings = append(warnings, "every value of "+printable(axis.Key)+" gave the same run")
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}
