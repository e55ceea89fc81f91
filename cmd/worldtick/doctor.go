package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/benbjohnson/clock"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/server/settings"
	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/internal/tools/doctor"
)

func newDoctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [flags] [-- WORKER COMMAND...]",
		Short: "Check a model, or this machine",
		Long: `With a worker's command or --model, check the model against the contract, time its
steps, say whether it keeps real time, and write a scenario with those figures.
Otherwise check this machine: the encoder, the ports, and whether video could
reach a player. It takes every setting of serve, and exits with 1 if a check fails.`,
		Example: `  worldtick doctor -- python my_model.py
  worldtick doctor --input image=street.png --out mine.yaml -- torchrun --nproc-per-node 2 my_model.py
  worldtick doctor --listen 0.0.0.0:8080
  worldtick doctor --config server.yaml`,
		Args: workerAfterDash,
	}
	flags := settings.Register(command.Flags())
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"config", "listen", "model", "model-opt"}, flag.Name)
	})
	var plan doctor.Plan
	command.Flags().IntVar(&plan.Steps, "steps", 20, "how many steps to time")
	command.Flags().StringArrayVar(&plan.Inputs, "input", nil, "a start input as `NAME=VALUE`; a file's value is its path")
	out := command.Flags().String("out", "", "write the scenario to this `FILE` (default: a new doctor.yaml, doctor-2.yaml...)")

	command.RunE = func(command *cobra.Command, worker []string) error {
		chosen, err := flags.Load(os.Environ(), worker)
		if err = errors.Join(err, checkDoctorFlags(plan.Steps, *out)); err != nil {
			return cli.BadInput(err)
		}
		_ = os.Unsetenv(settings.TokenVariable)
		d := &doctor.Doctor{Out: command.OutOrStdout(), Clock: clock.New()}
		onlyModel := len(worker) > 0 || command.Flags().Changed("model") || command.Flags().Changed("model-opt")
		if !onlyModel {
			d.Machine(command.Context(), chosen.Server.Media, chosen.Server.Listen)
		}
		if onlyModel || len(chosen.Worker) > 0 {
			log := withPlainOutput(chosen.Logger(command.ErrOrStderr()), command.ErrOrStderr())
			if err := examineModel(command.Context(), d, &chosen, plan, *out, log); err != nil {
				return cli.BadInput(err)
			}
		}
		if !d.Conclude() {
			return cli.ErrReported
		}
		return nil
	}
	return command
}

// checkDoctorFlags finds mistakes now that would otherwise show after a long load.
func checkDoctorFlags(steps int, out string) error {
	if steps < 1 || steps > 100_000 {
		return fmt.Errorf("--steps is %d; it must be from 1 to 100000", steps)
	}
	folder, err := os.Stat(filepath.Dir(out))
	if file, _ := os.Stat(out); err != nil || !folder.IsDir() || (file != nil && file.IsDir()) {
		return fmt.Errorf("--out %q must name a file in a folder that exists", out)
	}
	return nil
}

func examineModel(ctx context.Context, d *doctor.Doctor, chosen *settings.Settings, plan doctor.Plan, out string, log *slog.Logger) error {
	m, err := chosenModel(chosen, d.Clock, log)
	if err != nil {
		return err
	}
	rules := &chosen.Server.Session
	plan.Limits = host.Limits{
		Load: rules.LoadTimeout, Start: rules.StartTimeout, Step: rules.StepTimeout,
		MaxFrameSide: rules.MaxFrameSide, MaxChunkFrames: rules.MaxChunkFrames,
	}
	measured, err := d.Model(ctx, m, plan)
	if measured != nil {
		d.Save(measured, out)
	}
	return err
}
