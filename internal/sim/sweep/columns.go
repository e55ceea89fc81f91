package sweep

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

var usualMetrics = strings.Fields("latency.p50 latency.p90 first_frame freezes frozen longest_freeze fps presses_unseen blank_time wait")

// Column is a metric of a client, a crowd or the server. With no Subject it is the worst of all clients'.
type Column struct {
	Subject string
	scenario.Metric
}

// FullName is the name that an expectation would use.
func (c Column) FullName() string { return strings.TrimPrefix(c.Subject+"."+c.Name, ".") }

// Columns looks metrics up by name. With no names it gives the usual ones, and those of the limits.
func Columns(s *scenario.Scenario, names []string, limits []scenario.Expectation) (columns []Column, err error) {
	if len(names) == 0 {
		if len(s.Clients) == 0 {
			return nil, errors.New("the scenario has no client to measure")
		}
		names = slices.Clone(usualMetrics)
		for _, limit := range limits {
			names = append(names, limit.Name())
		}
	}
	subjects := []string{scenario.ServerName}
	for _, client := range slices.Concat(s.Clients, s.Everyone()) {
		subjects = append(subjects, client.Name)
	}
	for _, name := range names {
		var column Column
		if column.Subject, column.Metric, err = scenario.SplitMetric(name); err == nil && column.Subject != "" {
			column.Subject, err = strictyaml.Choose("client", column.Subject, slices.Compact(subjects))
		} else if len(s.Clients) == 1 {
			column.Subject = s.Clients[0].Name
		}
		if err != nil {
			return nil, fmt.Errorf("metric %.64q: %w", name, err)
		}
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns, nil
}

// in returns the column's value in one run, or NaN.
func (c Column) in(result *outcome.Result) float64 {
	worst, measured := result.Metrics[c.FullName()]
	for name, value := range result.Metrics {
		subject, own, _ := strings.Cut(name, ".")
		if c.Subject == "" && own == c.Name && subject != scenario.ServerName && (!measured || c.Worse(value, worst)) {
			worst, measured = value, true
		}
	}
	if !measured {
		return math.NaN()
	}
	return worst
}

// covers reports whether a subject's metric goes into the column.
func (c Column) covers(subject, metric string) bool {
	return metric == c.Name && (c.Subject == "" || subject == c.Subject || strings.HasPrefix(subject, c.Subject+"-"))
}

// Runs are one scenario's results, one for each seed.
type Runs []*outcome.Result

// Spread is a metric over several seeds. All is NaN if any run had no value.
type Spread struct{ Mean, Low, High float64 }

// Spread reads a column from each run.
func (r Runs) Spread(column Column) Spread {
	spread := Spread{Low: math.Inf(1), High: math.Inf(-1)}
	for _, result := range r {
		value := column.in(result)
		spread = Spread{spread.Mean + value, min(spread.Low, value), max(spread.High, value)}
	}
	spread.Mean /= float64(len(r))
	return spread
}

// Range writes the lowest and the highest, or nothing if they read the same.
func (s Spread) Range(unit scenario.Unit) string {
	if low, high := unit.Brief(s.Low), unit.Brief(s.High); low != high {
		if strings.HasSuffix(high, "ms") {
			low = strings.TrimSuffix(low, "ms")
		}
		return "(" + low + ".." + high + ")"
	}
	return ""
}

// The verdicts, from the best to the worst.
const (
	OK = "ok"
	// Starved means that a client mostly had no video.
	Starved = "starved"
	Unmet   = "unmet"
	// Broken means that an invariant broke, or the run crashed.
	Broken = "BROKEN"
)

func breaksRule(f outcome.Failure) bool { return f.Rule != outcome.Expect }

// Verdict is that of the worst run, and reasons are what went wrong in the first such run.
func (r Runs) Verdict() (verdict string, reasons []string, seed uint64) {
	for _, verdict := range []string{Broken, Unmet, Starved} {
		for _, result := range r {
			for _, failure := range result.Failures {
				if verdict == Unmet || verdict == Broken && breaksRule(failure) {
					reasons = append(reasons, failure.String())
				}
			}
			if verdict == Starved && result.Starved {
				reasons = result.Warnings[len(result.Warnings)-1:]
			}
			if len(reasons) > 0 {
				return verdict, reasons, result.Seed
			}
		}
	}
	return OK, nil, 0
}

// Missed returns the metrics of the expectations that failed in any run.
func (r Runs) Missed() []string { return r.missed(nil) }

// missed keeps to those in one column, unless that is nil.
func (r Runs) missed(only *Column) (metrics []string) {
	for _, result := range r {
		for _, f := range result.Failures {
			if f.Metric != "" && (only == nil || only.covers(f.Subject, f.Metric)) && !slices.Contains(metrics, f.Metric) {
				metrics = append(metrics, f.Metric)
			}
		}
	}
	return metrics
}
