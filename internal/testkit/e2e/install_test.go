package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// A new user's first minutes, in an empty folder with only the environment on PATH.
func TestFromPipInstallToPlay(t *testing.T) {
	requirement := os.Getenv("WORLDTICK_REQUIREMENT")
	if requirement == "" {
		t.Skip("skipped: run by .ci/check-installs, which names a wheel or a git URL")
	}
	began, folder, venv := time.Now(), t.TempDir(), t.TempDir()
	bin := filepath.Join(venv, "bin")
	command := func(path, program string, args ...string) *exec.Cmd {
		c := exec.Command(program, args...)
		c.Dir, c.Env = folder, append(os.Environ(), "PATH="+path, "PYTHONPATH=", "WORLDTICK_BIN=", "WORLDTICK_LISTEN=127.0.0.1:0", "WORLDTICK_ICE_BIND=127.0.0.1")
		return c
	}
	run := func(c *exec.Cmd) {
		if output, err := c.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", c, err, output)
		}
		t.Logf("%5.1f s: %s", time.Since(began).Seconds(), c)
	}
	installPath := os.Getenv("PATH")
	if strings.HasSuffix(requirement, ".whl") {
		installPath = bin
	}
	run(exec.Command(needs.Python(t), "-m", "venv", venv))
	run(command(installPath, filepath.Join(bin, "pip"), "install", "-q", requirement, "pytest"))
	run(command(bin, filepath.Join(bin, "worldtick"), "new"))
	run(command(bin, filepath.Join(bin, "pytest"), "-q"))

	page := startChromium(t).open(serveCommand(t, command(bin, filepath.Join(bin, "python"), "my_model.py")).url)
	page.waitState("playing")
	page.waitFrames(3)
	ground := "[" + pixel(0.2, 0.6) + "," + pixel(0.5, 0.5) + "," + pixel(0.8, 0.7) + "].flat()"
	page.run("window.atRest = " + ground)
	page.keyDown("w")
	page.waitFor(fmt.Sprintf("%s.some((level, i) => Math.abs(level - atRest[i]) > 30)", ground))
	t.Logf("%5.1f s: a key moves the picture in Chromium", time.Since(began).Seconds())
}
