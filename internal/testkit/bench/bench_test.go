package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

const benchmarkOutput = `goos: linux
BenchmarkStep/window=1x-2    40   9 ns/op   3.5 step-ms
BenchmarkStep/window=1x-2    40   9 ns/op   1.5 step-ms
BenchmarkStep/window=1x-2    40   9 ns/op   90 step-ms
BenchmarkH264/832x480        10   7 ns/op
BenchmarkCutOff-2            10   7
PASS
`

func TestFiguresAreMediansAndAnAbsentOneIsAnError(t *testing.T) {
	found := readFigures(benchmarkOutput)
	if got, err := found.medians("Step/window=1x step-ms", "H264/832x480 ns/op"); err != nil || !slices.Equal(got, []float64{3.5, 7}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := found.medians("CutOff ns/op"); err == nil {
		t.Error("a figure that was not printed has a value")
	}
}

func FuzzReadFigures(f *testing.F) {
	f.Add(benchmarkOutput)
	f.Fuzz(func(t *testing.T, printed string) {
		found := readFigures(printed)
		for key := range found {
			if _, err := found.medians(key); err != nil || len(strings.Split(key, " ")) != 2 {
				t.Errorf("%q: %v", key, err)
			}
		}
	})
}

func TestTheTableShowsMissesAndSkipsAndOutlivesAFailure(t *testing.T) {
	var printed, progress strings.Builder
	command := &cobra.Command{}
	command.SetContext(t.Context())
	command.SetOut(&printed)
	command.SetErr(&progress)
	broken := errors.New("broken")
	b := &bench{probe: "absent.py"}
	err := b.run(command, []group{
		{"latency", (*bench).latency},
		{"failing", func(*bench, context.Context) error { return broken }},
		{"timed", func(b *bench, _ context.Context) error {
			b.add(noSlower("slow", 0.1234, "theirs", 0.1, 1.1), noSlower("fast", 1500, "theirs", 3000, 1.1))
			return nil
		}},
	})
	if !errors.Is(err, broken) || strings.Contains(err.Error(), "latency") {
		t.Errorf("got error %v", err)
	}
	const want = `| Work | worldtick       | Baseline        | Target       | Met    |
| ---  | ---             | ---             | ---          | ---    |
| slow | 0.123 ms, 1.23x | theirs 0.100 ms | at most 1.1x | MISSED |
| fast | 1500 ms, 0.50x  | theirs 3000 ms  | at most 1.1x | yes    |

Skipped latency: needs the aiortc probe, which is not at "absent.py"; name it with 'make bench PROBE=FILE'.
`
	if !strings.HasSuffix(printed.String(), want) {
		t.Errorf("got\n%s", &printed)
	}
}

func TestUnknownRowsAreNamed(t *testing.T) {
	if _, err := choose([]string{"cache", "covert"}); err == nil || !strings.Contains(err.Error(), `"covert"; choose from latency, rewind`) {
		t.Errorf("got %v", err)
	}
}
