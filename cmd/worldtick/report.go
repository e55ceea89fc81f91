package main

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/internal/tools/report"
)

func newReportCommand() *cobra.Command {
	var pagePath string
	command := &cobra.Command{
		Use:   "report PROFILE.jsonl",
		Short: "Show a latency profile by session and stage",
		Long: `Print one table of latencies for each session in a profile, written by
"worldtick serve --profile", by the simulator or by flashdreams. The profile
may be cut off or still growing. "-" reads standard input.`,
		Example: `  worldtick report profile.jsonl
  worldtick report profile.jsonl --html latency.html
  zcat profile.jsonl.gz | worldtick report -`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			profile, err := readProfile(args[0], pagePath, command.InOrStdin())
			if err != nil {
				return cli.BadInput(err)
			}
			for _, warning := range profile.Warnings {
				command.PrintErrln("warning:", warning)
			}
			if err := profile.WriteTables(command.OutOrStdout()); err != nil || pagePath == "" {
				return err
			}
			var page bytes.Buffer
			if err := profile.WriteHTML(&page); err != nil {
				return err
			}
			if err := os.WriteFile(pagePath, page.Bytes(), 0o644); err != nil {
				return cli.BadInput(fmt.Errorf("--html: %w", err))
			}
			command.PrintErrln("wrote", pagePath)
			return nil
		},
	}
	command.Flags().StringVar(&pagePath, "html", "", "also write one self-contained page of plots to `FILE`")
	return command
}

func readProfile(path, pagePath string, stdin io.Reader) (*report.Profile, error) {
	if path == "-" {
		return report.Read("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if page, err := os.Stat(pagePath); err == nil && os.SameFile(info, page) {
		return nil, fmt.Errorf("--html %s would overwrite the profile; give the page a path of its own", pagePath)
	}
	return report.Read(path, file)
}
