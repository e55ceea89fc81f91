package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/testkit/needs"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

// python returns "-- python FILE ARGS..." for a file under python/, with the checkout's package on its path.
func python(t testing.TB, file string, args ...string) []string {
	folder := filepath.Join(needs.Root(), "python")
	return append([]string{"--", "env", "PYTHONPATH=" + folder, needs.Python(t, "numpy"), filepath.Join(folder, file)}, args...)
}

func planted(t testing.TB, class string) []string { return python(t, "tests/planted/bugs.py", class) }

func twoRanks(t testing.TB) []string {
	needs.Python(t, "torch")
	worker := python(t, "examples/ranks.py")
	return slices.Insert(worker, len(worker)-1, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2")
}

func call(command *cobra.Command, worker []string, args ...string) (status int, output string) {
	var out strings.Builder
	command.SetArgs(append(args, worker...))
	command.SetOut(&out)
	command.SetErr(&out)
	return cli.Execute(command), out.String()
}

func scenarioFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const pressesD = `duration: 6s
model: {step_time: 100ms}
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: tap, key: d, every: 1s}
`

func TestAWorkerRepeatsInBothFidelities(t *testing.T) {
	t.Parallel()
	path := scenarioFile(t, pressesD+"expect: [player.freezes == 0, player.frames_wrong == 0, player.latency.count >= 4, player.latency.max < 500ms]")
	for _, fidelity := range []string{"core", "full"} {
		status, output := call(newRunCommand(), planted(t, "Correct"), path, path, "--fidelity", fidelity, "--reruns", "1", "--json")
		var result struct {
			Frames string `json:"frames_sha256"`
		}
		if err := json.NewDecoder(strings.NewReader(output)).Decode(&result); status != 0 || err != nil || len(result.Frames) != 64 {
			t.Errorf("%s: status %d, %v:\n%s", fidelity, status, err, output)
		}
	}
}

func TestACrashRestartsOneOfTwoWorkers(t *testing.T) {
	t.Parallel()
	path := scenarioFile(t, `duration: 12s
fidelity: core
model: {step_time: 100ms}
server: {workers: 2, max_sessions: 2, script: [{at: 2s, do: crash, down: 3s}]}
clients:
  first: {script: [{at: 0s, do: connect}, {at: 9s, do: reload}]}
  second: {script: [{at: 500ms, do: connect}]}
expect: [server.sessions_opened == 3, first.frames_recent > 0, second.freezes == 0, second.errors == 0]
`)
	if status, output := call(newRunCommand(), planted(t, "Correct"), path); status != 0 {
		t.Error(output)
	}
}

func TestRanksRunUnderTorchrun(t *testing.T) {
	t.Parallel()
	if status, output := call(newRunCommand(), twoRanks(t), scenarioFile(t, pressesD+"expect: [player.frames_shown > 50]"), "--fidelity", "core"); status != 0 {
		t.Error(output)
	}
}

func TestAWorkerThatDiesOrHangsFailsTheRunAndIsGone(t *testing.T) {
	t.Parallel()
	for class, cause := range map[string]string{"Dies": "exited with status 3", "Hangs": "hung: it took over 2s"} {
		status, output := call(newRunCommand(), planted(t, class), scenarioFile(t, pressesD), "--call-timeout", "2s")
		found := regexp.MustCompile(`last words of (\d+)`).FindStringSubmatch(output)
		if status != 1 || !strings.Contains(output, cause) || found == nil {
			t.Fatalf("%s: want %q and its last words, got status %d:\n%s", class, cause, status, output)
		}
		if pid, _ := strconv.Atoi(found[1]); syscall.Kill(pid, 0) == nil {
			t.Errorf("%s: process %d is still there", class, pid)
		}
	}
}

func TestAWrongWorkerIsExplained(t *testing.T) {
	t.Parallel()
	path := scenarioFile(t, pressesD)
	for want, args := range map[string][]string{
		"KeyError: 'Missing'":   planted(t, "Missing"),
		"no-such-program":       {"--", "no-such-program"},
		`goes after "--"`:       {"python", "m.py"},
		`did you mean "memory"`: append([]string{"--skip", "memroy"}, planted(t, "Correct")...),
		"add its command":       {"--skip", "memory"},
	} {
		if status, output := call(newRunCommand(), args, path); status != 2 || !strings.Contains(output, want) {
			t.Errorf("%q: want status 2 and %q, got %d:\n%s", args, want, status, output)
		}
	}
}
