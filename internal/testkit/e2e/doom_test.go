package e2e

import (
	"encoding/json"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// doomStep is a line that testdata/doom_journal.py writes.
type doomStep struct {
	Seed        uint64
	Frames      string
	Angle, Ammo float64
}

// latestRollout leaves out the warm-up's steps, and a line that is still being written.
func latestRollout(t *testing.T, journal string) (steps []doomStep) {
	for line := range strings.Lines(readFile(t, journal)) {
		var step doomStep
		if json.Unmarshal([]byte(line), &step) == nil {
			steps = append(steps, step)
		}
	}
	seed := steps[len(steps)-1].Seed
	return slices.DeleteFunc(steps, func(step doomStep) bool { return step.Seed != seed })
}

func TestChromiumPlaysDoomAndTheRecordingRendersTheSameFrames(t *testing.T) {
	t.Parallel()
	python, recordings := needs.Python(t, "vizdoom", "numpy"), t.TempDir()
	live, rendered := writeFile(t, "live", ""), writeFile(t, "rendered", "")
	doom := func(journal string) []string {
		return []string{"--", "env", "PYTHONPATH=" + workerExample("") + ":" + filepath.Join(needs.Root(), "python"), python, "testdata/doom_journal.py", journal}
	}
	now := func() doomStep {
		steps := latestRollout(t, live)
		return steps[len(steps)-1]
	}
	s := serve(t, append([]string{"--record", recordings, "--drain-timeout", "0s"}, doom(live)...)...)
	page := startChromium(t).open(s.url)
	page.waitState("form")
	// Here no monster comes, so nothing else makes a sound or ends the episode.
	page.run(`form.level.value = "campaign"`)
	page.start("")
	page.waitState("playing")
	page.listen()

	before, at := now(), page.within("#look", 0.5, 0.5)
	page.run(`window.moved = {X: 0, Y: 0}; video.addEventListener("pointermove", (e) => { moved.X += e.movementX; moved.Y += e.movementY; })`)
	page.clickAt(at)
	page.waitFor("document.pointerLockElement === video")
	// Emulated input jumps as the lock begins, so the second move goes back by as much.
	page.mouse("mouseMoved", "none", at)
	page.waitFrames(3)
	jump := evaluate[point](page, "moved")
	at = at.plus(200-jump.X, -jump.Y)
	page.mouse("mouseMoved", "none", at)
	// Doom's angle grows to the left, and the example turns 0.15 degrees a pixel.
	eventually(t, "a turn of 30 degrees to the right", func() bool { return math.Abs(math.Remainder(before.Angle-now().Angle, 360)-30) < 1 })
	if ammo := now().Ammo; ammo != before.Ammo {
		t.Fatalf("the ammunition went from %v to %v before any click", before.Ammo, ammo)
	}
	page.mouse("mousePressed", "left", at)
	page.waitSound()
	eventually(t, "a shot", func() bool { return now().Ammo < before.Ammo })
	page.screenshot("firing")
	page.mouse("mouseReleased", "left", at)
	page.waitFrames(10)
	page.run(element + ".client.leave()")
	page.waitState("ended")
	s.terminate()
	s.exitCode()

	files, _ := filepath.Glob(filepath.Join(recordings, "*.yaml"))
	if len(files) != 1 {
		t.Fatalf("the recordings are %q", files)
	}
	args := append([]string{"render", "--inputs", files[0], "--out", filepath.Join(t.TempDir(), "doom.mp4")}, doom(rendered)...)
	if output, err := exec.Command(worldtick(t), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	// The step that was under way when the player left is not recorded.
	want, got := latestRollout(t, live), latestRollout(t, rendered)
	if missing := len(want) - len(got); missing < 0 || missing > 1 {
		t.Errorf("the player had %d steps, and the render %d", len(want), len(got))
	}
	for i := range min(len(want), len(got)) {
		if got[i] != want[i] {
			t.Fatalf("step %d was %+v, and renders as %+v", i, want[i], got[i])
		}
	}
}
