// Package needs lets a test ask for what a plain machine may lack. Without it
// the test is skipped with a message, or fails when CI=true.
package needs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Missing ends a test that cannot run here.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI=true, and this test needs "+format, args...)
	}
	t.Skipf("skipped: needs "+format, args...)
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s on PATH", name)
	}
	return path
}

// Python returns an interpreter that has the given modules: $WORLDTICK_PYTHON,
// or else python3.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	name := os.Getenv("WORLDTICK_PYTHON")
	if name == "" {
		name = "python3"
	}
	python := Program(t, name)
	const probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if exec.CommandContext(t.Context(), python, append([]string{"-c", probe}, modules...)...).Run() != nil {
		Missing(t, "a Python with %v; name one in WORLDTICK_PYTHON", modules)
	}
	return python
}

// Root returns the top folder of the checkout.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "." // a test binary that was carried to a machine without Go
	}
	return filepath.Dir(strings.TrimSpace(string(module)))
})

// Reference returns the path of a reference vector, a reference scenario or the probe.
func Reference(name string) string {
	return filepath.Join(Root(), "internal", "testkit", "reference", name)
}
