// Package sweep runs a scenario at every combination of some keys' values, and
// shows chosen metrics as a table, as CSV and as a plot.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

var usualMetrics = []string{"latency.p50", "latency.p90", "first_frame", "freezes", "frozen", "longest_freeze"}

// Column is a metric of one client, or of the server.
type Column struct {
	Subject string
	scenario.Metric
}

// FullName is the name that an expectation would use.
func (c Column) FullName() string { return c.Subject + "." + c.Name }

// Columns looks up metrics by their full names. With none it gives the first
// client's latency and freezes.
func Columns(s *scenario.Scenario, names []string) ([]Column, error) {
	var subjects []string
	for _, client := range s.Everyone() {
		subjects = append(subjects, client.Name)
	}
	if len(names) == 0 {
		if len(subjects) == 0 {
			return nil, errors.New("the scenario has no client to measure")
		}
		for _, metric := range usualMetrics {
			names = append(names, subjects[0]+"."+metric)
		}
	}
	columns := make([]Column, len(names))
	for i, name := range names {
		subject, metric, _ := strings.Cut(name, ".")
		var err error
		if columns[i].Subject, err = strictyaml.Choose("client", subject, append(subjects, scenario.ServerName)); err == nil {
			columns[i].Metric, err = scenario.FindMetric(columns[i].Subject, metric)
		}
		if err != nil {
			return nil, fmt.Errorf("metric %.64q: %w", name, err)
		}
	}
	return columns, nil
}

// Sweep is what to run and what to read from it.
type Sweep struct {
	Axes    []Axis
	Points  []Point
	Columns []Column
	// Seeds is how many runs each point averages, from its scenario's seed up.
	Seeds int
}

// Table is a finished sweep.
type Table struct {
	*Sweep
	// Results are by point, and then by seed.
	Results [][]*outcome.Result
}

// Run calls run for each point and seed, on up to workers goroutines.
func (s *Sweep) Run(ctx context.Context, workers int, run func(context.Context, *scenario.Scenario) (*outcome.Result, error)) (*Table, error) {
	table := &Table{s, make([][]*outcome.Result, len(s.Points))}
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for row, point := range s.Points {
		table.Results[row] = make([]*outcome.Result, s.Seeds)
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

// value is a metric's mean over the seeds, or NaN if any run had none.
func (t *Table) value(row int, column Column) float64 {
	sum := 0.0
	for _, result := range t.Results[row] {
		value, measured := result.Metrics[column.FullName()]
		if !measured {
			return math.NaN()
		}
		sum += value
	}
	return sum / float64(t.Seeds)
}

// largest is a column's highest value, or 0.
func (t *Table) largest(column Column) (most float64) {
	for row := range t.Points {
		if value := t.value(row, column); value > most {
			most = value
		}
	}
	return most
}

func breaksRule(f outcome.Failure) bool { return f.Rule != outcome.Expect }

// verdict is "ok", "unmet" for a missed expectation, or "BROKEN" for anything worse.
func (t *Table) verdict(row int) string {
	verdict := "ok"
	for _, result := range t.Results[row] {
		if slices.ContainsFunc(result.Failures, breaksRule) {
			return "BROKEN"
		}
		if !result.Passed() {
			verdict = "unmet"
		}
	}
	return verdict
}

// Broken describes each run that broke an invariant or crashed. A missed
// expectation is not among them: finding where that happens is what a sweep is for.
func (t *Table) Broken() (lines []string) {
	for row, results := range t.Results {
		for _, result := range results {
			if i := slices.IndexFunc(result.Failures, breaksRule); i >= 0 {
				lines = append(lines, fmt.Sprintf("%s, seed %d: %v", strings.Join(t.Points[row].Values, " "), result.Seed, result.Failures[i]))
			}
		}
	}
	return lines
}
