package sim_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/testkit/needs"
	"github.com/worldtick/worldtick/sim"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFullRunsTheCallersModelInAChild(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "tapping.yaml"), tapping)
	processors, gcPercent := runtime.GOMAXPROCS(0), debug.SetGCPercent(77)
	defer debug.SetGCPercent(gcPercent)

	inCore := sim.Test(t, path, lampAt(100*time.Millisecond))
	if _, measured := inCore.Metrics["player.bitrate"]; measured {
		t.Error("the default fidelity has a codec")
	}
	quick := sim.Test(t, path, lampAt(100*time.Millisecond), sim.Full())
	slow := sim.Test(t, write(t, path, tapping+"fidelity: full\n"), lampAt(200*time.Millisecond))
	if quick.Metrics["player.bitrate"] == 0 || slow.Metrics["player.bitrate"] == 0 {
		t.Errorf("no video was encoded: %v", quick.Metrics)
	}
	if added := slow.Metrics["player.latency.p50"] - quick.Metrics["player.latency.p50"]; added < 0.099 || added > 0.101 {
		t.Errorf("a step of 100 ms more added %v s, so a child ran another call's model", added)
	}
	if runtime.GOMAXPROCS(0) != processors || debug.SetGCPercent(77) != 77 {
		t.Error("the caller's runtime settings changed")
	}
}

func TestFuzzPassesASoundModel(t *testing.T) {
	t.Run("core (default)", func(t *testing.T) { sim.Fuzz(t, lampAt(100*time.Millisecond), sim.Runs(20)) })
	t.Run("full (child)", func(t *testing.T) { sim.Fuzz(t, lampAt(100*time.Millisecond), sim.Runs(2), sim.Full()) })
}

type leaky struct{ lamp }

func (leaky) Load(context.Context) error {
	go func() { <-make(chan int) }()
	return nil
}

func TestRunNamesAGoroutineThatTheModelLeaves(t *testing.T) {
	result, err := sim.Run("duration: 1s", func(clk clock.Clock) model.Model { return leaky{lamp{clock: clk}} })
	if err != nil || len(result.Failures) != 1 || !strings.Contains(result.Report, "leaky.Load") {
		t.Fatalf("got %+v, %v", result, err)
	}
}

func TestRunRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"duration: 1s\nfidelity: full":            "needs sim.Test",
		"duration: 1s\nsead: 4":                   "scenario:2",
		"duration: 1s\nserver: {max_sessions: 2}": `model "lamp" can hold 1`,
	} {
		if _, err := sim.Run(text, lampAt(0)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

const outsideTest = `package sim_test

import (
	"context"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/sim"
)

func TestSound(t *testing.T) {
	sim.Test(t, "tapping.yaml", lampAt(100*time.Millisecond), sim.Full(), sim.Timeline("run.html"), sim.Video("run.mp4"))
}

type brittle struct{ lamp }

func (b brittle) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	if start.Generation > 0 {
		panic("cannot reset")
	}
	return b, nil
}

func TestBrittle(t *testing.T) {
	sim.Fuzz(t, func(clk clock.Clock) model.Model { return brittle{lamp{clk, 100 * time.Millisecond}} }, sim.Runs(300))
}
`

func TestAnotherModuleCanUseIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum", "sim/example_test.go"} {
		text, err := os.ReadFile(filepath.Join(needs.Root(), name))
		if err != nil {
			t.Fatal(err)
		}
		const ours = "github.com/worldtick/worldtick"
		header := "module example.com/lamp\nrequire " + ours + " v0.0.0\nreplace " + ours + " => " + strconv.Quote(needs.Root())
		write(t, filepath.Join(dir, filepath.Base(name)), strings.Replace(string(text), "module "+ours, header, 1))
	}
	write(t, filepath.Join(dir, "tapping.yaml"), tapping)
	write(t, filepath.Join(dir, "lamp_test.go"), outsideTest)
	command := exec.CommandContext(t.Context(), needs.Program(t, "go"), "test", "-v", "-vet=off", "-run=^Test")
	command.Dir = dir
	output, _ := command.CombinedOutput()
	for _, want := range []string{"--- PASS: TestSound", "--- FAIL: TestBrittle", "cannot reset", "lamp_test.go:21", "do: reset"} {
		if !strings.Contains(string(output), want) {
			t.Fatalf("the output lacks %q:\n%s", want, output)
		}
	}
	for _, name := range []string{"run.html", "run.mp4"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() < 1000 {
			t.Errorf("%s was not written: %v", name, err)
		}
	}
}
