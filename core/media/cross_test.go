package media_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestCrossCompilesForArm64(t *testing.T) {
	build := exec.CommandContext(t.Context(), needs.Program(t, "go"), "build", ".")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if printed, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
}
