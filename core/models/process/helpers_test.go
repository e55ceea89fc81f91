package process_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const patience = 2 * time.Minute

type logBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (l *logBuffer) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(data)
}

func (l *logBuffer) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// subject is a process model under test.
type subject struct {
	model.Model
	t   testing.TB
	log *logBuffer
}

func testModel(t testing.TB, arguments ...string) process.Options {
	return process.Options{Command: append([]string{needs.Python(t, "numpy"), "testdata/models.py"}, arguments...)}
}

func newSubject(t testing.TB, options process.Options) *subject {
	log := &logBuffer{}
	options.Logger = slog.New(slog.NewTextHandler(log, nil))
	s := &subject{process.New(options), t, log}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
		if t.Failed() {
			t.Logf("the log:\n%.8000s", log)
		}
	})
	return s
}

// begin loads the model and starts a rollout.
func (s *subject) begin() model.Rollout {
	s.t.Helper()
	check(s.t, s.Load(s.t.Context()))
	rollout, err := s.Start(s.t.Context(), model.Start{})
	check(s.t, err)
	return rollout
}

// obey is a step in which the model Obedient evaluates an expression.
func obey(expression string) *model.Step {
	return &model.Step{Frames: 2, Input: input.Sample{Prompt: expression}}
}

func (s *subject) eval(rollout model.Rollout, expression string) model.Chunk {
	s.t.Helper()
	chunk, err := rollout.Step(s.t.Context(), obey(expression))
	check(s.t, err)
	if chunk.Release != nil {
		s.t.Cleanup(chunk.Release)
	}
	return chunk
}

func (s *subject) lost() <-chan error { return s.Model.(model.Watched).Lost() }

func (s *subject) awaitLoss() error {
	s.t.Helper()
	select {
	case err := <-s.lost():
		return err
	case <-time.After(patience):
		s.t.Fatal("the loss was never reported")
		return nil
	}
}

func (s *subject) awaitLog(text string) {
	s.t.Helper()
	eventually(s.t, "the log has "+text, func() bool { return strings.Contains(s.log.String(), text) })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFatal(t testing.TB, err error, text string) {
	t.Helper()
	if !model.IsFatal(err) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v (fatal: %v), want a fatal error with %q", err, model.IsFatal(err), text)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// awaitDeath takes a zombie as dead, since a container may have nothing that reaps orphans.
func awaitDeath(t testing.TB, pid any) {
	t.Helper()
	number := int(pid.(float64))
	eventually(t, fmt.Sprint("process ", number, " is gone"), func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", number))
		return errors.Is(syscall.Kill(number, 0), syscall.ESRCH) || bytes.Contains(stat, []byte(") Z "))
	})
}
