package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/models"
	"github.com/worldtick/worldtick/internal/models/backend"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/server/settings"
	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/internal/tools/render"
)

func newRenderCommand() *cobra.Command {
	var (
		chosen                  settings.Settings
		inputs, client, bitrate string
		seed                    uint32
		job                     = render.Job{Limits: host.DefaultLimits(), Clock: clock.New()}
	)
	command := &cobra.Command{
		Use:   "render --inputs FILE --out FILE.mp4 [--model NAME | -- WORKER COMMAND...]",
		Short: "Play a model on a file of inputs, and write the video",
		Long: `Play a model on a file of inputs, as fast as it goes, and write an MP4 with its sound.
The file may also be a scenario, or a recording from "serve --record". Its own form is:

  duration: 5s
  inputs: {prompt: a quiet lake, image: first.png}   # the model's start inputs
  script:
    - {at: 0s, do: tap, key: w, hold: 3s}
    - {at: 2s, do: event, id: storm}`,
		Example: `  worldtick render --model flyover --inputs docs/examples/flight.yaml --out flight.mp4
  worldtick render --inputs play.yaml --out play.mp4 -- python my_model.py`,
		Args: workerAfterDash,
	}
	flags := command.Flags()
	flags.StringVar(&inputs, "inputs", "", "the `FILE` of inputs, a scenario or a recording")
	flags.StringVar(&job.Out, "out", "", "the MP4 `FILE` to write")
	flags.StringVar(&chosen.Model, "model", models.Default, "the built-in model's `NAME`: "+strings.Join(models.Names(), ", "))
	flags.StringArrayVar(&chosen.ModelOptions, "model-opt", nil, "an option of the built-in model, as `KEY=VALUE`; repeat it for more")
	flags.StringVar(&chosen.Backend, "backend", "cpu", backend.Usage)
	flags.StringVar(&client, "client", "", "the `NAME` of a scenario's client to follow (default the first)")
	flags.Uint32Var(&seed, "seed", 0, "the rollout's `SEED`, in place of the file's")
	flags.StringVar(&bitrate, "bitrate", "", "the video's `RATE`, such as 8Mbit (default from its size)")
	flags.DurationVar(&job.Limits.Load, "load-timeout", job.Limits.Load, "how long the model may take to load")
	// There is no warm-up, so the first step may have kernels to compile.
	flags.DurationVar(&job.Limits.Step, "step-timeout", job.Limits.Load, "how long a step, or a rollout's start, may take")
	_, _ = command.MarkFlagRequired("inputs"), command.MarkFlagRequired("out")

	command.RunE = func(command *cobra.Command, worker []string) (err error) {
		progress := &progressLine{out: command.ErrOrStderr()}
		job.Logger, job.Progress = withPlainOutput(slog.New(slog.NewTextHandler(progress, nil)), progress), progress.set
		job.Limits.Start, chosen.Worker = job.Limits.Step, worker
		if job.Bitrate, err = checkRenderCall(&job, inputs, bitrate); err != nil {
			return cli.BadInput(err)
		}
		if job.Inputs, err = render.Load(inputs, client); err != nil {
			return cli.BadInput(err)
		}
		if flags.Changed("seed") {
			job.Inputs.Seed = uint64(seed)
		}
		if job.Model, err = chosenModel(&chosen, job.Clock, job.Logger); err != nil {
			return cli.BadInput(err)
		}
		video, err := render.Run(command.Context(), job)
		if progress.finish(); err == nil {
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s: %d frames of %v, %v\n", job.Out, video.Frames, video.Size, video.Duration.Round(time.Millisecond))
		}
		return err
	}
	return command
}

func workerAfterDash(command *cobra.Command, args []string) error {
	if len(args) > 0 && command.ArgsLenAtDash() != 0 {
		return fmt.Errorf(`unexpected argument %q; a worker's command goes after "--"`, args[0])
	}
	for _, flag := range []string{"model", "model-opt", "backend"} {
		if len(args) > 0 && command.Flags().Changed(flag) {
			return fmt.Errorf("--%s is for a built-in model; give either it or a worker's command", flag)
		}
	}
	return nil
}

// checkRenderCall returns the bits a second, or 0 for the default.
func checkRenderCall(job *render.Job, inputs, bitrate string) (int, error) {
	if job.Limits.Load <= 0 || job.Limits.Step <= 0 {
		return 0, errors.New("--load-timeout and --step-timeout must be positive")
	}
	in, _ := os.Stat(inputs)
	if out, _ := os.Stat(job.Out); os.SameFile(in, out) {
		return 0, fmt.Errorf("--out would overwrite the inputs, %s", inputs)
	}
	if bitrate == "" {
		return 0, nil
	}
	var rate scenario.Bitrate
	if err := rate.UnmarshalText([]byte(bitrate)); err != nil {
		return 0, fmt.Errorf("--bitrate: %w", err)
	}
	if rate < 10e3 || rate > 1e9 {
		return 0, fmt.Errorf("--bitrate is %v; it must be between 10kbit and 1Gbit", rate)
	}
	return int(rate), nil
}
