package render

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/host"
)

// spy makes two frames for each window of 200 ms, and keeps what it was given.
type spy struct {
	steps   int
	onStep  func(*model.Step) error
	starts  []model.Start
	samples []input.Sample
	closed  bool
}

func (s *spy) Describe(context.Context) (model.Info, error) {
	return model.Info{
		Name: "spy", Width: 17, Height: 16, Rate: timeline.FPS(10), Frames: 2,
		Input: input.Spec{
			Keys: input.DefaultKeys(), Needs: []input.Need{input.Camera},
			Events: []input.TextEvent{{ID: "storm", Label: "Storm", Prompt: "A storm."}},
		},
		StartInputs: []model.StartInput{
			{Name: "image", Kind: model.FileInput}, {Name: "prompt", Kind: model.TextInput},
			{Name: "seed", Kind: model.NumberInput, Max: 9},
		},
	}, nil
}

func (s *spy) Load(context.Context) error { return nil }
func (s *spy) Close() error               { s.closed = true; return nil }
func (s *spy) Next() (int, bool)          { return 2, s.steps == 0 || len(s.samples) < s.steps }

func (s *spy) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	s.starts = append(s.starts, start)
	return s, nil
}

func (s *spy) Step(_ context.Context, step *model.Step) (chunk model.Chunk, err error) {
	if s.samples = append(s.samples, step.Input); s.onStep != nil {
		err = s.onStep(step)
	}
	chunk.Tensor = tensor.Tensor{DType: tensor.Uint8, Shape: []int{2, 16, 17, 3}, Data: make([]byte, 2*16*17*3)}
	return chunk, err
}

// story gives each step's keys and text event.
func (s *spy) story() (steps []string) {
	for _, sample := range s.samples {
		steps = append(steps, strings.Join(sample.Keys, "")+sample.Event)
	}
	return steps
}

