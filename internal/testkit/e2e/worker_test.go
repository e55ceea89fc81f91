package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// faultyWorker goes wrong at a key press. It loads once the file named by its argument exists.
const faultyWorker = `
import os, signal, sys, time
import numpy as np
import worldtick

class Faulty(worldtick.Model):
    info = worldtick.Info(name="faulty", width=64, height=48, fps=30, frames=2, keys=dict.fromkeys("khwe", "Fail"))

    def load(self):
        while not os.path.exists(sys.argv[1]):
            time.sleep(0.02)

    def reset(self, start):
        print("a rollout for session", start.session)

    def step(self, step):
        if "k" in step.keys:
            os.kill(os.getpid(), signal.SIGKILL)
        if "h" in step.keys:
            time.sleep(600)
        if "e" in step.keys:
            raise KeyError("no such layer")
        return np.zeros((2, 48, 32 if "w" in step.keys else 64, 3), np.uint8)

worldtick.serve(Faulty())
`

func TestWorkerFaultsAreVisibleAndPlayResumes(t *testing.T) {
	t.Parallel()
	weights := filepath.Join(t.TempDir(), "weights")
	s := serve(t, "--step-timeout", "3s", "--", needs.Python(t, "numpy"), writeFile(t, "faulty.py", faultyWorker), weights)
	if _, health := s.get("/healthz"); !strings.Contains(health, `"runtime_ready":false`) || !strings.Contains(health, "loading") {
		t.Errorf("while the model loads, /healthz says %s", health)
	}
	if err := os.WriteFile(weights, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for lives, fault := range []struct{ key, told, logged string }{
		// A lost worker's own words stay in the log.
		{"k", "stopped unexpectedly", "died (signal: killed)"},
		{"w", "stopped unexpectedly", "its frames are 32x48, and the model declares 64x48"},
		{"h", "time limit", "in step"},
		{"e", "KeyError: 'no such layer'", "Traceback"},
	} {
		eventually(t, "a warm-up and a free place", func() bool {
			status, _ := s.get("/readyz")
			return status == http.StatusOK && strings.Count(s.output.String(), "a rollout for session 0") == lives+1
		})
		player, _ := play(t, s.url)
		player.act("keydown", fault.key)
		reason := player.waitMessage(t, "closed")["reason"]
		if told := fmt.Sprint(player.messages("error")); !strings.Contains(told, fault.told) || (reason != "model_failed" && reason != "timeout") {
			t.Errorf("key %s: the player was told %s, and then %v", fault.key, told, reason)
		}
		eventually(t, "the log to say "+fault.logged, func() bool { return strings.Contains(s.output.String(), fault.logged) })
	}
	s.terminate()
	if code := s.exitCode(); code != 0 {
		t.Errorf("the server exited with %d", code)
	}
}

func TestWorkerThatCannotLoadStopsTheServer(t *testing.T) {
	t.Parallel()
	s := startProcess(t, exec.Command(worldtick(t), "serve", "--listen", "127.0.0.1:0", "--", needs.Python(t), "-c", "import flash_attn_9"))
	if code := s.exitCode(); code != 1 || !strings.Contains(s.output.String(), "it printed: ModuleNotFoundError") {
		t.Errorf("the server exited with %d", code)
	}
}

func TestWorkerDoctorWritesAScenarioThatPasses(t *testing.T) {
	t.Parallel()
	python, out := needs.Python(t, "numpy"), filepath.Join(t.TempDir(), "measured.yaml")
	doctor := func(arguments ...string) (int, string) {
		p := startProcess(t, exec.Command(worldtick(t), append([]string{"doctor", "--steps", "4", "--out", out}, arguments...)...))
		return p.exitCode(), p.output.String()
	}
	small := []string{"--", python, workerExample("pattern.py"), "--width", "160", "--height", "96"}
	if code, output := doctor(append(small, "--frames", "1", "--step-time", "0.1")...); code != 1 || !strings.Contains(output, "cannot keep real time") {
		t.Errorf("a slow model: status %d\n%s", code, output)
	}
	if code, output := doctor(append([]string{"--input", "seed=1"}, small...)...); code != 2 || !strings.Contains(output, "takes no start inputs") {
		t.Errorf("a wrong input: status %d\n%s", code, output)
	}
	if code, output := doctor(small...); code != 0 || !strings.Contains(output, "keeps real time") {
		t.Fatalf("a quick model: status %d\n%s", code, output)
	}
	if output, err := exec.Command(built("worldtick-sim-for-doctor", "./cmd/worldtick-sim")(t), "run", out).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
