package main

import (
	"errors"
	"log/slog"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/tools/stepper"
)

func newEnvCommand() *cobra.Command {
	return &cobra.Command{
		Use: "env -- COMMAND", Short: "Step a worker for Python's worldtick.Env", Hidden: true, Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, worker []string) error {
			// The model is in its caller's process, where a breakpoint must not look like a hang.
			const patience = 365 * 24 * time.Hour
			limits := host.DefaultLimits()
			limits.Load, limits.Start, limits.Step = patience, patience, patience
			h := host.NewHost(process.New(process.Options{
				Command: worker, LivenessTimeout: patience, RawFrames: true, Logger: slog.New(slog.DiscardHandler),
			}), clock.New(), limits)
			return errors.Join(stepper.Serve(command.Context(), h, command.InOrStdin(), command.OutOrStdout()), h.Close())
		},
	}
}
