package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOneBuildHoldsEveryMutant(t *testing.T) {
	want := map[string]string{
		"remove `fmt.Print(total, \" \")`": "",
		"change + to - in `min(n, 2) + 1`": "0 2 1",
		"swap min and max in `min(n, 2)`":  "3 4 4",
		"negate `n > 1 && n+1 <= 3`":       "3 3 4",
		"drop the operand `n > 1`":         "3 4 3",
		"drop the operand `n+1 <= 3`":      "2 4 4",
		"change > to >= in `n > 1`":        "3 4 3",
		"change <= to < in `n+1 <= 3`":     "2 3 3",
		"change + to - in `n+1`":           "2 4 4",
		"remove `total++`":                 "2 3 3",
	}
	sites, err := findSites([]string{"./testdata/sample"})
	if err != nil || len(sites) != len(want) {
		t.Fatalf("%d mutants, %v", len(sites), err)
	}
	drawSample(sites, 1, len(sites), nil)
	folder := t.TempDir()
	overlay, err := writeOverlay(folder, sites)
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(folder, "sample")
	if output, err := exec.Command("go", "build", "-overlay", overlay, "-o", program, "./testdata/sample").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	want["none"] = "2 4 3"
	for _, s := range append(sites, &site{name: "main: none"}) {
		command := exec.Command(program)
		command.Env = append(os.Environ(), switchedOn(s.number))
		output, err := command.Output()
		_, change, _ := strings.Cut(s.name, "main: ")
		if expected, known := want[change]; err != nil || !known || strings.TrimSpace(string(output)) != expected {
			t.Errorf("%s printed %q, want %q; %v", change, output, expected, err)
		}
	}
}

func TestAnEquivalentMutantGivesWayToTheNext(t *testing.T) {
	sites := []*site{{name: "a"}, {name: "b"}, {name: "c"}, {name: "d"}}
	all, _ := drawSample(sites, 7, 4, nil)
	sample, setAside := drawSample(sites, 7, 2, map[string]string{all[0].name: "a reason"})
	if !slices.Equal(sample, all[1:3]) || !slices.Equal(setAside, all[:1]) {
		t.Errorf("drew %v and set aside %v, of %v", sample, setAside, all)
	}
}

func TestAnEquivalentMutantNeedsAReason(t *testing.T) {
	if _, err := readEquivalents("# head\n\nfile.go: f: remove `x++`\n"); err == nil {
		t.Error("an entry with no reason was taken")
	}
	if _, err := readEquivalents(equivalentFile); err != nil {
		t.Error(err)
	}
}
