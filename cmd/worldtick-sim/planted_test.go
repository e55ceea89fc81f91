package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// plantedBugs are the classes in python/tests/planted/bugs.py. The quick ones are part of every test run.
var plantedBugs = []struct {
	class, check, says string
	quick              bool
}{
	{"SharedCache", "replay", "cause: state is shared between players", true},
	{"CacheSurvivesReset", "replay", "cause: state survives a reset", true},
	{"Unseeded", "replay", "cause: no seed", false},
	{"SeededOnce", "replay", "survives a reset", false},
	{"FirstSceneForGood", "replay", "survives a reset", false},
	{"PromptIgnoredAfterReset", "replay", "survives a reset", false},
	{"RewindForgetsRng", "replay", "cause: rewind does not undo", false},
	{"BatchSharesPrompt", "replay", "a batch mixes them up", false},
	{"PromptMissedOnFirstStep", "controls", `"night" does not change the picture after a reset`, false},
	{"KeyIgnored", "controls", `the key "s" does not change`, true},
	{"ControlReadOnce", "controls", `the control "fog" does not change`, false},
	{"PositionSticks", "controls", "late in a rollout", false},
	{"TableRunsOut", "errors", "IndexError", false},
	{"PositionOverflows", "finite", "NaN or infinity", true},
	{"DiagonalDividesByZero", "finite", "NaN or infinity", false},
	{"WrongRange", "range", "the declared range is -1 to 1", false},
	{"CastToBlack", "blank", "every frame is black", false},
	{"KeepsEveryRollout", "memory", "grows with each rollout", true},
}

func thorough() bool { return os.Getenv("WORLDTICK_SOAK") != "" }

func TestFuzzFindsPlantedPythonBugs(t *testing.T) {
	for _, bug := range plantedBugs {
		if !bug.quick && !thorough() {
			continue
		}
		t.Run(bug.class, func(t *testing.T) {
			t.Parallel()
			out, named := t.TempDir(), `check "`+bug.check+`" failed`
			status, output := call(newFuzzCommand(), planted(t, bug.class), "--seed", "1", "--runs", "100", "--out", out)
			saved, _ := filepath.Glob(filepath.Join(out, "*.yaml"))
			if status != 1 || !strings.Contains(output, named) || !strings.Contains(output, bug.says) || len(saved) != 1 {
				t.Fatalf("want %s and %q, got status %d:\n%s", named, bug.says, status, output)
			}
			if text, _ := os.ReadFile(saved[0]); strings.Count(string(text), "do:") > 9 {
				t.Errorf("it was not shrunk:\n%s", text)
			}
			if pictures, _ := filepath.Glob(filepath.Join(out, "*.png")); (len(pictures) == 1) != (bug.check == "replay") {
				t.Errorf("the pictures are %v", pictures)
			}
			if !thorough() {
				return
			}
			if _, output := call(newRunCommand(), planted(t, bug.class), saved[0], "--out", out); !strings.Contains(output, named) {
				t.Errorf("the saved scenario does not repeat it:\n%s", output)
			}
		})
	}
}

func TestFuzzPassesCorrectPythonModels(t *testing.T) {
	runs, workers := "4", map[string][]string{"Thorough": planted(t, "Thorough")}
	if thorough() {
		runs, workers["Correct"] = "100", planted(t, "Correct")
		for _, example := range []string{"waves", "pattern", "image_to_video", "text_to_video", "tiny", "doom"} {
			workers[example] = python(t, "examples/"+example+".py")
		}
		workers["ranks"] = twoRanks(t)
	}
	for name, worker := range workers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if status, output := call(newFuzzCommand(), worker, "--seed", "1", "--runs", runs, "--out", t.TempDir()); status != 0 {
				t.Error(output)
			}
		})
	}
}

// BenchmarkPythonInCore times a whole command, with the start of Python. Both models are numpy, 64x48 at 16 fps.
func BenchmarkPythonInCore(b *testing.B) {
	const seconds = 600
	path := scenarioFile(b, strings.NewReplacer("duration: 6s", "duration: 600s\nfidelity: core", "key: d", "key: w").Replace(pressesD))
	for model, worker := range map[string][]string{
		"pattern-12-frames": python(b, "examples/pattern.py", "--width", "64", "--height", "48"),
		"planted-4-frames":  planted(b, "Correct"),
	} {
		for checks, args := range map[string][]string{"checked": {path}, "unchecked": {path, "--skip", "all"}} {
			b.Run(model+"/"+checks, func(b *testing.B) {
				for b.Loop() {
					if status, output := call(newRunCommand(), worker, args...); status != 0 {
						b.Fatal(output)
					}
				}
				b.ReportMetric(float64(b.N)*seconds/b.Elapsed().Seconds(), "x-realtime")
			})
		}
	}
}
