package e2e

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	worldinput "github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	public "github.com/worldtick/worldtick/core/server"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// witness is a model that draws grey and remembers what it was given.
type witness struct {
	info   model.Info
	loaded chan struct{}
	// steps, if not 0, complete a rollout.
	steps int

	mu     sync.Mutex
	starts []model.Start
	latest worldinput.Sample
}

func newWitness() *witness {
	return &witness{loaded: make(chan struct{}), info: model.Info{
		Name: "<i>witness</i>", Width: 64, Height: 36, Rate: timeline.FPS(20), Frames: 2,
	}}
}

func (w *witness) Describe(context.Context) (model.Info, error) { return w.info, nil }
func (w *witness) Close() error                                 { return nil }

func (w *witness) Load(ctx context.Context) error {
	select {
	case <-w.loaded:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *witness) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.starts = append(w.starts, start)
	return &witnessRollout{witness: w}, nil
}

type witnessRollout struct {
	*witness
	done int
}

func (r *witnessRollout) Next() (int, bool) { return r.info.Frames, r.steps == 0 || r.done < r.steps }

func (r *witnessRollout) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = step.Input
	r.done++
	grey := bytes.Repeat([]byte{128}, step.Frames*36*64*3)
	return model.Chunk{Tensor: tensor.Tensor{Shape: []int{step.Frames, 36, 64, 3}, DType: tensor.Uint8, Data: grey}, Layout: tensor.THWC}, nil
}

func (w *witness) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	eventually(t, what, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return holds()
	})
}

// embed serves the model from this process, through the public package, and returns the address.
func (w *witness) embed(t *testing.T) string {
	t.Helper()
	config := public.DefaultConfig()
	config.Listen, config.DrainTimeout, config.MaxUploadBytes = "127.0.0.1:0", 0, 1<<20
	s, err := public.New(public.Options{Config: config, Model: w, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := s.Listen()
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String()
}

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
	page := startChromium(t).open(w.embed(t))
	page.waitState("loading")
	page.waitText("h1", "<i>witness</i>")
	close(w.loaded)
	page.waitState("form")
	page.waitText("#form", "First <b>image</b>")

	upload := func(name, text string) {
		page.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{writeFile(t, name, text)}))
	}
	upload("large.png", strings.Repeat("x", 2<<20))
	page.waitFor(`form.image.validationMessage.includes("the limit is 1 MiB")`)
	upload("first.png", "pixels")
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
	upload("second.png", "other pixels")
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
	close(w.loaded)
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

	evaluate[bool](page, `navigator.getGamepads = () => [null, {axes: [-0.5, 0.03, 0, 0], buttons: {7: {value: 1}}}]; true`)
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
	close(w.loaded)
	page := startChromium(t).open(w.embed(t))
	page.waitText("#slot-panel", "hello from /api/session/greeting")
	page.waitText("#slot-status", "chunk 3")
	page.waitFor(`getComputedStyle(document.querySelector("#slot-panel")).order === "7"`)
}
