package main

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/config/textfile"
	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/internal/tools/report"
)

func newReportCommand() *cobra.Command {
	var pagePath string
	command := &cobra.Command{
		Use:   "report PROFILE.jsonl [OTHER.jsonl...]",
		Short: "Show a latency profile by session and stage, or compare several",
		Long: `Print one table of latencies for each session in a profile, written by
"worldtick serve --profile", by the simulator or by flashdreams. The profile
may be cut off or still growing. "-" reads standard input.

With several profiles, compare each with the first, on one scale.`,
		Example: `  worldtick report profile.jsonl
  worldtick report profile.jsonl --html latency.html
  worldtick report before.jsonl after.jsonl --html change.html
  zcat profile.jsonl.gz | worldtick report -`,
		Args: cobra.RangeArgs(1, report.MaxCompared),
		RunE: func(command *cobra.Command, args []string) error {
			whole, err := readReport(args, pagePath, command.InOrStdin())
			if err != nil {
				return cli.BadInput(err)
			}
			for _, warning := range whole.Warnings {
				command.PrintErrln("warning:", warning)
			}
			if err := whole.WriteTables(command.OutOrStdout()); err != nil || pagePath == "" {
				return err
			}
			var page bytes.Buffer
			if err := whole.WriteHTML(&page); err != nil {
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

func readReport(paths []string, pagePath string, stdin io.Reader) (*report.Report, error) {
	if holdsRecords(pagePath) {
		return nil, fmt.Errorf("--html %s would overwrite the profile that is there; give the page a path of its own", pagePath)
	}
	var profiles []*report.Profile
	for _, path := range paths {
		profile, err := readProfile(path, pagePath, stdin)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, profile)
	}
	if len(profiles) == 1 {
		return report.Of(profiles[0]), nil
	}
	return report.Compare(profiles)
}

// holdsRecords reports whether a file begins as JSON or gzip does.
func holdsRecords(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(textfile.NewReader(file), 1024))
	head = bytes.TrimSpace(head)
	return len(head) > 0 && (head[0] == '{' || head[0] == 0x1f)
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
