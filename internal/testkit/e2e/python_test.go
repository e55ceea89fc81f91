package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func workerExample(name string) string {
	return filepath.Join(needs.Root(), "python/examples", name)
}

func servePython(t *testing.T, example string, modules ...string) *server {
	t.Helper()
	return serve(t, "--", needs.Python(t, modules...), workerExample(example))
}

func TestChromiumPlaysThePyTorchExample(t *testing.T) {
	t.Parallel()
	page := startChromium(t).open(servePython(t, "tiny.py", "torch", "safetensors", "PIL").url)
	page.waitState("form")
	page.click("#submit")
	page.waitState("playing")
	page.waitFrames(3)
	// The paddle is bright, and wider than the ball.
	paddleAt := func(x float64) string {
		return fmt.Sprintf("[%s, %s].every((colour) => Math.max(...colour.slice(0, 3)) > 150)", pixel(x-0.04, 0.88), pixel(x+0.04, 0.88))
	}
	const left, right = 0.135, 0.865
	if evaluate[bool](page, paddleAt(left)+"||"+paddleAt(right)) {
		t.Fatal("the paddle is at a side before any key")
	}
	page.keyDown("a")
	page.waitFor(paddleAt(left))
	page.keyUp("a")
	page.keyDown("d")
	page.waitFor(paddleAt(right))
	page.screenshot("right")
}

func TestChromiumStartsAModelFromAnUploadedImage(t *testing.T) {
	t.Parallel()
	page := startChromium(t).open(servePython(t, "image_to_video.py", "numpy", "PIL").url)
	start := func(file string) {
		page.waitState("form")
		page.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{file}))
		page.click("#submit")
	}
	start(writeFile(t, "notes.png", "not a picture"))
	page.waitState("ended")
	page.waitText("#notice", "must be one of PNG")
	page.click("#submit")

	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewPaletted(image.Rect(0, 0, 64, 36), color.Palette{color.RGBA{20, 220, 20, 255}})); err != nil {
		t.Fatal(err)
	}
	start(writeFile(t, "meadow.png", picture.String()))
	page.waitState("playing")
	page.waitColour(green)
	// This event comes from the rollout, not from the model's declaration.
	page.click(`[data-event="night"]`)
	page.waitText("#prompt", "a landscape at night")
	page.waitFor(fmt.Sprintf("%s[%d] < 120", pixel(0.5, 0.5), green))
}

func TestThePageFollowsEditsUnderReload(t *testing.T) {
	t.Parallel()
	python, source := needs.Python(t, "numpy"), readFile(t, workerExample("pattern.py"))
	script := writeFile(t, "model.py", source)
	edit := func(text string) {
		if err := os.WriteFile(script, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	page := startChromium(t).open(serve(t, "--reload", "--", python, script, "--width", "160", "--height", "96", "--frames", "2").url)
	page.waitState("playing")
	page.waitColour(blue)
	edit("def (")
	page.waitText("#notice", "the server's log says why")
	edit(strings.Replace(source, "(0, 0, 255)", "(0, 255, 0)", 1))
	page.waitState("playing")
	page.waitColour(green)
}

func TestAnotherWebRTCStackPlaysPattern(t *testing.T) {
	t.Parallel()
	serve(t, "--model", "pattern", "--model-opt", "size=832x480").playsInAiortc()
}

func TestAnotherWebRTCStackPlaysThePythonPattern(t *testing.T) {
	t.Parallel()
	servePython(t, "pattern.py", "numpy").playsInAiortc()
}

func (s *server) playsInAiortc() {
	t := s.t
	t.Helper()
	python, probe := needs.Python(t, "aiortc", "aiohttp", "numpy"), needs.Reference("webrtc_probe.py")
	s.waitReady()
	command := exec.CommandContext(t.Context(), python, probe, "--port", s.port, "--pid", strconv.Itoa(s.command.Process.Pid), "--presses", "1")
	var problems bytes.Buffer
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &problems)
	}
	var result struct {
		Size       [2]int
		FPS        float64
		ChunksDone int `json:"chunks_done"`
		Errors     int
	}
	// A loaded machine may show fewer frames than 16 a second.
	if json.Unmarshal(output, &result) != nil || result.Size != [2]int{832, 480} || result.FPS <= 0 || result.ChunksDone == 0 || result.Errors > 0 {
		t.Errorf("the probe says %s", output)
	}
	t.Logf("%s", output)
}