// renderText renders in a folder of its own, which also holds first.png.
func renderText(ctx context.Context, t *testing.T, m *spy, text string) (Video, error) {
	folder := t.TempDir()
	path, out := filepath.Join(folder, "in.yaml"), filepath.Join(folder, "out.mp4")
	if err := errors.Join(os.WriteFile(path, []byte(text), 0o600),
		os.WriteFile(filepath.Join(folder, "first.png"), []byte("\x89PNG\r\n\x1a\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	in, err := Load(path, "")
	if err != nil {
		return Video{}, err
	}
	video, err := Run(ctx, Job{
		Model: m, Inputs: in, Out: out, Limits: host.DefaultLimits(), Clock: clock.New(),
		Logger: slog.New(slog.DiscardHandler), Progress: func(int64, int64) {},
	})
	if left, _ := os.ReadDir(folder); (len(left) == 3) != (err == nil) || !m.closed {
		t.Errorf("after error %v the folder holds %v, and the model's closed is %v", err, left, m.closed)
	}
	return video, err
}

func TestScriptReachesTheModel(t *testing.T) {
	for name, c := range map[string]struct {
		text     string
		rollouts int
	}{
		"inputs": {`duration: 900ms
script:
  - {at: 700ms, do: event, state: OFF}
  - {at: 100ms, do: tap, key: ArrowUp, hold: 400ms}
  - {at: 200ms, do: event, id: Storm}`, 1},
		"reset": {`duration: 900ms
script:
  - {at: 100ms, do: tap, key: w, hold: 400ms}
  - {at: 150ms, do: reset}
  - {at: 200ms, do: event, id: storm}
  - {at: 400ms, do: reset}
  - {at: 700ms, do: event, state: clear}`, 3},
		"scenario": {`duration: 30s
model: {start_time: 1s}
clients:
  player:
    script:
      - {at: 4s, do: connect}
      - {at: 5100ms, do: tap, key: w, hold: 400ms}
      - {at: 5200ms, do: event, id: storm}
      - {at: 5300ms, do: link, loss: 100%}
      - {at: 5700ms, do: event, state: clear}
      - {at: 5900ms, do: disconnect}`, 1},
	} {
		m := new(spy)
		video, err := renderText(t.Context(), t, m, c.text)
		if err != nil || video.Frames != 9 || video.Duration != 900*time.Millisecond || len(m.starts) != c.rollouts {
			t.Errorf("%s: %+v from %d rollouts, error %v", name, video, len(m.starts), err)
		}
		if want := []string{"w", "wstorm", "storm", "", ""}; !slices.Equal(m.story(), want) {
			t.Errorf("%s: the steps saw %q, want %q", name, m.story(), want)
		}
	}
}

func TestStartInputsTakeTheirDeclaredKinds(t *testing.T) {
	m := &spy{steps: 3}
	video, err := renderText(t.Context(), t, m, "inputs: {image: first.png, prompt: 007, Seed: 7}")
	if err != nil || video.Frames != 6 {
		t.Fatalf("%+v, error %v", video, err)
	}
	got := m.starts[0].Inputs
	if got["prompt"].Text != "007" || got["seed"].Number != 7 || got["image"].File.MediaType != "image/png" {
		t.Errorf("the rollout got %+v", got)
	}
}

const threePoses = `camera:
  intrinsics: [[10, 11, 8, 9]]
  poses:
    - [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]
    - [1, 0, 0, 5, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]
    - [1, 0, 0, 6, 0, 1, 0, 0, 0, 0, 1, 0]
`

func TestTraceMovesTheCameraAndEndsTheVideo(t *testing.T) {
	m := new(spy)
	video, err := renderText(t.Context(), t, m, threePoses)
	if err != nil || video.Frames != 2 {
		t.Fatalf("%+v, error %v", video, err)
	}
	if got := m.samples[0]; got.Poses[1][3] != 5 || got.Poses[0][15] != 1 || got.Intrinsics[1].FY != 11 {
		t.Errorf("the step got %v and %v", got.Poses, got.Intrinsics)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"version: 2":                         "in.yaml:1: version",
		"\nduraton: 1s":                      `in.yaml:2:`,
		"# empty\n":                          "nothing in the file",
		"duration: 0s":                       "must be positive",
		"script:\n- {at: 1s, do: connect}":   "in.yaml:2: script.0.do",
		"script:\n\n- {at: 1s, do: keydown}": "in.yaml:3: script.0: keydown needs key",
		"script:\n- {at: 1s, do: tap, key: w, every: 0s}":         "in.yaml:2: script.0.every",
		"script:\n- {at: 1s, do: event, id: strom}":               `"storm"`,
		"script:\n- {at: 1s, do: event, id: storm, state: clera}": `"clear"`,
		"inputs:\n  image: missing.png":                           "in.yaml:2: inputs.image",
		"inputs: {seed: 10}":                                      "between 0 and 9",
		"inputs: {promt: x}":                                      `"prompt"`,
		"camera: {poses: [[1, 2]]}":                               "this has 2",
		"camera: {poses: [[1,0,0,0,0,1,0,0,0,0,1,0,5,0,0,1]]}":    "row by row",
		"duration: 1s\n" + threePoses:                             "has 3 poses",
		"duration: 1s\nclients: {idle: {link: {delay: 20ms}}}":    "never connected",
	} {
		if _, err := renderText(t.Context(), t, new(spy), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, which should mention %s", text, err, want)
		}
	}
}

func TestFailureAndInterruptionLeaveNoFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		want  string
		spoil func() error
	}{
		{"step 2 failed", func() error { return errors.New("out of memory") }},
		{"interrupted", func() error { cancel(); return nil }},
	} {
		m := &spy{onStep: func(step *model.Step) error {
			if step.Index == 2 {
				return c.spoil()
			}
			return nil
		}}
		if _, err := renderText(ctx, t, m, "duration: 1h"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(threePoses + "duration: 1s\ninputs: {a: b}\nscript: [{at: 1s, do: tap, key: w, every: 1s, times: 2}]")
	f.Fuzz(func(_ *testing.T, text string) {
		if in, err := parse("in.yaml", []byte(text)); err == nil {
			in.trace.ApplyTo(new(input.CameraSpec), 16, 16)
			in.cues().stop()
		}
	})
}
