package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/baseline"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/suite"
	"github.com/worldtick/worldtick/internal/sim/world"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

type runFlags struct {
	suite.Options
	seed            uint64
	fidelity, junit string
	json, metrics   bool
	set             []string
	baseline        baselineFlags
	checks          checkFlags
	out             string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run PATH... [-- WORKER COMMAND...]",
		Short: "Run scenario files, and the scenarios in folders",
		Long: `Run scenario files, and the scenarios in folders, on virtual time.

Each run checks the file's expectations and the simulator's invariants. The same
file and seed always give the same trace. The exit status is 0 if all passed,
1 if any failed, and 2 for a bad file or flag.

With a worker's command, that model plays in place of the test picture. Its calls
take the scenario's times, and it is checked for faults of its own.`,
		Example: `  worldtick-sim run scenarios
  worldtick-sim run steady.yaml -- python my_model.py
  worldtick-sim run steady.yaml --metrics --html timeline.html --video screen.mp4
  worldtick-sim run steady.yaml --seed 7 --fidelity core --trace steady.trace
  worldtick-sim run steady.yaml --set link.loss=3% --baseline last.json --tolerance 5%
  worldtick-sim run scenarios --golden golden --junit report.xml`,
		Args: ownArgs(cobra.MinimumNArgs(1)),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.Uint64Var(&f.seed, "seed", 0, "use seed `N` in place of each file's")
	flags.StringVar(&f.fidelity, "fidelity", "", "use `full|core` in place of each file's")
	flags.BoolVar(&f.json, "json", false, "print only one line of JSON for each scenario")
	flags.BoolVar(&f.metrics, "metrics", false, "print every metric")
	flags.StringVar(&f.junit, "junit", "", "write a JUnit report to `FILE`")
	flags.StringVar(&f.Files.Trace, "trace", "", "write every event, frame and packet to `FILE`")
	flags.StringVar(&f.Files.HTML, "html", "", "write a timeline to `FILE`")
	flags.StringVar(&f.Files.Video, "video", "", "write what a viewer saw to `FILE`, as MP4")
	flags.StringVar(&f.Files.Viewer, "viewer", "", "the `CLIENT` in the video (default: the first to show a frame)")
	flags.StringVar(&f.Files.Profile, "profile", "", "write the server's latency profile to `FILE`")
	flags.StringVar(&f.Golden, "golden", "", "compare each session-level trace with the one in `DIR`")
	flags.BoolVar(&f.Update, "update", false, "rewrite the golden traces")
	flags.IntVar(&f.Reruns, "reruns", 0, "run each scenario `N` more times, and fail if a trace differs")
	flags.IntVar(&f.Jobs, "jobs", runtime.GOMAXPROCS(0), "run up to `N` scenarios at once; one by default with a worker")
	flags.StringVar(&f.out, "out", "failures", "the `folder` for pictures of frames that differ, made at the first one")
	flags.StringArrayVar(&f.set, "set", nil, "change a key in each file, as `KEY=VALUE`; link.loss means every client's")
	f.baseline.register(command)
	f.checks.register(command)
	addWorkerFlags(command)
	_ = command.RegisterFlagCompletionFunc("fidelity", cobra.FixedCompletions(scenario.Full.Choices(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (f *runFlags) run(command *cobra.Command, args []string) error {
	paths, worker := splitWorker(command, args)
	if f.Worker, f.Jobs = worker, jobsFor(command, worker, f.Jobs); worker != nil {
		worker.Echo = true
	}
	if err := f.checks.resolve(command, worker); err != nil {
		return cli.BadInput(err)
	}
	files, err := f.load(paths, command.Flags().Changed("seed"))
	if err != nil {
		return cli.BadInput(err)
	}
	out, explanations := command.OutOrStdout(), command.OutOrStdout()
	if f.json {
		explanations = command.ErrOrStderr()
	}
	var results []*outcome.Result
	failed := 0
	for result, err := range suite.Run(command.Context(), files, f.Options) {
		switch {
		case errors.As(err, new(*world.SetupError)):
			return cli.BadInput(err)
		case errors.Is(err, context.Canceled):
			return fmt.Errorf("interrupted after %d of %d scenarios", len(results), len(files))
		case err != nil:
			return err
		}
		name := filepath.Base(result.Name)
		savePicture(result, filepath.Join(f.out, strings.TrimSuffix(name, filepath.Ext(name))))
		changes, compared := f.baseline.compare(len(results), files[len(results)], result)
		if err := f.print(out, result); err != nil {
			return err
		}
		if compared {
			_ = baseline.Write(explanations, changes)
		}
		if results = append(results, result); !result.Passed() {
			failed++
			result.Explain(explanations, f.repeat(result))
			fmt.Fprintln(explanations)
		}
	}
	if !f.json && len(results) > 1 {
		fmt.Fprintf(out, "%d passed, %d failed\n", len(results)-failed, failed)
	}
	if err := f.writeJUnit(results); err != nil || failed == 0 {
		return err
	}
	return cli.ErrReported
}

func (f *runFlags) load(paths []string, newSeed bool) ([]suite.File, error) {
	var fidelity scenario.Fidelity
	if f.fidelity != "" {
		if err := fidelity.UnmarshalText([]byte(f.fidelity)); err != nil {
			return nil, fmt.Errorf("--fidelity: %w", err)
		}
	}
	if f.Jobs < 1 || f.Reruns < 0 {
		return nil, errors.New("--jobs must be at least 1, and --reruns at least 0")
	}
	files, err := suite.Load(paths)
	if err != nil {
		return nil, err
	}
	for i := range files {
		file := &files[i]
		if len(f.set) > 0 {
			if file.Scenario, err = file.Scenario.With(f.set); err != nil {
				return nil, fmt.Errorf("--set, in %s: %w", file.Path, err)
			}
		}
		if f.Worker != nil && f.Worker.InProcess && !file.Scenario.Gives("fidelity") {
			file.Scenario.Fidelity = scenario.Core // as for a Go test
		}
		f.checks.addTo(&file.Scenario.Checks)
		if file.Scenario.Fidelity = cmp.Or(fidelity, file.Scenario.Fidelity); newSeed {
			file.Scenario.Seed = f.seed
		}
	}
	return files, cmp.Or(f.Check(files, f.junit), f.baseline.load(files, f.junit, f.Files.Trace, f.Files.HTML, f.Files.Video, f.Files.Profile))
}

func (f *runFlags) print(out io.Writer, result *outcome.Result) error {
	if f.json {
		return result.WriteJSON(out)
	}
	_, err := fmt.Fprintln(out, result.Summary())
	if f.metrics {
		result.WriteMetrics(out)
	}
	return err
}

func (f *runFlags) repeat(result *outcome.Result) string {
	if f.Worker != nil && f.Worker.InProcess {
		return ""
	}
	more := append(f.checks.args(), f.baseline.args()...)
	for _, setting := range f.set {
		more = append(more, "--set", setting)
	}
	if f.Golden != "" {
		more = append(more, "--golden", f.Golden)
	}
	if f.Reruns > 0 {
		more = append(more, "--reruns", strconv.Itoa(f.Reruns))
	}
	return result.Command(append(more, workerArgs(f.Worker)...)...)
}

func (f *runFlags) writeJUnit(results []*outcome.Result) error {
	if f.junit == "" {
		return nil
	}
	var report bytes.Buffer
	if err := outcome.WriteJUnit(&report, results, f.repeat); err != nil {
		return err
	}
	return os.WriteFile(f.junit, report.Bytes(), 0o644)
}
