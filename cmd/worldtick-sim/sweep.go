package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/pool"
	"github.com/worldtick/worldtick/internal/sim/sweep"
	"github.com/worldtick/worldtick/internal/sim/world"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

const maxSweepSeeds = 1000

type sweepCommand struct {
	vary, set, metrics, limits []string
	worker                     *world.Worker
	strict                     bool
	seeds, jobs                int
	csv, plot                  string
}

func newSweepCommand() *cobra.Command {
	var s sweepCommand
	command := &cobra.Command{
		Use:   "sweep [FILE] [-- WORKER COMMAND...]",
		Short: "Show how latency and freezes change with a scenario's keys",
		Long: `Run a scenario at every combination of the varied values. With no FILE, one
player taps a key for a minute. With a worker's command, that model plays in place
of the test picture, and its calls take the scenario's times.

A KEY is a path such as model.step_time or clients.player.link.loss, and link.loss
means every client's. Presets:

  model.preset  ` + strings.Join(new(scenario.Model).Presets(), ", ") + `
  link.preset   ` + strings.Join(new(scenario.Link).Presets(), ", "),
		Example: `  worldtick-sim sweep --set link.preset=lte --vary model.step_time=300ms,500ms,700ms
  worldtick-sim sweep --set model.preset=self-forcing --vary link.preset=lan,lte,bad-lte
  worldtick-sim sweep scenario.yaml --vary link.loss=0%,2%,5% --limit 'freezes <= 2' --seeds 5 --plot loss.svg`,
		Args: ownArgs(cobra.MaximumNArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			args, s.worker = splitWorker(command, args)
			s.jobs = jobsFor(command, s.worker, s.jobs)
			plan, err := s.prepare(args)
			if err != nil {
				return cli.BadInput(err)
			}
			return s.run(command, plan)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&s.vary, "vary", nil, "try each value, as `KEY=A,B,C`; repeat it for a grid")
	flags.StringArrayVar(&s.set, "set", nil, "change a key for all runs, as `KEY=VALUE`")
	flags.StringSliceVar(&s.metrics, "metric", nil, "show this `metric`, such as player.fps, or latency.p99 for the worst client's")
	flags.StringArrayVar(&s.limits, "limit", nil, "add this `expectation`, such as 'latency.p90 <= 1.5s' for every client")
	flags.BoolVar(&s.strict, "strict", false, "fail if an expectation is unmet, or a client mostly had no video")
	flags.IntVar(&s.seeds, "seeds", 1, "run this many seeds at each point, and show their mean and range")
	flags.IntVar(&s.jobs, "jobs", runtime.NumCPU(), "how many scenarios run at once")
	flags.StringVar(&s.csv, "csv", "", "write CSV to this `file`, or with - in place of the table")
	flags.StringVar(&s.plot, "plot", "", "write a plot to this SVG `file`")
	addWorkerFlags(command)
	command.MarkFlagsOneRequired("vary", "set", "limit", "seeds")
	return command
}

func (s *sweepCommand) prepare(args []string) (*sweep.Sweep, error) {
	if s.jobs < 1 || s.seeds < 1 || s.seeds > maxSweepSeeds {
		return nil, fmt.Errorf("--jobs must be positive, and --seeds between 1 and %d", maxSweepSeeds)
	}
	base, err := sweep.OnePlayer()
	if len(args) > 0 {
		base, err = scenario.Load(args[0])
	}
	limits, badLimit := scenario.ParseLimits(s.limits)
	if err = errors.Join(err, badLimit); err != nil {
		return nil, err
	}
	plan := &sweep.Sweep{Seeds: s.seeds, Axes: make([]sweep.Axis, len(s.vary))}
	for i, text := range s.vary {
		if plan.Axes[i], err = sweep.ParseAxis(text); err != nil {
			return nil, fmt.Errorf("--vary: %w", err)
		}
	}
	if plan.Points, err = sweep.Grid(base, s.set, plan.Axes, limits); err != nil {
		return nil, err
	}
	for _, point := range plan.Points {
		args = append(args, point.Scenario.Reads()...)
	}
	if err := s.checkOutputs(slices.Compact(args)); err != nil {
		return nil, err
	}
	plan.Columns, err = sweep.Columns(plan.Points[0].Scenario, s.metrics, limits)
	return plan, err
}

// checkOutputs finds what would lose the results, or the scenario, before the runs and not after.
func (s *sweepCommand) checkOutputs(inputs []string) error {
	if s.plot != "" && (!strings.EqualFold(filepath.Ext(s.plot), ".svg") || filepath.Clean(s.plot) == filepath.Clean(s.csv)) {
		return fmt.Errorf("--plot %s: give it a file of its own that ends in .svg", s.plot)
	}
	for _, path := range []string{s.csv, s.plot} {
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
		if slices.ContainsFunc(inputs, func(input string) bool { return isSameFile(input, path) }) {
			return fmt.Errorf("%s is the scenario, or a file that it reads; name another file for the results", path)
		}
	}
	return nil
}

func (s *sweepCommand) run(command *cobra.Command, plan *sweep.Sweep) error {
	children := pool.New(s.jobs)
	defer children.Close()
	fmt.Fprintf(command.ErrOrStderr(), "Runs to make: %d\n", len(plan.Points)*plan.Seeds)
	table, err := plan.Run(command.Context(), s.jobs, func(ctx context.Context, point *scenario.Scenario) (*outcome.Result, error) {
		point.Server.Profile = "" // every run would write to the one file
		return children.Run(ctx, world.Job{Name: "sweep", Scenario: point, Worker: s.worker})
	})
	if err != nil {
		return err
	}
	if s.csv == "-" {
		err = table.WriteCSV(command.OutOrStdout())
	} else {
		err = errors.Join(table.WriteText(command.OutOrStdout()), saveResults(s.csv, table.WriteCSV))
	}
	err = errors.Join(err, saveResults(s.plot, table.WritePlot))
	for _, warning := range table.Warnings() {
		fmt.Fprintln(command.ErrOrStderr(), "warning:", warning)
	}
	for _, line := range table.Faults(s.strict) {
		err = errors.Join(err, errors.New(line))
	}
	return err
}

func saveResults(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
