package fuzz

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

var _, _, _ = mark.New("test: reached"), mark.New("test: never reached"), mark.New("rtc: test")

// pretend stands in for the simulator, with the failures that a function gives.
func pretend(judge func(*scenario.Scenario, *outcome.Result)) Options {
	var mu sync.Mutex
	return Options{Seed: 1, Runs: 100, Workers: 2, Run: func(_ context.Context, s *scenario.Scenario) (*outcome.Result, error) {
		mu.Lock()
		defer mu.Unlock()
		result := &outcome.Result{Marks: map[string]int64{"test: reached": 1, "test: never reached": 0}}
		judge(s, result)
		return result, nil
	}}
}

func mustRun(t *testing.T, options Options) *Report {
	t.Helper()
	report, err := Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func does(s *scenario.Scenario, verb scenario.Verb) bool {
	return slices.ContainsFunc(s.Clients, func(client scenario.Client) bool {
		return slices.ContainsFunc(client.Script, func(action scenario.Action) bool { return action.Do == verb })
	})
}

func TestGeneratedScenariosAreValidAndUseEveryVerb(t *testing.T) {
	unused := slices.DeleteFunc(scenario.Connect.Choices(), func(verb string) bool { return strings.HasPrefix(verb, "step_") })
	options := pretend(func(s *scenario.Scenario, _ *outcome.Result) {
		if again, err := scenario.Parse("generated", s.Marshal()); err != nil || string(again.Marshal()) != string(s.Marshal()) {
			t.Errorf("%v in\n%s", err, s.Marshal())
		}
		unused = slices.DeleteFunc(unused, func(verb string) bool { return does(s, scenario.Verb(verb)) })
	})
	options.Runs = 300
	report := mustRun(t, options)
	if report.Passed != 300 || len(unused) > 0 {
		t.Errorf("%v, and never %v", report.Tally, unused)
	}
	if !slices.Contains(report.Unreached, "test: never reached") || slices.Contains(report.Unreached, "test: reached") {
		t.Errorf("unreached: %q", report.Unreached)
	}
}

func TestTheTransportsMarksCountOnlyWhereItRuns(t *testing.T) {
	for fidelity, want := range map[scenario.Fidelity]bool{scenario.Core: false, scenario.Full: true, "": true} {
		options := pretend(func(*scenario.Scenario, *outcome.Result) {})
		options.Runs, options.Fidelity = 1, fidelity
		if unreached := mustRun(t, options).Unreached; slices.Contains(unreached, "rtc: test") != want {
			t.Errorf("in fidelity %q, unreached: %q", fidelity, unreached)
		}
	}
}

func TestShardsShareOutTheSameRuns(t *testing.T) {
	collect := func(shards int) (texts []string) {
		for shard := range shards {
			options := pretend(func(s *scenario.Scenario, _ *outcome.Result) { texts = append(texts, string(s.Marshal())) })
			options.Runs, options.Shard, options.Shards, options.NoReruns = 20, shard+1, shards, true
			mustRun(t, options)
		}
		slices.Sort(texts)
		return texts
	}
	if whole := collect(1); len(slices.Compact(slices.Clone(whole))) != 20 || !slices.Equal(whole, collect(3)) {
		t.Error("three shards did not make the twenty different scenarios that one makes")
	}
}

func TestAFailureIsShrunkToWhatCausesIt(t *testing.T) {
	report := mustRun(t, pretend(func(s *scenario.Scenario, result *outcome.Result) {
		if does(s, scenario.Reset) && s.Server.InputPolicy == "eager" {
			result.Failures = []outcome.Failure{{Rule: "some-rule", Message: "with seed " + strconv.FormatUint(s.Seed, 10)}}
		}
	}))
	if report.Failed < 2 || len(report.Finds) != 1 {
		t.Fatalf("%v, with %d finds", report.Tally, len(report.Finds))
	}
	path, err := report.Finds[0].Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	saved, err := scenario.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	saved.Seed, saved.Description, saved.Clients[0].Name = 1, "", "p"
	const want = `version: 1
duration: 1s
fidelity: core
server: {input_policy: eager}
model: {size: 8x8}
clients:
  p:
    script:
      - {at: 0s, do: reset}
`
	if got := string(saved.Marshal()); got != want {
		t.Errorf("shrunk to\n%s", got)
	}
}

func TestCrashesAreToldApartByTheirCause(t *testing.T) {
	report := mustRun(t, pretend(func(s *scenario.Scenario, result *outcome.Result) {
		cause := "panic: nil map"
		if s.Server.InputPolicy == "eager" {
			cause = "panic: closed channel"
		}
		if s.Duration > time.Second {
			result.Failures = []outcome.Failure{{Rule: outcome.Crash, Message: "crashed:\n" + cause + "\ngoroutine 1"}}
		}
	}))
	var got []string
	for _, find := range report.Finds {
		got = append(got, fmt.Sprint(find.Scenario.Description, find.Scenario.Expect))
	}
	if slices.Sort(got); !slices.Equal(got, []string{"crashed: panic: closed channel[]", "crashed: panic: nil map[]"}) {
		t.Errorf("got %q", got)
	}
}

func TestARunThatDoesNotRepeatFails(t *testing.T) {
	runs := 0
	options := pretend(func(_ *scenario.Scenario, result *outcome.Result) {
		runs++
		result.TraceSHA256 = strconv.Itoa(runs)
	})
	options.FailFast = true
	if report := mustRun(t, options); len(report.Finds) != 1 || !report.Finds[0].NeedsReruns() || report.Passed > 50 {
		t.Errorf("%v, with %d finds", report.Tally, len(report.Finds))
	}
}

func TestASecondRunsOwnFailureIsTheOneReported(t *testing.T) {
	seen := map[*scenario.Scenario]bool{}
	report := mustRun(t, pretend(func(s *scenario.Scenario, result *outcome.Result) {
		if seen[s] {
			result.TraceSHA256, result.Failures = "other", []outcome.Failure{{Rule: outcome.Hang}}
		}
		seen[s] = true
	}))
	if len(report.Finds) != 1 || report.Finds[0].Result.Failures[0].Rule != outcome.Hang {
		t.Errorf("%v, with finds %v", report.Tally, report.Finds)
	}
}

func TestAnErrorEndsTheCampaign(t *testing.T) {
	broken := errors.New("no child process")
	_, err := Run(t.Context(), Options{Run: func(context.Context, *scenario.Scenario) (*outcome.Result, error) { return nil, broken }})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
