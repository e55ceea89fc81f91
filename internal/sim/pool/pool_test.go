package pool

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/world"
)

func TestMain(m *testing.M) {
	switch Role() {
	case "crashing":
		Serve(world.Job{Model: func(clock.Clock) model.Model { panic("no weights") }})
	case "hanging":
		Serve(world.Job{Model: waitOnAMutex})
	case "looping":
		Serve(world.Job{Model: loopForEver})
	}
	os.Exit(m.Run())
}

func waitOnAMutex(clock.Clock) model.Model {
	var mu sync.Mutex
	for {
		mu.Lock()
	}
}

func loopForEver(clock.Clock) model.Model {
	for {
		runtime.Gosched()
	}
}

func parse(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func failureOf(t *testing.T, p *Pool, text string) outcome.Failure {
	t.Helper()
	result, err := p.Run(t.Context(), world.Job{Scenario: parse(t, text)})
	if err != nil || len(result.Failures) != 1 {
		t.Fatalf("got %+v, %v", result, err)
	}
	return result.Failures[0]
}

func TestAFailureKeepsTheLineOfTheCallersFile(t *testing.T) {
	p := New(1)
	defer p.Close()
	if f := failureOf(t, p, "# one\n# two\nexpect:\n\n  - server.steps == 0\n\n  - server.steps == 1\nduration: 1s\n"); f.Line != 7 {
		t.Errorf("got %+v, want line 7", f)
	}
}

func TestACrashIsOneRunsFailure(t *testing.T) {
	p := NewFor(1, "crashing")
	defer p.Close()
	for range 2 {
		if f := failureOf(t, p, "duration: 1s"); f.Rule != outcome.Crash || !strings.Contains(f.Message, "no weights") {
			t.Errorf("got %+v", f)
		}
	}
}

func TestAHangNamesWhereItWaitsAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	defer func(usual time.Duration) { patience = usual }(patience)
	patience = time.Second
	p := NewFor(1, "hanging")
	defer p.Close()
	result, err := p.Run(t.Context(), world.Job{Scenario: parse(t, "duration: 1s"), Files: world.Files{Video: filepath.Join(dir, "a.mp4")}})
	if err != nil || result.Passed() || result.Failures[0].Rule != outcome.Hang || !strings.Contains(result.Failures[0].Message, "waitOnAMutex") {
		t.Errorf("got %+v, %v", result, err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the unfinished video left %v", left)
	}
}

func TestTheEndOfTheContextEndsARun(t *testing.T) {
	p := NewFor(1, "hanging")
	defer p.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := p.Run(ctx, world.Job{Scenario: parse(t, "duration: 1s")}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
