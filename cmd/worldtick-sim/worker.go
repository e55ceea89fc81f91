package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/check"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/world"
)

// addWorkerFlags adds the flags that splitWorker reads.
func addWorkerFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.Duration("call-timeout", 0, "the real time after which a call into the worker has hung (default: step_timeout, 30s)")
	flags.Bool("in-process", false, "the worker is a relay to worldtick.testing")
	_ = flags.MarkHidden("in-process")
}

// splitWorker returns the command's own arguments, and the worker after "--" if there is one.
func splitWorker(command *cobra.Command, args []string) ([]string, *world.Worker) {
	dash := command.ArgsLenAtDash()
	if dash < 0 || dash == len(args) || isScenarioPath(args[dash]) {
		return args, nil // "--" also comes before a file whose name begins with a dash.
	}
	worker := &world.Worker{Command: args[dash:]}
	worker.CallLimit, _ = command.Flags().GetDuration("call-timeout")
	worker.InProcess, _ = command.Flags().GetBool("in-process")
	return args[:dash], worker
}

func isScenarioPath(path string) bool {
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir() && (strings.HasPrefix(path, "-") || strings.Contains(path, "/"))
	return isFolder || slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// ownArgs applies a rule to the arguments before a worker's command.
func ownArgs(rule cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		own, worker := splitWorker(command, args)
		if worker == nil && slices.ContainsFunc(own, func(arg string) bool { return strings.HasSuffix(arg, ".py") }) {
			return errors.New(`a worker's command goes after "--", as in: -- python my_model.py`)
		}
		if worker != nil && worker.CallLimit < 0 {
			return errors.New("--call-timeout must be positive")
		}
		return rule(command, own)
	}
}

// jobsFor is one at a time for a worker, whose model may fill the machine, unless --jobs says otherwise.
func jobsFor(command *cobra.Command, worker *world.Worker, jobs int) int {
	if worker != nil && (worker.InProcess || !command.Flags().Changed("jobs")) {
		return 1
	}
	return jobs
}

// workerArgs are what a command needs to end in, to have the same worker.
func workerArgs(worker *world.Worker) (args []string) {
	if worker == nil {
		return nil
	}
	if worker.CallLimit > 0 {
		args = []string{"--call-timeout", worker.CallLimit.String()}
	}
	return slices.Concat(args, []string{"--"}, worker.Command)
}

// checkFlags add to a scenario's "checks".
type checkFlags struct {
	check.Options
	hasTolerance bool
}

func (f *checkFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&f.Skip, "skip", nil, "leave out this `CHECK` of a worker: "+strings.Join(check.Names(), ", ")+", controls:NAME or all")
	flags.IntVar(&f.Tolerance, "pixel-tolerance", check.DefaultTolerance, "the `LEVELS` of 255 by which a replayed pixel may be off")
}

func (f *checkFlags) resolve(command *cobra.Command, worker *world.Worker) error {
	if f.hasTolerance = command.Flags().Changed("pixel-tolerance"); worker == nil && (f.hasTolerance || len(f.Skip) > 0) {
		return errors.New(`--skip and --pixel-tolerance are for your own model; add its command, as in: -- python my_model.py`)
	}
	return f.Validate()
}

func (f *checkFlags) addTo(checks *scenario.Checks) {
	if checks.Skip = slices.Concat(checks.Skip, f.Skip); f.hasTolerance {
		checks.Tolerance = &f.Tolerance
	}
}

func (f *checkFlags) args() (args []string) {
	if len(f.Skip) > 0 {
		args = append(args, "--skip", strings.Join(f.Skip, ","))
	}
	if f.hasTolerance {
		args = append(args, "--pixel-tolerance", fmt.Sprint(f.Tolerance))
	}
	return args
}

// savePicture writes a failure's picture as stem.png, and has its message say where.
func savePicture(result *outcome.Result, stem string) {
	for i := range result.Failures {
		failure := &result.Failures[i]
		if failure.Picture == nil {
			continue
		}
		err := os.MkdirAll(filepath.Dir(stem), 0o755)
		if err == nil {
			err = os.WriteFile(stem+".png", failure.Picture, 0o644)
		}
		if err != nil {
			failure.Message += "\nThe picture of it was not saved: " + err.Error()
		} else {
			failure.Message += "\nBoth frames and their difference: " + stem + ".png"
		}
	}
}
