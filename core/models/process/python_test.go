package process_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	program := exec.CommandContext(t.Context(), command[0], command[1:]...)
	program.Dir, program.Env = dir, append(os.Environ(), env...)
	output, err := program.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, output)
	}
	return string(output)
}

func TestThePythonPackage(t *testing.T) {
	if testing.Short() {
		t.Skip("all of it runs in other processes, which the race detector does not see")
	}
	t.Parallel()
	// These files need more than torch, and the rest still run without it.
	extras := map[string][]string{
		"test_gym.py":       {"gymnasium", "pygame"},
		"test_client.py":    {"websockets", "av"},
		"test_env.py":       {"gymnasium"},
		"test_reference.py": {"gymnasium"},
		"test_examples.py":  {"PIL", "safetensors", "vizdoom", "diffusers", "transformers", "accelerate"},
	}
	pytest := func(name string, modules []string, arguments ...string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := []string{needs.Python(t, append(modules, "pytest", "torch")...), "-m", "pytest", "-q", "-p", "no:cacheprovider"}
			run(t, "python", []string{"WORLDTICK_BIN=" + needs.Programs(t)}, append(command, arguments...)...)
		})
	}
	var ignored []string
	for file, modules := range extras {
		pytest(file, modules, "tests/"+file)
		ignored = append(ignored, "--ignore=tests/"+file)
	}
	pytest("the rest", nil, ignored...)
}

func TestTheTorchCachePassesTheVectors(t *testing.T) {
	t.Parallel()
	env := []string{"KVCACHE_VECTORS=" + needs.Reference("vectors/kvcache.jsonl")}
	output := run(t, "python", env, needs.Python(t, "pytest", "torch"),
		"-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/test_cache.py::test_reference_vectors")
	if !strings.Contains(output, "1 passed") {
		t.Error(output)
	}
}

func TestThePackageInstalls(t *testing.T) {
	t.Parallel()
	python := needs.Python(t, "pip", "setuptools", "numpy")
	// The released docs install from here, which is a link to python/.
	const folder = "core/models/process/python"
	pip := func(t *testing.T, verb string, arguments ...string) {
		offline := []string{python, "-m", "pip", verb, "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"}
		run(t, "", nil, append(offline, arguments...)...)
	}
	for name, source := range map[string]func(t *testing.T, checkout string) string{
		"folder": func(_ *testing.T, checkout string) string { return filepath.Join(checkout, folder) },
		"wheel": func(t *testing.T, checkout string) string {
			pip(t, "wheel", "--wheel-dir", checkout, filepath.Join(checkout, folder))
			wheels, _ := filepath.Glob(filepath.Join(checkout, "worldtick-*-py3-none-any.whl"))
			return strings.Join(wheels, "")
		},
		"git": func(t *testing.T, checkout string) string {
			git := needs.Program(t, "git")
			run(t, checkout, nil, git, "init")
			run(t, checkout, nil, git, "add", ".")
			run(t, checkout, nil, git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign", "-m", "test")
			return "git+file://" + checkout + "#subdirectory=" + folder
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkout, target := t.TempDir(), t.TempDir()
			check(t, os.CopyFS(filepath.Join(checkout, "python"), os.DirFS(filepath.Join(needs.Root(), "python"))))
			link, err := os.Readlink(filepath.Join(needs.Root(), folder))
			check(t, err)
			check(t, os.MkdirAll(filepath.Dir(filepath.Join(checkout, folder)), 0o755))
			check(t, os.Symlink(link, filepath.Join(checkout, folder)))
			pip(t, "install", "--target", target, source(t, checkout))
			const probe = `import pathlib, sys, worldtick
here = pathlib.Path(worldtick.__file__).parent
assert here.parent.samefile("."), here
assert (here / "py.typed").exists() and (here / "cache.py").exists()
assert "torch" not in sys.modules`
			run(t, target, nil, python, "-c", probe)
		})
	}
}
