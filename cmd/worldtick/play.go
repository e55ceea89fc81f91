package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/benbjohnson/clock"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/worldtick/worldtick/core/profile"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server/settings"
	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/internal/tools/record"
	"github.com/worldtick/worldtick/internal/tools/starttext"
	"github.com/worldtick/worldtick/internal/tools/window"
)

func newPlayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "play [flags] [-- WORKER COMMAND...]",
		Short: "Play a model in a desktop window",
		Long: `Play a model on this machine in a window, with keys, mouse, gamepad and sound,
and no codec or network between. The window needs "pip install pygame-ce".
It takes the settings of serve that concern a model and a session.`,
		Example: `  worldtick play -- python my_model.py
  worldtick play --input image=street.png --profile latency.jsonl -- python my_model.py
  worldtick play --model tiny`,
		Args: workerAfterDash,
	}
	flags := settings.Register(command.Flags())
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"config", "model", "model-opt", "input-policy", "seed", "profile", "record"}, flag.Name)
	})
	inputs := command.Flags().StringArray("input", nil, "a start input as `NAME=VALUE`; a file's value is its path")

	command.RunE = func(command *cobra.Command, worker []string) error {
		chosen, err := flags.Load(os.Environ(), worker)
		if err != nil {
			return cli.BadInput(err)
		}
		_ = os.Unsetenv(settings.TokenVariable)
		if !command.Flags().Changed("perf-log-every") {
			chosen.Server.Session.PerfLogEvery = 0 // The player types in this terminal.
		}
		screen, err := window.Open(window.Python(chosen.Worker), command.ErrOrStderr())
		if err != nil {
			return err
		}
		terminal := window.Terminal{In: command.InOrStdin(), Out: command.OutOrStdout()}
		log := withPlainOutput(chosen.Logger(command.ErrOrStderr()), command.ErrOrStderr())
		return errors.Join(play(command.Context(), &chosen, *inputs, screen, terminal, log), screen.Close())
	}
	return command
}

func play(ctx context.Context, chosen *settings.Settings, inputs []string, screen *window.Window, terminal window.Terminal, log *slog.Logger) (err error) {
	outputs := &serveOutputs{}
	options := session.Options{Config: chosen.Server.Session, Clock: clock.New(), Logger: log, Observers: []session.Observer{outputs.observe}}
	if options.Model, err = chosenModel(chosen, options.Clock, log); err != nil {
		return cli.BadInput(err)
	}
	manager, err := session.NewManager(options)
	if err == nil {
		err = openPlayOutputs(outputs, chosen, log)
	}
	if err != nil {
		return cli.BadInput(err)
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() {
		stopped <- manager.Run(ctx)
		stop()
	}()
	defer func() {
		stop()
		err = errors.Join(err, <-stopped, outputs.close(ctx))
	}()

	loading, loaded := context.WithCancel(ctx)
	defer loaded()
	go func() {
		<-screen.Exited()
		loaded()
	}()
	if manager.WaitReady(loading) != nil {
		return nil // Run or the window has the cause.
	}
	info, _ := manager.Info()
	values, err := starttext.FromFlags(info, inputs)
	if err != nil {
		return cli.BadInput(err)
	}
	if _, err := info.ResolveInputs(values); err != nil {
		return cli.BadInput(fmt.Errorf("%w; give start inputs as --input NAME=VALUE", err))
	}
	return screen.Play(ctx, manager, session.Request{Inputs: values}, terminal)
}

func openPlayOutputs(outputs *serveOutputs, chosen *settings.Settings, log *slog.Logger) (err error) {
	if chosen.Record != "" {
		if outputs.recorder, err = record.Open(record.Options{Dir: chosen.Record, Config: chosen.Server.Session, Logger: log}); err != nil {
			return err
		}
	}
	if chosen.Profile != "" {
		if outputs.profiler, err = profile.Open(chosen.Profile, chosen.Record, chosen.File); err != nil {
			return err
		}
		outputs.profiler.Log = log
		outputs.profiler.Settings = map[string]any{"client_window_type": "native"}
	}
	return nil
}
