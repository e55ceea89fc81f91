package needs

import (
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Programs builds worldtick and worldtick-sim, and returns their folder. All
// packages share it, so that only the first pays for linking.
func Programs(t testing.TB) string {
	t.Helper()
	folder := filepath.Join(Root(), "build", "test-programs")
	buildPrograms.Do(func() {
		// Without the commit's stamp, a binary is up to date until its source changes.
		build := exec.Command("go", "build", "-buildvcs=false", "-o", folder+"/", "./cmd/...")
		build.Dir = Root()
		buildOutput, buildErr = build.CombinedOutput()
	})
	if buildErr != nil {
		t.Fatalf("building the programs: %v\n%s", buildErr, buildOutput)
	}
	return folder
}

var (
	buildPrograms sync.Once
	buildOutput   []byte
	buildErr      error
)
