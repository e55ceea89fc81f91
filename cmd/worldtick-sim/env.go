package main

import (
	"errors"
	"log/slog"

	"github.com/benbjohnson/clock"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/tools/stepper"
)

func newEnvCommand() *cobra.Command {
	return &cobra.Command{
		Use: "env -- COMMAND", Short: "Step a worker for Python's worldtick.Env", Hidden: true, Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, worker []string) error {
			m, limits := callersModel(worker, slog.New(slog.DiscardHandler))
			h := host.NewHost(m, clock.New(), limits)
			return errors.Join(stepper.Serve(command.Context(), h, command.InOrStdin(), command.OutOrStdout()), h.Close())
		},
	}
}
