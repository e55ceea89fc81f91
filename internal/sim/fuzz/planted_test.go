package fuzz

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestEveryPlantedBugStillApplies(t *testing.T) {
	git := needs.Program(t, "git")
	patches, err := filepath.Glob(filepath.Join(needs.Root(), "internal", "sim", "fuzz", "planted-bugs", "*.patch"))
	if err != nil || len(patches) < 15 {
		t.Fatalf("%d patches, %v", len(patches), err)
	}
	for _, patch := range patches {
		check := exec.CommandContext(t.Context(), git, "-C", needs.Root(), "apply", "--check", patch)
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%s no longer fits the source; docs/design/fuzzing.md says how to write it again\n%s", filepath.Base(patch), output)
		}
	}
}
