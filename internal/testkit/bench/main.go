// Command bench measures worldtick and its baselines in one run, and prints one
// table. Run it from the top of the checkout with "make bench".
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/tools/cli"
)

// group is rows that are measured together.
type group struct {
	name    string
	measure func(*bench, context.Context) error
}

var groups = []group{
	{"latency", (*bench).latency},
	{"rewind", (*bench).rewind},
	{"rewind-150", (*bench).quickRewind},
	{"one-frame", (*bench).oneFrame},
	{"batches", (*bench).batches},
	{"workers", (*bench).workers},
	{"convert", (*bench).conversions},
	{"cache", (*bench).cache},
	{"simulator", (*bench).simulator},
	{"allocations", (*bench).allocations},
	{"sessions", (*bench).sessions},
	{"profiler", (*bench).profiler},
	{"bridge", (*bench).bridge},
	{"encoder", (*bench).encoder},
	{"flyover", (*bench).flyover},
}

// bench is one run's settings and results.
type bench struct {
	python, probe string
	// runs, presses and watch say how long the rows that play on a real server take.
	runs, presses int
	watch         time.Duration
	// probed holds the probe's runs by the server's flags, since groups share some.
	probed map[string]probeRuns
	table
}

// missing is something that this machine lacks. It skips rows without failing the run.
type missing string

func (m missing) Error() string { return "needs " + string(m) }

func main() {
	b := &bench{python: cmp.Or(os.Getenv("WORLDTICK_PYTHON"), "python3"), probed: map[string]probeRuns{}}
	var names []string
	command := &cobra.Command{
		Use:   "bench",
		Short: "Print every speed beside its baseline",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			chosen, err := choose(names)
			if b.runs < 1 || b.presses < 1 || b.watch <= 0 {
				err = errors.New("--runs, --presses and --watch must be positive")
			}
			if err != nil {
				return cli.BadInput(err)
			}
			return b.run(command, chosen)
		},
	}
	command.Flags().StringSliceVar(&names, "rows", nil, "measure only these of "+groupNames())
	command.Flags().StringVar(&b.probe, "probe", "", "the aiortc client that measures latency, a Python `FILE`")
	command.Flags().IntVar(&b.runs, "runs", 3, "repeat each measurement of a real server `N` times")
	command.Flags().IntVar(&b.presses, "presses", 20, "press a key `N` times in each run of the probe")
	command.Flags().DurationVar(&b.watch, "watch", 7500*time.Millisecond, "how long to watch several players; best a multiple of 750ms")
	os.Exit(cli.Execute(command))
}

func groupNames() string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	return strings.Join(names, ", ")
}

func choose(names []string) (chosen []group, err error) {
	if len(names) == 0 {
		return groups, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(groups, func(g group) bool { return g.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("there are no rows named %q; choose from %s", name, groupNames())
		}
		chosen = append(chosen, groups[i])
	}
	return chosen, nil
}

// run prints whatever was measured, even if a group fails or the run is interrupted.
func (b *bench) run(command *cobra.Command, chosen []group) (failures error) {
	ctx, began, machine := command.Context(), time.Now(), describeMachine()
	for _, g := range chosen {
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(command.ErrOrStderr(), "measuring %s (at %.0f s)\n", g.name, time.Since(began).Seconds())
		if err := b.unlessMissing(g.name, g.measure(b, ctx)); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", g.name, err))
		}
	}
	fmt.Fprintf(command.OutOrStdout(), "%s\n\n%s", machine, &b.table)
	return errors.Join(failures, ctx.Err())
}

// unlessMissing turns the lack of something into a note under the table.
func (b *bench) unlessMissing(what string, err error) error {
	if lack, ok := errors.AsType[missing](err); ok {
		b.notes = append(b.notes, fmt.Sprintf("Skipped %s: %v.", what, lack))
		return nil
	}
	return err
}

// output runs a program and returns its standard output.
func output(ctx context.Context, program string, args ...string) ([]byte, error) {
	printed, err := exec.CommandContext(ctx, program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s%s", program, err, printed, exit.Stderr)
	}
	return printed, err
}

func (b *bench) needPython(ctx context.Context, modules ...string) error {
	if _, err := output(ctx, b.python, "-c", "import "+strings.Join(modules, ", ")); err != nil {
		return cmp.Or[error](ctx.Err(), missing("a Python with "+strings.Join(modules, ", ")+"; name one in WORLDTICK_PYTHON"))
	}
	return nil
}
