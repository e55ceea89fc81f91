// Mutants scores the fuzzer and the tests on small bugs that are made
// mechanically. Run it with `make mutants`; docs/design/fuzzing.md explains the score.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	seed             uint64
	size, jobs, runs int
	limit            time.Duration
	packages, tests  []string
	only, folder     string
}

func (o *options) budget() string {
	if o.runs > 0 {
		return fmt.Sprint(o.runs, " runs")
	}
	return o.limit.String()
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "draws the sample, and seeds the fuzzer")
	flag.IntVar(&o.size, "sample", 100, "how many mutants")
	flag.DurationVar(&o.limit, "limit", time.Minute, "the fuzzer's time for each")
	flag.IntVar(&o.runs, "runs", 0, "give each mutant this many scenarios, in place of a time: for a busy machine")
	flag.IntVar(&o.jobs, "jobs", runtime.NumCPU(), "how many scenarios run at once")
	flag.StringVar(&o.only, "only", "", "try only these of the sample, as numbers with commas between")
	flag.StringVar(&o.folder, "out", "build/mutants", "the folder for the build, the logs and the finds")
	packages := flag.String("packages", "", "the packages to mutate")
	tests := flag.String("tests", "", "the packages whose tests try what the fuzzer leaves; none if empty")
	flag.Parse()
	o.packages, o.tests = strings.Fields(*packages), strings.Fields(*tests)
	if o.runs > 0 {
		o.limit = time.Hour
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := score(ctx, o)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

// prepare draws the sample, and builds the simulator with a switch for each of its mutants.
func prepare(ctx context.Context, o options) (*lab, []*site, error) {
	equivalent, err := readEquivalents(equivalentFile)
	if err != nil {
		return nil, nil, err
	}
	sites, err := findSites(o.packages)
	if err != nil {
		return nil, nil, err
	}
	sample, setAside := drawSample(sites, o.seed, o.size, equivalent)
	fmt.Printf("Seed %d draws %d of %d mutants, and sets %d aside as equivalent.\n", o.seed, len(sample), len(sites), len(setAside))
	for _, s := range setAside {
		fmt.Printf("  %s\n    %s\n", s.name, equivalent[s.name])
	}
	l := &lab{options: o, mutants: len(sample)}
	if l.folder, err = filepath.Abs(filepath.Join(o.folder, fmt.Sprint("seed-", o.seed))); err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(os.RemoveAll(l.folder), os.MkdirAll(l.folder, 0o755)); err != nil {
		return nil, nil, err
	}
	if l.overlay, err = writeOverlay(l.folder, sites); err != nil {
		return nil, nil, err
	}
	if o.only != "" {
		sample = slices.DeleteFunc(sample, func(s *site) bool { return !slices.Contains(strings.Split(o.only, ","), fmt.Sprint(s.number)) })
	}
	return l, sample, l.run(ctx, time.Hour, "build", switchedOn(0), "go", "build", "-o", l.simulator(), "./cmd/worldtick-sim")
}

// score prints a line for each mutant with the count so far, so that a run that is cut off still has a figure.
func score(ctx context.Context, o options) error {
	l, sample, err := prepare(ctx, o)
	if err != nil {
		return err
	}
	fmt.Printf("Fuzzing for %s with no mutant on.\n", o.budget())
	reached, err := l.survey(ctx, o.limit+grace, "fuzz", l.fuzzCommand(filepath.Join(l.folder, "finds"))...)
	if finds, _ := filepath.Glob(filepath.Join(l.folder, "finds", "*.yaml")); len(finds) > 0 {
		fmt.Printf("The fuzzer fails with no mutant on, which can only lower its score: %v\n", err)
	} else if err != nil {
		return err
	}
	var survivors []*site
	unreached := 0
	for i, s := range sample {
		began, verdict, find := time.Now(), "SURVIVED", ""
		if reached[s.number] == 0 {
			verdict, unreached = "UNREACHED", unreached+1
		} else if find = l.fuzz(ctx, s); find != "" {
			verdict = "killed"
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if find == "" {
			survivors = append(survivors, s)
		}
		tell(s, verdict, time.Since(began), find, "fuzzer", i+1-len(survivors), i+1)
	}
	killed := len(sample) - len(survivors)
	fmt.Printf("The fuzzer alone kills %d of %d within %s each. It never reaches %d of them.\n", killed, len(sample), o.budget(), unreached)
	if len(o.tests) == 0 {
		return nil
	}
	return scoreTests(ctx, l, survivors, killed, len(sample))
}

func scoreTests(ctx context.Context, l *lab, survivors []*site, killed, total int) error {
	fmt.Println("Running the tests with no mutant on.")
	packages, err := l.surveyTests(ctx)
	if err != nil {
		return err
	}
	for _, s := range survivors {
		began, verdict := time.Now(), "SURVIVED"
		failed := l.test(ctx, s, packages)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failed != "" {
			verdict, killed = "killed", killed+1
		}
		tell(s, verdict, time.Since(began), failed, "suite", killed, total)
	}
	fmt.Printf("The fuzzer and the tests together kill %d of %d.\n", killed, total)
	return nil
}

func tell(s *site, verdict string, took time.Duration, by, judge string, killed, tried int) {
	fmt.Printf("%3d  %-9s %5.1fs  %s %d/%d  %s\n     line %d of %s\n", s.number, verdict, took.Seconds(), judge, killed, tried, by, s.line, s.name)
}
