package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/fuzz"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/pool"
	"github.com/worldtick/worldtick/internal/sim/world"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

const (
	defaultFuzzRuns  = 200
	progressInterval = 5 * time.Second
)

type fuzzCommand struct {
	fuzz.Options
	shard, fidelity, out string
	requireMarks         bool
	checks               checkFlags
	worker               *world.Worker
}

func newFuzzCommand() *cobra.Command {
	var f fuzzCommand
	command := &cobra.Command{
		Use:   "fuzz [-- WORKER COMMAND...]",
		Short: "Generate scenarios, and shrink those that fail",
		Long: `Generate scenarios full of faults, and check the invariants and that play
recovers. Each kind of failure is shrunk and saved as a file that "run" repeats.

With a worker's command, generated players use whatever that model declares, and
the model is checked for faults of its own. It then stops at the first failure,
and stays in core fidelity, unless flags say otherwise.`,
		Example: `  worldtick-sim fuzz --runs 100 -- python my_model.py
  worldtick-sim fuzz --for 1m
  worldtick-sim fuzz --seed 7 --runs 10000 --fidelity core --shard 1/4 --out failures`,
		Args: ownArgs(cobra.NoArgs),
		RunE: func(command *cobra.Command, args []string) error {
			_, f.worker = splitWorker(command, args)
			if err := f.resolve(command); err != nil {
				return cli.BadInput(err)
			}
			return f.run(command)
		},
	}
	flags := command.Flags()
	flags.Uint64Var(&f.Seed, "seed", 0, "the seed that all scenarios follow from (default: a random one)")
	flags.IntVar(&f.Runs, "runs", defaultFuzzRuns, "how many scenarios, over all shards")
	flags.DurationVar(&f.For, "for", 0, "run for this long, in place of --runs")
	flags.StringVar(&f.shard, "shard", "1/1", "run share I of N, as `I/N`")
	flags.StringVar(&f.fidelity, "fidelity", "", "core or full (default: ten core runs to one full)")
	flags.StringVar(&f.out, "out", "fuzz-failures", "the `folder` for failures, made at the first one")
	flags.IntVar(&f.Workers, "jobs", runtime.NumCPU(), "how many scenarios run at once")
	flags.BoolVar(&f.FailFast, "fail-fast", false, "stop at the first failure")
	flags.BoolVar(&f.requireMarks, "require-marks", false, "fail if a mark is never reached")
	flags.BoolVar(&f.NoShrink, "no-shrink", false, "save a failing scenario as it was generated")
	f.checks.register(command)
	addWorkerFlags(command)
	command.MarkFlagsMutuallyExclusive("runs", "for")
	return command
}

func (f *fuzzCommand) resolve(command *cobra.Command) error {
	given := command.Flags().Changed
	if !given("seed") {
		f.Seed = rand.Uint64N(1e9)
	}
	if f.Runs < 1 || f.Workers < 1 || given("for") && f.For <= 0 {
		return errors.New("--runs, --for and --jobs must be positive")
	}
	if given("for") {
		f.Runs = 0
	}
	index, count, _ := strings.Cut(f.shard, "/")
	var indexErr, countErr error
	f.Shard, indexErr = strconv.Atoi(index)
	f.Shards, countErr = strconv.Atoi(count)
	if indexErr != nil || countErr != nil || f.Shards < 1 || f.Shard < 0 || f.Shard > f.Shards {
		return fmt.Errorf("--shard %q is not share I of N; write it like 1/4", f.shard)
	}
	if err := f.checks.resolve(command, f.worker); err != nil {
		return err
	}
	if f.worker != nil {
		f.Worker, f.NoReruns, f.Fidelity, f.Workers = true, true, scenario.Core, jobsFor(command, f.worker, f.Workers)
		f.FailFast = f.FailFast || !given("fail-fast")
		f.checks.addTo(&f.Checks)
	}
	if given("fidelity") {
		return f.Fidelity.UnmarshalText([]byte(f.fidelity))
	}
	return nil
}

func (f *fuzzCommand) run(command *cobra.Command) error {
	out := command.OutOrStdout()
	children := pool.New(f.Workers)
	defer children.Close()
	f.Run = func(ctx context.Context, s *scenario.Scenario) (*outcome.Result, error) {
		return children.Run(ctx, world.Job{Name: "generated", Scenario: s, Quick: true})
	}
	if f.worker != nil {
		if err := f.useWorker(command.Context(), children); err != nil {
			return cli.BadInput(err)
		}
	}
	began, shown := time.Now(), time.Now()
	f.Progress = func(tally fuzz.Tally) {
		if time.Since(shown) >= progressInterval {
			shown = time.Now()
			fmt.Fprintf(command.ErrOrStderr(), "%v: %d runs, %d failing, %v of virtual time\n",
				time.Since(began).Round(time.Second), tally.Passed+tally.Failed, tally.Failed, tally.Virtual)
		}
	}
	f.Found = func(find *fuzz.Find) { f.tell(command, find) }

	fmt.Fprintf(out, "Fuzzing with --seed %d\n", f.Seed)
	report, err := fuzz.Run(command.Context(), f.Options)
	if err != nil {
		return err
	}
	switch cutShort := f.FailFast && report.Failed > 0; {
	case f.worker != nil && !f.requireMarks: // Marks are about the runtime, and not the model.
	case len(report.Unreached) == 0:
		fmt.Fprintln(out, "Every mark was reached.")
	case !cutShort:
		fmt.Fprintf(out, "Marks never reached:\n  %s\n", strings.Join(report.Unreached, "\n  "))
	}
	fmt.Fprintln(out, report.Tally)
	if report.Failed > 0 || f.requireMarks && len(report.Unreached) > 0 {
		return cli.ErrReported
	}
	return command.Context().Err()
}

func (f *fuzzCommand) useWorker(ctx context.Context, children *pool.Pool) (err error) {
	if f.Info, err = f.worker.Describe(ctx); err != nil {
		return err
	}
	f.Check = func(ctx context.Context, s *scenario.Scenario, rigour fuzz.Rigour) (*outcome.Result, error) {
		worker := *f.worker
		worker.Fresh = rigour.Fresh
		return children.Run(ctx, world.Job{Name: "generated", Scenario: s, Worker: &worker, Checked: true, Quick: rigour.Quick})
	}
	_, err = f.checks.For(f.Info)
	return err
}

func (f *fuzzCommand) tell(command *cobra.Command, find *fuzz.Find) {
	out := command.OutOrStdout()
	fmt.Fprintf(out, "FAIL run %d, found after %.1fs, shrunk to:\n\n%s", find.Run, find.After.Seconds(), find.Scenario.Marshal())
	path, err := find.Save(f.out)
	words := []string{"worldtick-sim", "run", path}
	if find.NeedsReruns() {
		words = append(words, "--reruns", "50")
	}
	repeat := shellescape.QuoteCommand(append(words, workerArgs(f.worker)...))
	if f.worker != nil && f.worker.InProcess {
		repeat = "worldtick.testing.run(model, SCENARIO), with the scenario above"
	}
	if err != nil {
		fmt.Fprintln(command.ErrOrStderr(), "The scenario above was not saved:", err)
		repeat = ""
	}
	if find.Result.Name = path; err == nil {
		savePicture(find.Result, strings.TrimSuffix(path, ".yaml"))
	}
	if find.Unrepeated {
		repeat = "fuzz again with the same --seed. This scenario passed on a fresh worker, so earlier runs or chance had a part in it"
	}
	find.Result.Explain(out, repeat)
	fmt.Fprintln(out)
}
