package pool

import (
	"strings"
	"syscall"
	"testing"

	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/world"
)

// asPattern starts a child in a role, and has it watched as one that serves the pattern model.
func asPattern(t *testing.T, role string) *child {
	c, err := start(role)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	c.servesPattern = true
	return c
}

func TestADeadlockAndALoopAreToldApart(t *testing.T) {
	for role, words := range map[string][]string{"hanging": {"nothing ran", "waitOnAMutex"}, "looping": {"of processor time", "loopForEver"}} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			result, err := asPattern(t, role).run(t.Context(), world.Job{Scenario: parse(t, "duration: 1s"), Quick: true})
			if err != nil || result.Passed() || result.Failures[0].Rule != outcome.Hang {
				t.Fatalf("got %+v, %v", result, err)
			}
			for _, word := range words {
				if message := result.Failures[0].Message; !strings.Contains(message, word) {
					t.Errorf("no %q in %s", word, message)
				}
			}
		})
	}
}

func TestAChildThatMayNotRunIsNotBlamed(t *testing.T) {
	stopped, idle := asPattern(t, servePattern).command.Process, asPattern(t, servePattern).command.Process
	if err := stopped.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	for name, w := range map[string]watch{"stopped": {pid: stopped.Pid, selfContained: true, small: true}, "waiting for a worker": {pid: idle.Pid, small: true}} {
		for w.quiet < patience/2 {
			if hang := w.look(); hang != "" {
				t.Fatalf("%s: %s", name, hang)
			}
		}
	}
}
