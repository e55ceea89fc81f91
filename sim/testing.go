package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/config/textfile"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/fuzz"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/pool"
)

// Test runs a scenario file, and fails the test with a report unless every
// expectation and invariant holds.
func Test(t *testing.T, path string, newModel NewModel, options ...Option) *Result {
	t.Helper()
	with := settingsOf(options)
	runner := newRunner(t, with.job(newModel))
	defer runner.close()
	text, err := textfile.Read(path, scenario.MaxFileBytes)
	if err != nil {
		t.Fatal(err)
	}
	job, err := newJob(path, text, newModel, with)
	if err != nil {
		t.Fatal(err)
	}
	result, err := runner.run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	published := publish(result)
	if !result.Passed() {
		t.Errorf("%s\n%s", result.Summary(), report(t, published))
	}
	return published
}

// Fuzz runs generated scenarios with several players, reloads, floods, bad
// messages and bad links. At the first that breaks an invariant, or in which play
// does not recover, it fails the test with a short scenario for Test to repeat.
func Fuzz(t *testing.T, newModel NewModel, options ...Option) {
	t.Helper()
	with := settingsOf(options)
	runner := newRunner(t, with.job(newModel))
	defer runner.close()
	if pool.Role() != "" {
		return // this is a child, on its way to a later call
	}
	if with.runs < 1 {
		t.Fatalf("sim.Runs(%d): give at least 1", with.runs)
	}
	info, err := describe(t.Context(), newModel)
	if err != nil {
		t.Fatalf("describing the model: %v", err)
	}
	run := func(ctx context.Context, s *scenario.Scenario, rigour fuzz.Rigour) (*outcome.Result, error) {
		job := with.job(newModel)
		job.Name, job.Scenario, job.Quick = "generated", s, rigour.Quick
		return runner.run(ctx, job)
	}
	campaign := fuzz.Options{
		Run: func(ctx context.Context, s *scenario.Scenario) (*outcome.Result, error) {
			return run(ctx, s, fuzz.Rigour{})
		},
		Workers: 1, Info: info, Seed: *cmp.Or(with.seed, new(uint64(1))), Runs: with.runs, Fidelity: with.fidelity,
		NoReruns: true, FailFast: true, Checks: with.checks,
	}
	if with.checked && newModel != nil {
		campaign.Check = run
	}
	found, err := fuzz.Run(t.Context(), campaign)
	if err != nil {
		t.Fatal(err)
	}
	for _, find := range found.Finds {
		t.Errorf("generated run %d failed:\n%s\nSave this scenario, and sim.Test repeats the failure:\n\n%s",
			find.Run, report(t, publish(find.Result)), spellOutFidelity(find.Scenario))
	}
	t.Log(found.Tally)
}

// report saves a result's picture where it outlives the test, and says where.
func report(t *testing.T, result *Result) string {
	if result.Picture == nil {
		return result.Report
	}
	file, err := os.CreateTemp("", "worldtick-replay-*.png")
	if err == nil {
		_, err = file.Write(result.Picture)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		t.Log("the picture was not saved:", err)
		return result.Report
	}
	return fmt.Sprintf("%s    Both frames and their difference: %s\n", result.Report, file.Name())
}

func describe(ctx context.Context, newModel NewModel) (*model.Info, error) {
	if newModel == nil {
		return nil, nil
	}
	described := newModel(clock.New())
	info, err := described.Describe(ctx)
	return &info, errors.Join(err, described.Close())
}

// spellOutFidelity adds what Marshal leaves out: a file's default is full, and Test's is core.
func spellOutFidelity(s *scenario.Scenario) string {
	if s.Fidelity == scenario.Full {
		return fmt.Sprintf("%sfidelity: full\n", s.Marshal())
	}
	return string(s.Marshal())
}
