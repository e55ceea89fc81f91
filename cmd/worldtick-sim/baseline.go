package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/baseline"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/suite"
)

// baselineFlags make "run" a gate.
type baselineFlags struct {
	path, tolerance string

	share scenario.Percent
	// earlier has each file's run in the baseline, or nil.
	earlier []*baseline.Run
}

func (f *baselineFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.path, "baseline", "", "fail if a metric is worse than in this `FILE` from --json")
	command.Flags().StringVar(&f.tolerance, "tolerance", "", "how much worse than the baseline a metric may be, as a `PERCENTAGE` (default 0%)")
}

// load pairs the files with the baseline's runs. outputs must not overwrite it.
func (f *baselineFlags) load(files []suite.File, outputs ...string) error {
	if f.path == "" {
		if f.tolerance != "" {
			return errors.New("--tolerance needs --baseline FILE")
		}
		return nil
	}
	if err := f.share.UnmarshalText([]byte(f.tolerance)); f.tolerance != "" && err != nil {
		return fmt.Errorf("--tolerance: %w", err)
	}
	runs, err := baseline.Read(f.path)
	if err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	if slices.ContainsFunc(outputs, func(output string) bool { return isSameFile(output, f.path) }) {
		return fmt.Errorf("%s is the baseline; give the output another name", f.path)
	}
	for _, file := range files {
		f.earlier = append(f.earlier, baseline.Find(runs, file.Path))
	}
	if len(files) == 1 && len(runs) == 1 { // as when a variant is held to its base
		f.earlier[0] = &runs[0]
	}
	if !slices.ContainsFunc(f.earlier, func(run *baseline.Run) bool { return run != nil }) {
		return fmt.Errorf("--baseline: %s has no result for any of these scenarios", f.path)
	}
	return nil
}

// compare judges the result of the file at an index, and reports whether it had a baseline.
func (f *baselineFlags) compare(index int, file suite.File, result *outcome.Result) ([]baseline.Change, bool) {
	if f.path == "" {
		return nil, false
	}
	if f.earlier[index] == nil {
		result.Warnings = append(result.Warnings, "the baseline has no result for this scenario")
		return nil, false
	}
	return f.earlier[index].Compare(file.Scenario, result, f.share.Fraction()), len(result.Metrics) > 0
}

func (f *baselineFlags) args() (args []string) {
	if f.path != "" {
		args = []string{"--baseline", f.path, "--tolerance", f.share.String()}
	}
	return args
}

func isSameFile(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	return os.SameFile(infoA, infoB)
}
