package scenarios

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/sim/suite"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var update = flag.Bool("update", false, "rewrite the golden traces")

const golden = "../golden"

func load(t *testing.T, path string) []suite.File {
	t.Helper()
	files, err := suite.Load([]string{path})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func run(t *testing.T, files []suite.File, options suite.Options) {
	t.Helper()
	options.Jobs = runtime.GOMAXPROCS(0)
	if err := options.Check(files); err != nil {
		t.Fatal(err)
	}
	for result, err := range suite.Run(t.Context(), files, options) {
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(result.Name), func(t *testing.T) {
			if !result.Passed() {
				var report strings.Builder
				result.Explain(&report, "")
				t.Error(report.String())
			}
		})
	}
}

func TestEveryScenarioPassesAndMatchesItsGoldenTrace(t *testing.T) {
	run(t, load(t, "."), suite.Options{Golden: golden, Update: *update})
}

func TestEveryGoldenTraceHasAScenario(t *testing.T) {
	files := load(t, ".")
	entries, err := os.ReadDir(golden)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		path := filepath.Join(golden, entry.Name())
		if !slices.ContainsFunc(files, func(file suite.File) bool { return suite.GoldenPath(golden, file.Path) == path }) {
			t.Errorf("%s has no scenario; delete it", path)
		}
	}
}

func TestTheReferenceScenariosPass(t *testing.T) {
	run(t, load(t, needs.Reference("scenarios")), suite.Options{})
}
