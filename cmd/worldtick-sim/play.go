package main

import (
	"bufio"
	"errors"
	"log/slog"
	"os"

	"github.com/benbjohnson/clock"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/internal/tools/render"
)

// newPlayCommand is the Go half of worldtick.testing.play: render, with raw RGB in place of an MP4.
func newPlayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:    "play INPUTS FRAMES -- WORKER COMMAND...",
		Hidden: true,
		Args:   ownArgs(cobra.ExactArgs(2)),
		RunE: func(command *cobra.Command, args []string) error {
			paths, worker := splitWorker(command, args)
			if worker == nil {
				return cli.BadInput(errors.New(`give a worker's command after "--"`))
			}
			inputs, err := render.Load(paths[0], "")
			if err != nil {
				return cli.BadInput(err)
			}
			file, err := os.Create(paths[1])
			if err != nil {
				return err
			}
			out := &rgbWriter{Writer: bufio.NewWriter(file)}
			logger := slog.New(slog.NewJSONHandler(command.OutOrStdout(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			m, limits := callersModel(worker.Command, logger)
			_, err = render.Run(command.Context(), render.Job{
				Model: m, Inputs: inputs, Limits: limits, Clock: clock.New(), Logger: logger,
				Take: out.take, EndWithScript: inputs.Duration == 0,
			})
			return errors.Join(err, out.Flush(), file.Close())
		},
	}
	addWorkerFlags(command)
	return command
}

type rgbWriter struct {
	*bufio.Writer
	pixels []byte
}

func (w *rgbWriter) take(frames media.Frames) error {
	if width, height := frames.Size(); w.pixels == nil {
		w.pixels = make([]byte, 3*width*height)
	}
	for i := range frames.Len() {
		if err := media.ToRGB(frames, i, w.pixels); err != nil {
			return err
		}
		if _, err := w.Write(w.pixels); err != nil {
			return err
		}
	}
	return nil
}
