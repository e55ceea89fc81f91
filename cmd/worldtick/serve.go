package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	_ "net/http/pprof" // It registers with http.DefaultServeMux, which only --pprof serves.
	"os"

	"github.com/benbjohnson/clock"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/models"
	"github.com/worldtick/worldtick/internal/models/backend"
	"github.com/worldtick/worldtick/internal/server"
	"github.com/worldtick/worldtick/internal/server/reload"
	"github.com/worldtick/worldtick/internal/server/settings"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

const helpWidth = 110

func newServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve [flags] [-- WORKER COMMAND...]",
		Short: "Serve a model to browsers",
		Long: `Serve a built-in model, or one in another process, to browsers.

Each flag is also a key in the --config file (--max-sessions is max_sessions)
and an environment variable (WORLDTICK_MAX_SESSIONS). A flag overrides the
environment, which overrides the file. WORLDTICK_TOKEN gives a token without a file.`,
		Example: `  worldtick serve
  worldtick serve --model pattern --model-opt size=832x480 --profile latency.jsonl
  worldtick serve --reload -- python my_model.py
  worldtick serve --devices 0,1,2,3 --max-sessions 8 -- python my_model.py
  worldtick serve --listen 0.0.0.0:8080 --token-file token --max-sessions 4 --max-waiting 20`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && command.ArgsLenAtDash() != 0 {
				return fmt.Errorf(`unexpected argument %q; a worker's command goes after "--", as in: worldtick serve -- python my_model.py`, args[0])
			}
			return nil
		},
	}
	flags := settings.Register(command.Flags())
	command.SetUsageFunc(func(command *cobra.Command) error {
		_, err := fmt.Fprintf(command.OutOrStderr(), "Usage:\n  %s\n\nExamples:\n%s\n%s", command.UseLine(), command.Example, flags.Usage(helpWidth))
		return err
	})
	command.RunE = func(command *cobra.Command, worker []string) error {
		chosen, err := flags.Load(os.Environ(), worker)
		if err != nil {
			return cli.BadInput(err)
		}
		// A worker inherits the environment, and might print it.
		_ = os.Unsetenv(settings.TokenVariable)
		return serve(command.Context(), &chosen, command.OutOrStdout(), chosen.Logger(command.ErrOrStderr()))
	}
	return command
}

func serve(ctx context.Context, chosen *settings.Settings, out io.Writer, log *slog.Logger) (err error) {
	options := server.Options{Config: chosen.Server, Clock: clock.New(), Logger: log, Reloads: chosen.Reload}
	if options.Models, err = chosenModels(chosen, options.Clock, log); err != nil {
		return cli.BadInput(err)
	}
	if chosen.Pprof {
		options.Debug = http.DefaultServeMux
	}
	outputs := &serveOutputs{}
	options.Observers = append(options.Observers, outputs.observe)
	srv, err := server.New(options)
	if err != nil {
		return cli.BadInput(err)
	}
	listener, err := srv.Listen()
	if errors.Is(err, server.ErrUnprotected) {
		return cli.BadInput(err)
	} else if err != nil {
		return err
	}
	defer listener.Close()
	// Only now, so that a server that cannot start leaves an earlier profile as it was.
	if err := outputs.open(chosen, srv, log); err != nil {
		return cli.BadInput(err)
	}
	if chosen.Reload {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		sources := reload.Watch(chosen.Worker)
		go sources.Run(watching, options.Clock, func(path string) {
			log.Info("reloading", "changed", path)
			srv.Reload()
		})
	}
	announce(chosen, srv.URL(listener), out)
	return errors.Join(srv.Serve(ctx, listener), outputs.close(ctx))
}

func chosenModels(chosen *settings.Settings, clk clock.Clock, log *slog.Logger) ([]model.Model, error) {
	environments, err := chosen.WorkerEnvironments(os.Getenv(settings.DevicesVariable))
	if err != nil {
		return nil, err
	}
	copies := make([]model.Model, len(environments))
	for i, env := range environments {
		own := log
		if len(copies) > 1 {
			own = log.With("worker", i)
		}
		if copies[i], err = chosenModel(chosen, clk, own, env...); err != nil {
			return nil, err
		}
	}
	return copies, nil
}

func chosenModel(chosen *settings.Settings, clk clock.Clock, log *slog.Logger, env ...string) (model.Model, error) {
	if len(chosen.Worker) > 0 {
		return process.New(process.Options{Command: chosen.Worker, Env: env, LivenessTimeout: chosen.LivenessTimeout, Clock: clk, Logger: log}), nil
	}
	open, err := backend.Choose(chosen.Backend, openCUDA)
	if err != nil {
		return nil, err
	}
	choice := models.Choice{Name: chosen.Model, Options: chosen.ModelOptions, Backend: chosen.Backend, Open: open}
	return models.New(choice, clk, rand.NewPCG(rand.Uint64(), rand.Uint64()))
}

// announce prints the address. With JSON logs every line of output is JSON.
func announce(chosen *settings.Settings, url string, out io.Writer) {
	if chosen.LogFormat == "json" {
		slog.New(slog.NewJSONHandler(out, nil)).Info("serving", "url", url, "version", cli.Version())
		return
	}
	fmt.Fprintf(out, "worldtick is serving at %s\n", url)
	if host, _, _ := net.SplitHostPort(chosen.Server.Listen); host == "" || net.ParseIP(host).IsUnspecified() {
		fmt.Fprintln(out, "It listens on every address of this machine; open its port for both TCP and UDP")
	}
	if chosen.Server.HasToken() {
		fmt.Fprintf(out, "To log in, open %s/login?token= followed by the token\n", url)
	}
}
