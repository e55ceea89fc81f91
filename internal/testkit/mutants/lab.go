package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/worldtick/worldtick/internal/testkit/mutants/mutant"
)

// grace is for the runs that are under way when the fuzzer's time is up. What they find after that does not count.
const grace = 30 * time.Second

// lab runs the fuzzer and the tests on the rewritten build.
type lab struct {
	options
	overlay string
	mutants int
}

func (l *lab) simulator() string { return filepath.Join(l.folder, "worldtick-sim") }

// run runs a command, with its output in a log, and ends every process that it leaves.
func (l *lab) run(ctx context.Context, limit time.Duration, log, setting string, command ...string) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	output, err := os.Create(filepath.Join(l.folder, log+".log"))
	if err != nil {
		return err
	}
	defer output.Close()
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	// Tests that build a program get the mutants too.
	child.Env = append(os.Environ(), setting, "GOFLAGS="+strings.TrimSpace(os.Getenv("GOFLAGS")+" -overlay="+l.overlay))
	child.Stdout, child.Stderr, child.SysProcAttr = output, output, &syscall.SysProcAttr{Setpgid: true}
	if err := child.Start(); err != nil {
		return err
	}
	defer syscall.Kill(-child.Process.Pid, syscall.SIGKILL) //nolint:errcheck // the group is usually gone
	if err := child.Wait(); err != nil {
		return fmt.Errorf("%w; see %s", cmp.Or(ctx.Err(), err), output.Name())
	}
	return nil
}

func switchedOn(number int) string { return mutant.ActiveVariable + "=" + strconv.Itoa(number) }

// survey runs a command with no mutant on, and returns a byte for each that it would have felt.
func (l *lab) survey(ctx context.Context, limit time.Duration, log string, command ...string) ([]byte, error) {
	path := filepath.Join(l.folder, "reached")
	if err := os.WriteFile(path, make([]byte, l.mutants+1), 0o644); err != nil {
		return nil, err
	}
	failure := l.run(ctx, limit, log, mutant.ReachedVariable+"="+path, command...)
	reached, err := os.ReadFile(path)
	return reached, cmp.Or(err, failure)
}

func (l *lab) fuzzCommand(out string) []string {
	budget := "--for=" + l.limit.String()
	if l.runs > 0 {
		budget = "--runs=" + strconv.Itoa(l.runs)
	}
	return []string{l.simulator(), "fuzz", "--seed", strconv.FormatUint(l.seed, 10), budget,
		"--jobs", strconv.Itoa(l.jobs), "--no-shrink", "--out", out}
}

// fuzz returns the name of the fuzzer's find, or nothing if the mutant survives.
// A find counts only if its scenario passes without the mutant.
func (l *lab) fuzz(ctx context.Context, s *site) string {
	name := fmt.Sprintf("%d-fuzz", s.number)
	out := filepath.Join(l.folder, name)
	err := l.run(ctx, l.limit, name, switchedOn(s.number), append(l.fuzzCommand(out), "--fail-fast")...)
	finds, _ := filepath.Glob(filepath.Join(out, "*.yaml"))
	if len(finds) == 0 {
		if err == nil || errors.Is(err, context.DeadlineExceeded) {
			return ""
		}
		return "the server does not start" // the same command passed with no mutant
	}
	if l.run(ctx, grace, name+"-sound", switchedOn(0), l.simulator(), "run", finds[0], "--reruns", "3") != nil {
		fmt.Printf("     %s fails without the mutant too, and does not count\n", finds[0])
		return ""
	}
	return filepath.Base(finds[0])
}

// testPackage is a package whose tests pass with no mutant on.
type testPackage struct {
	path    string
	took    time.Duration
	reached []byte
}

func testCommand(path string) []string {
	return []string{"go", "test", "-count=1", "-failfast", "-vet=off", "-timeout=20m", path}
}

// surveyTests returns the packages with tests, quickest first.
func (l *lab) surveyTests(ctx context.Context) ([]testPackage, error) {
	list := append([]string{"list", "-f", "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}"}, l.tests...)
	paths, err := exec.CommandContext(ctx, "go", list...).Output()
	if err != nil {
		return nil, fmt.Errorf("listing the tests: %w", err)
	}
	var packages []testPackage
	for i, path := range strings.Fields(string(paths)) {
		began := time.Now()
		reached, err := l.survey(ctx, time.Hour, fmt.Sprintf("tests-%d", i), testCommand(path)...)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			fmt.Printf("%s fails with no mutant on, and is left out: %v\n", path, err)
			continue
		}
		packages = append(packages, testPackage{path, time.Since(began), reached})
	}
	slices.SortFunc(packages, func(a, b testPackage) int { return cmp.Compare(a.took, b.took) })
	return packages, nil
}

// test returns the first package whose tests fail twice with the mutant, or nothing.
func (l *lab) test(ctx context.Context, s *site, packages []testPackage) string {
	for _, p := range packages {
		fails := func() bool {
			return l.run(ctx, 2*p.took+30*time.Second, fmt.Sprintf("%d-tests", s.number), switchedOn(s.number), testCommand(p.path)...) != nil
		}
		if p.reached[s.number] == 0 || !fails() {
			continue
		}
		if fails() {
			return p.path
		}
	}
	return ""
}
