package e2e

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	worldinput "github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

func TestThePageWaitsForASlowModelAndAsksForItsInputs(t *testing.T) {
	t.Parallel()
	w := newWitness()
	w.steps, w.info.StayOpen, w.info.AutoStart = 6, true, true
	w.info.StartInputs = []model.StartInput{
		{Name: "image", Label: "First <b>image</b>", Kind: model.FileInput},
		{Name: "prompt", Kind: model.TextInput, Default: model.Value{Text: "a beach"}},
		{Name: "seed", Kind: model.NumberInput, Default: model.Value{Number: 7}, Min: 0, Max: 100},
		{Name: "style", Kind: model.ChoiceInput, Choices: []string{"plain", "oil"}, Default: model.Value{Text: "oil"}},
	}
	w.loaded = make(chan struct{})
	page := startChromium(t).open(w.embed(t))
	page.waitState("loading")
	page.waitText("h1", "<i>witness</i>")
	close(w.loaded)
	page.waitState("form")
	page.waitText("#form", "First <b>image</b>")

	page.upload("large.png", strings.Repeat("x", 2<<20))
	page.waitFor(`form.image.validationMessage.includes("the limit is 1 MiB")`)
	page.upload("first.png", "pixels")
	page.click("#submit")
	page.waitState("complete")
	w.await(t, "the first start", func() bool { return len(w.starts) == 1 })
	got := w.starts[0].Inputs
	if file := got["image"].File; file.Name != "first.png" || file.MediaType != "image/png" || string(file.Data) != "pixels" ||
		got["prompt"].Text != "a beach" || got["seed"].Number != 7 || got["style"].Text != "oil" {
		t.Errorf("the rollout began with %+v and %+v", got, file)
	}

	page.do(chromedp.SetValue(chromedp.CSS("textarea"), "a forest"))
	page.click("#submit")
	w.await(t, "the next prompt, on the same session", func() bool {
		next := w.starts[len(w.starts)-1]
		return next.Generation == 1 && next.Inputs["prompt"].Text == "a forest" && next.Inputs["image"].File != nil
	})
	page.waitState("complete")
	page.upload("second.png", "other pixels")
	page.click("#submit")
	w.await(t, "a start from the second file", func() bool {
		next := w.starts[len(w.starts)-1].Inputs
		return next["image"].File.Name == "second.png" && next["prompt"].Text == "a forest"
	})
}

func TestMouseGamepadAndReset(t *testing.T) {
	t.Parallel()
	w := newWitness()
	w.info.Input = worldinput.Spec{Keys: worldinput.DefaultKeys(), Needs: []worldinput.Need{worldinput.Camera, worldinput.Driving}}
	page := startChromium(t).open(w.embed(t))
	page.waitState("playing")
	page.click("#reset")
	w.await(t, "a second generation", func() bool { return len(w.starts) == 2 && w.starts[1].Generation == 1 })

	page.click("video")
	page.waitFor("document.pointerLockElement === video")
	for x := range 5 {
		page.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, float64(600+50*x), 300))
	}
	const forwardX = 2
	w.await(t, "the camera to turn right", func() bool { return len(w.latest.Poses) > 0 && w.latest.Poses[0][forwardX] > 0.1 })

	evaluate[bool](page, `navigator.getGamepads = () => [null, {mapping: "standard", axes: [-0.5, 0.03, 0, 0], buttons: {7: {value: 1}}}]; true`)
	w.await(t, "throttle and left steering", func() bool { return w.latest.Drive.Throttle == 1 && w.latest.Drive.Steer > 0.3 })
	evaluate[bool](page, `navigator.getGamepads = () => []; true`)
	w.await(t, "an unplugged gamepad to let go", func() bool { return w.latest.Drive == worldinput.Drive{} })
}

func TestAModelAddsToThePage(t *testing.T) {
	t.Parallel()
	adapter, err := os.ReadFile("testdata/adapter.js")
	if err != nil {
		t.Fatal(err)
	}
	w := newWitness()
	w.info.Assets = fstest.MapFS{"adapter.js": {Data: adapter}, "adapter.css": {Data: []byte("#slot-panel { order: 7 }")}}
	w.info.Routes = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "hello from "+r.URL.Path) })
	page := startChromium(t).open(w.embed(t))
	page.waitText("#slot-panel", "hello from /api/session/greeting")
	page.waitText("#slot-status", "chunk 3")
	page.waitFor(`getComputedStyle(document.querySelector("#slot-panel")).order === "7"`)
}
