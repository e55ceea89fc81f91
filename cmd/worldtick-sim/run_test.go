package main

import (
	"crypto/sha256"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/tools/cli"
)

const shortPlay = `duration: 3s
fidelity: core
clients:
  player:
    script:
      - {at: 0s, do: connect}
`

// inFolderOfScenarios moves the test to a new folder that holds these files.
func inFolderOfScenarios(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"good.yaml":    shortPlay,
		"false.yaml":   shortPlay + "expect:\n  - player.frames_shown > 99\n  - player.frames_recent > 99\n",
		"typo.yaml":    shortPlay + "expect:\n  - player.frames_shwon > 0\n",
		"skips.yaml":   shortPlay + "      - {at: 1s, do: vanish}\n      - {at: 2s, do: tap, key: w}\n",
		"empty.yaml":   "duration: 1s\nexpect: [server.steps > 0]\n",
		"crowded.yaml": shortPlay + "server: {max_sessions: 1001}\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func callRun(line string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	command := newRunCommand()
	command.SetArgs(append([]string{}, strings.Fields(line)...))
	command.SetOut(&out)
	command.SetErr(&errs)
	return cli.Execute(command), out.String(), errs.String()
}

func expectRun(t *testing.T, line string, wantStatus int, wants ...string) {
	t.Helper()
	status, stdout, stderr := callRun(line)
	for _, want := range wants {
		if status != wantStatus || strings.Count(stdout+stderr, want) != 1 {
			t.Fatalf("run %s: want status %d and %q once, got %d:\n%s%s", line, wantStatus, want, status, stdout, stderr)
		}
	}
}

func TestRunExplainsEachOutcome(t *testing.T) {
	inFolderOfScenarios(t)
	expectRun(t, "good.yaml", 0, "ok   good.yaml")
	expectRun(t, "skips.yaml", 0, "skipped 2 lines, the first of player at 2s: it has no connection")
	expectRun(t, "good.yaml false.yaml --seed 9", 1,
		"false.yaml:8: expected player.frames_shown > 99, but it is 42", "false.yaml:9:", "ends step 3",
		"worldtick-sim run false.yaml --seed 9 --fidelity core", "1 passed, 1 failed")
	expectRun(t, "good.yaml typo.yaml", 2, `typo.yaml:8: expect.0: unknown metric "frames_shwon"; did you mean "frames_shown"?`)
	expectRun(t, "empty.yaml --video a.mp4", 1, "expected server.steps > 0", "there were no frames")
	expectRun(t, "crowded.yaml", 2, "max_sessions")
	expectRun(t, "good.yaml --fidelity fast", 2, "unknown fidelity")
	expectRun(t, "good.yaml --update", 2, "--update needs --golden")
	expectRun(t, "good.yaml skips.yaml --html a.html", 2, "take one scenario")
	expectRun(t, "--trace good.yaml skips.yaml", 2, "could destroy a scenario")
	expectRun(t, "good.yaml --trace a --profile ./a", 2, "two outputs")
	expectRun(t, "good.yaml --junit missing/a.xml", 2, "there is no folder missing")
	expectRun(t, "good.yaml --trace "+strings.Repeat("a", 300), 2, "file name too long")
}

func TestRunPrintsOnlyJSONAndHashesTheTraceFile(t *testing.T) {
	inFolderOfScenarios(t)
	status, stdout, stderr := callRun("false.yaml --json --fidelity full --trace a.trace")
	var line struct {
		Scenario string
		Passed   bool
		Failures []string
		Hash     string  `json:"trace_sha256"`
		Virtual  float64 `json:"virtual_seconds"`
		Metrics  map[string]float64
	}
	if err := json.Unmarshal([]byte(stdout), &line); err != nil || status != 1 || !strings.Contains(stderr, "Events around") {
		t.Fatalf("status %d, %v:\n%s%s", status, err, stdout, stderr)
	}
	trace, _ := os.ReadFile("a.trace")
	if line.Scenario != "false.yaml" || line.Passed || len(line.Failures) != 2 || line.Virtual != 3 ||
		line.Metrics["player.bitrate"] == 0 || line.Hash != fmt.Sprintf("%x", sha256.Sum256(trace)) {
		t.Errorf("got %+v", line)
	}
}

func TestRunWritesJUnit(t *testing.T) {
	inFolderOfScenarios(t)
	expectRun(t, "good.yaml false.yaml --junit report.xml", 1, "1 failed")
	var report struct {
		Cases []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	text, _ := os.ReadFile("report.xml")
	err := xml.Unmarshal(text, &report)
	if c := report.Cases; err != nil || len(c) != 2 || c[0].Failure != "" || !strings.Contains(c[1].Failure, "frames_shown > 99") {
		t.Errorf("%v:\n%s", err, text)
	}
}

func TestAGoldenMismatchShowsTheFirstEventThatDiffers(t *testing.T) {
	inFolderOfScenarios(t)
	expectRun(t, "good.yaml --golden golden", 1, "there is no golden trace")
	expectRun(t, "good.yaml --golden golden --update", 0, "ok ")
	expectRun(t, "good.yaml --golden golden --fidelity full --reruns 1", 0, "ok ")
	if err := os.WriteFile("good.yaml", []byte(shortPlay+"      - {at: 1s, do: keydown, key: w}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expectRun(t, "good.yaml --golden golden", 1, "good.trace:12", "0.922  session 1  ends step 1", "+    1.000  player     keydown w")
}
