package fuzz

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/check"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

const (
	maxShrinkRuns = 600
	maxShrinkTime = time.Minute
)

// Find is a failure, as a short scenario that repeats it.
type Find struct {
	// Seed is the campaign's, and Run counts its runs from 0.
	Seed uint64
	Run  int
	// After is how long the campaign had run when it met the failure.
	After    time.Duration
	Scenario *scenario.Scenario
	Result   *outcome.Result
	// Unrepeated means that the scenario passed on a fresh worker, so earlier runs had a part in the failure.
	Unrepeated bool
}

// Save writes the scenario into a folder, which it makes if need be, and returns the file's path.
func (f *Find) Save(folder string) (string, error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s-%s-%d-%d.yaml", mainFailure(f.Result).Rule, f.Scenario.Fidelity, f.Seed, f.Run)
	path := filepath.Join(folder, name)
	return path, os.WriteFile(path, f.Scenario.Marshal(), 0o644)
}

// NeedsReruns reports whether the failure is that runs differ, which a single run cannot show.
func (f *Find) NeedsReruns() bool { return mainFailure(f.Result).Rule == outcome.Rerun }

// investigate shrinks a find, within a budget.
func (c *campaign) investigate(ctx context.Context, p plan, find *Find) *Find {
	if c.NoShrink {
		return find
	}
	if mainFailure(find.Result).Check {
		return c.investigateModel(ctx, find)
	}
	symptom, twice := symptomOf(find.Scenario, find.Result), find.NeedsReruns()
	keepIfSame := func(ctx context.Context, s *scenario.Scenario) bool {
		result, err := c.judge(ctx, s, twice)
		if err != nil || symptomOf(s, result) != symptom {
			return false
		}
		find.Scenario, find.Result = s, result
		return true
	}
	budget, cancel := context.WithTimeout(ctx, maxShrinkTime)
	defer cancel()
	runs := 0
	shrink(p, func(s *scenario.Scenario) bool {
		runs++
		return runs <= maxShrinkRuns && budget.Err() == nil && keepIfSame(budget, s)
	})

	// Keep what tells of the failure, and nothing that comes after it.
	failure := mainFailure(find.Result)
	bare := *find.Scenario
	bare.Description, bare.Expect = headline(failure), nil
	if failure.Rule == outcome.Expect {
		bare.Expect = unmet(find.Scenario, find.Result)
	}
	cut := bare
	cut.Duration = min(bare.Duration, wholeSeconds(failure.At+time.Second))
	if failure.Rule != outcome.Expect {
		cut.Clients = slices.DeleteFunc(slices.Clone(cut.Clients), func(client scenario.Client) bool {
			return !slices.ContainsFunc(client.Script, func(action scenario.Action) bool { return action.At < cut.Duration })
		})
	}
	if cut.Validate() != nil {
		cut = bare
	}
	if !keepIfSame(ctx, &cut) && !keepIfSame(ctx, &bare) {
		find.Scenario.Description = bare.Description
	}
	return find
}

// mainFailure prefers an invariant, since a missed expectation tends to follow from it.
func mainFailure(result *outcome.Result) outcome.Failure {
	first := slices.IndexFunc(result.Failures, func(f outcome.Failure) bool { return f.Rule != outcome.Expect })
	return result.Failures[max(first, 0)]
}

// unmet returns the first expectation that failed, if any, as a list.
func unmet(s *scenario.Scenario, result *outcome.Result) []scenario.Expectation {
	for _, e := range s.Expect {
		if value, measured := result.Metrics[e.Name()]; !measured || !e.Holds(value) {
			return []scenario.Expectation{e}
		}
	}
	return nil
}

// particulars are the words with a digit, and the quotations, that differ between cases of one fault.
var particulars = regexp.MustCompile(`"[^"]*"|\S*\d\S*|\b\w\b`)

// symptomOf tells kinds of failure apart. It is empty for a run that passed.
func symptomOf(s *scenario.Scenario, result *outcome.Result) string {
	if result.Passed() {
		return ""
	}
	failure := mainFailure(result)
	if failure.Check {
		// A scenario that shows the fault by itself says more than one whose checks come upon it.
		return fmt.Sprint(failure.Rule, strings.HasPrefix(failure.Message, check.AfterRun))
	}
	if missed := unmet(s, result); failure.Rule == outcome.Expect && len(missed) > 0 {
		return missed[0].Metric.Name + missed[0].Op
	}
	return failure.Rule + particulars.ReplaceAllString(headline(failure), "")
}

// headline is a failure in one line. That of a crash is the first that the child printed, which names the cause.
func headline(failure outcome.Failure) string {
	line, rest, _ := strings.Cut(failure.String(), "\n")
	if failure.Rule == outcome.Crash {
		cause, _, _ := strings.Cut(rest, "\n")
		return line + " " + cause
	}
	return line
}
