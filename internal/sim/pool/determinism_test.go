//go:build unix

package pool

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/world"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// stutter stops and continues a process until the test ends. Each stop is long
// enough for the runtime to preempt whichever goroutine was running.
func stutter(t *testing.T, process *os.Process) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for t.Context().Err() == nil {
			_ = process.Signal(syscall.SIGSTOP)
			time.Sleep(12 * time.Millisecond)
			_ = process.Signal(syscall.SIGCONT)
			time.Sleep(15 * time.Millisecond)
		}
	}()
	t.Cleanup(func() { <-done })
}

func TestTwentyLossyRunsGiveOneTrace(t *testing.T) {
	requireOneTrace(t, "sessions/three-lossy.yaml")
}

func TestBurstsOfMessagesGiveOneTrace(t *testing.T) {
	requireOneTrace(t, "found/messages-share-a-packet.yaml")
}

// requireOneTrace makes twenty runs, most of them in a process that stutters.
func requireOneTrace(t *testing.T, name string) {
	t.Parallel()
	s, err := scenario.Load(filepath.Join(needs.Root(), "scenarios", name))
	if err != nil {
		t.Fatal(err)
	}
	child, err := start(servePattern)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(child.close)
	run := func(tracePath string) string {
		result, err := child.run(t.Context(), world.Job{Scenario: s, Files: world.Files{Trace: tracePath}})
		if err != nil || result.TraceSHA256 == "" {
			t.Fatalf("%v, %+v", err, result)
		}
		return result.TraceSHA256
	}
	firstPath, laterPath := filepath.Join(t.ArtifactDir(), "first.trace"), filepath.Join(t.ArtifactDir(), "later.trace")
	first := run(firstPath)
	s.Seed++
	if run("") == first {
		t.Error("another seed gave the same trace")
	}
	s.Seed--
	for rerun := 1; rerun < 20; rerun++ {
		if rerun == 5 {
			stutter(t, child.command.Process)
		}
		if run(laterPath) != first {
			t.Fatalf("rerun %d gave another trace; with -artifacts, compare %s and %s", rerun, firstPath, laterPath)
		}
	}
}
