package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/tools/cli"
)

func callWith(command *cobra.Command, line string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	command.SetArgs(strings.Fields(line))
	command.SetOut(&out)
	command.SetErr(&errs)
	return cli.Execute(command), out.String(), errs.String()
}

const quickPlan = "--set fidelity=core --set duration=20s --seeds 2 --margin 1.1 --json "

// A chunk plays for 750 ms, and a step takes 300 ms unless the line says otherwise.
func TestPlanFindsHowManyFit(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]struct {
		players         int
		policy, oneMore string
	}{
		"--policy aligned,eager --limit latency.p90<=1.5s --set fidelity=full": {2, "eager", "the model has no time left"},
		"--policy aligned --workers 2":                                         {4, "aligned", "fps >= 15."},
		"--policy aligned --set model.batch_time=130ms":                        {4, "aligned", "fps >= 15."},
		"--policy aligned --set model.step_time=250ms --set duration=60s":      {2, "aligned", "fps >= 15."},
		"--set model.step_time=100ms --limit latency.p90<=300ms":               {1, "rewind", "latency.p90 <= 300ms"},
		"--policy aligned --set model.step_time=10ms --max-players 4":          {4, "aligned", "The search stopped at 4"},
		"--policy aligned --limit latency.p90<=200ms":                          {0, "", "latency.p90 <= 200ms"},
	} {
		status, stdout, stderr := callWith(newPlanCommand(), quickPlan+line)
		var got struct {
			Players int
			Policy  string `json:"input_policy"`
			OneMore string `json:"one_more"`
		}
		if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Players != want.players || got.Policy != want.policy ||
			!strings.Contains(got.OneMore, want.oneMore) || (status == 0) != (want.players > 0) {
			t.Errorf("%s: want %v, got status %d:\n%s%s", line, want, status, stdout, stderr)
		}
		page, _ := os.ReadFile("plan/plan.html")
		settings, _ := os.ReadFile("plan/server.yaml")
		if strings.Count(string(page), "<svg") != 2 || strings.Contains(string(settings), "input_policy: "+want.policy) != (want.players > 0) {
			t.Errorf("%s: the page has %d bytes, and the settings are %q", line, len(page), settings)
		}
	}
}

func TestPlanOfASmallWorkerKeepsTheLinkAndTheGivenStepTime(t *testing.T) {
	worker := strings.Join(planted(t, "Correct"), " ")
	line := "--set duration=8s --set model.step_time=10s --seeds 1 --margin 1.1 --policy eager --limit first_frame<=5s --limit fps>=0 --out " + t.TempDir()
	if status, stdout, stderr := callWith(newPlanCommand(), line+" "+worker); status != 1 || !strings.Contains(stdout, "first_frame") {
		t.Errorf("a step of 10 s should miss the limit, but got status %d:\n%s%s", status, stdout, stderr)
	}
	if _, stdout, stderr := callWith(newPlanCommand(), line+" --set model.step_time=5ms --max-players 1 "+worker); !strings.Contains(stdout, " full ") {
		t.Errorf("the answer was not confirmed in full fidelity:\n%s%s", stdout, stderr)
	}
}

func TestPlanRefusesBadQuestions(t *testing.T) {
	inFolderOfScenarios(t)
	if err := os.WriteFile("server.yaml", []byte("max_sessions: 3"), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"--out .": "server.yaml was not written by a plan", "--limit latency.p90": "in quotes", "--limit bob.fps>1": `"bob"`,
		"--link 5g": "bad-lte", "--policy quick": "eager", "--margin -1": "playout_margin", "good.yaml": "no client presses a key",
	} {
		if status, _, stderr := callWith(newPlanCommand(), line); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: want %q, got status %d: %s", line, want, status, stderr)
		}
	}
}

func TestOnlyAStrictSweepFailsOnAnUnmetLimit(t *testing.T) {
	const sweep = "--set fidelity=core --set duration=10s --csv - "
	for line, want := range map[string]struct {
		status int
		text   string
	}{
		"--vary model.step_time=100ms,700ms --limit latency.p50<1.2s":          {0, ",unmet\n"},
		"--vary model.step_time=100ms,700ms --limit latency.p50<1.2s --strict": {1, "model.step_time=700ms, seed 1: expected player.latency.p50"},
		"--vary model.step_time=100ms,200ms --limit latency.p50<1.2s --strict": {0, ",ok\n"},
		"--vary link.loss=0%,100%": {0, ",starved\n"},
		"--vary link.loss=1%,2%":   {0, "warning: every value of link.loss gave the same run"},
	} {
		if status, stdout, stderr := callWith(newSweepCommand(), sweep+line); status != want.status || !strings.Contains(stdout+stderr, want.text) {
			t.Errorf("%s: want %v, got status %d:\n%s%s", line, want, status, stdout, stderr)
		}
	}
}
