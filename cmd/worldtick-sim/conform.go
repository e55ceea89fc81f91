package main

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/models/backend"
	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/internal/tools/conform"
)

func newConformCommand() *cobra.Command {
	var backendName string
	command := &cobra.Command{
		Use:   "conform FILE.jsonl...",
		Short: "Check the cache, media, input and profiler against reference vectors",
		Long: "Run files of reference vectors through the real packages. Each line is one JSON case, whose\n" +
			"fields tell its kind: kvcache, media, resample or profile. docs/design/conformance.md has the formats.",
		Example: "  worldtick-sim conform internal/tools/conform/testdata/examples.jsonl\n" +
			"  worldtick-sim conform kvcache.jsonl media.jsonl --backend cuda",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			open, err := backend.Choose(backendName, openCUDA)
			if err != nil {
				return cli.BadInput(err)
			}
			var cases []conform.Case
			for _, path := range paths {
				more, err := conform.Read(path)
				if err != nil {
					return cli.BadInput(err)
				}
				cases = append(cases, more...)
			}
			return runCases(command, open, cases)
		},
	}
	command.Flags().StringVar(&backendName, "backend", "cpu", backend.Usage)
	return command
}

func runCases(command *cobra.Command, open backend.Opener, cases []conform.Case) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	device, err := open()
	if err != nil {
		return err
	}
	out, failed := command.OutOrStdout(), 0
	fmt.Fprintf(out, "%d cases on %s\n", len(cases), device.Name())
	for _, c := range cases {
		if err := command.Context().Err(); err != nil {
			return errors.Join(err, device.Close())
		}
		if err := c.Run(device); err != nil {
			failed++
			fmt.Fprintf(out, "FAIL %s: %s case %q: %v\n", c.Place, c.Kind, c.Name, err)
		}
	}
	err = device.Close()
	fmt.Fprintf(out, "%d passed, %d failed\n", len(cases)-failed, failed)
	if err == nil && failed > 0 {
		return cli.ErrReported
	}
	return err
}
