package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestBaselineFailsOnlyWhatGotWorse(t *testing.T) {
	inFolderOfScenarios(t)
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("taps.yaml", "extends: good.yaml\nduration: 20s\nclients: {player: {script: [{at: 0s, do: connect}, {at: 2s, do: tap, key: w, every: 1130ms}]}}")
	_, last, _ := callRun("taps.yaml --json")
	var pretty bytes.Buffer
	_ = json.Indent(&pretty, []byte("["+last+"]"), "", "  ")
	for path, text := range map[string]string{
		"last.json": last, "list.json": pretty.String(), "empty.json": "", "log.json": last + "\nok  taps.yaml\n",
		"later.json": strings.Replace(last, `"version":1`, `"version":2`, 1), "others.json": strings.ReplaceAll(last, "player.", "someone."),
	} {
		write(path, text)
	}
	const gate = "taps.yaml --baseline last.json --tolerance 5% "
	expectRun(t, gate, 0, "no difference from the baseline")
	expectRun(t, gate+"--set model.step_time=200ms", 0, "-33.3%  better")
	expectRun(t, gate+"--set model.step_time=310ms", 0, "+3.3%  within tolerance")
	expectRun(t, "taps.yaml --baseline list.json --set model.step_time=310ms", 1, "player.latency.p50 got worse")
	expectRun(t, gate+"--set link.delay=80ms", 1, "player.latency.p50 got worse", "--set link.delay=80ms")
	expectRun(t, gate+"--set model.start_time=1m --json", 1, "player.fps got worse: from 15.7 to 0\n")
	expectRun(t, gate+"good.yaml", 0, "the baseline has no result for this scenario")
	expectRun(t, "taps.yaml --baseline others.json", 1, "no metric of this scenario's clients")
	for line, want := range map[string]string{
		"taps.yaml --baseline empty.json":           "empty.json has no results",
		"taps.yaml --baseline log.json":             "log.json:3: this is not a run's result",
		"taps.yaml --baseline later.json":           "not version 2",
		"good.yaml false.yaml --baseline last.json": "no result for any of these",
		"taps.yaml --tolerance 5%":                  "needs --baseline",
		gate + "--tolerance 5":                      "--tolerance: ",
		gate + "--junit last.json":                  "is the baseline",
		"taps.yaml --set model.step_tim=1s":         `did you mean "step_time"`,
	} {
		expectRun(t, line, 2, want)
	}
}
