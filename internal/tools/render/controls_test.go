package render

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// fuller is a spy with a control and sound, which hums on each frame for which w is held.
type fuller struct {
	spy
	// nanFrom is the first step with NaN in it, if it is not 0.
	nanFrom int
	calls   []string
}

const soundRate = 8000

func (f *fuller) Describe(ctx context.Context) (model.Info, error) {
	info, err := f.spy.Describe(ctx)
	info.Rewinds, info.Audio = true, model.Audio{Rate: soundRate, Channels: 1}
	info.Input.LivePrompt, info.Input.Controls = true, []input.Control{{Name: "wind", Kind: input.IntegerControl, Max: 9}}
	return info, err
}

func (f *fuller) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	f.calls = append(f.calls, fmt.Sprint("seed ", start.Seed))
	return f, nil
}

func (f *fuller) Rewind(context.Context) error {
	f.calls = append(f.calls, "rewind")
	return nil
}

func (f *fuller) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	chunk, held := model.Chunk{Tensor: tensor.New(tensor.Float32, 2, 16, 17, 3), Audio: make([]float32, soundRate/5)}, ""
	for frame := range 2 {
		down := step.Input.Held("w", frame, 2)
		held += map[bool]string{false: "-", true: "w"}[down]
		for i := 0; down && i < soundRate/10; i++ {
			chunk.Audio[frame*soundRate/10+i] = float32(math.Sin(float64(i)*math.Pi/10) / 2)
		}
	}
	if f.nanFrom > 0 && step.Index >= f.nanFrom {
		chunk.Tensor.Set(float32(math.NaN()), 0, 0, 0, 0)
	}
	f.calls = append(f.calls, fmt.Sprint(held, step.Input.Controls["wind"], step.Input.Prompt))
	return chunk, nil
}

// renderFuller writes a video if job names one.
func renderFuller(t *testing.T, m *fuller, job Job, text string) (log string, err error) {
	if job.Inputs, err = parse("in.yaml", []byte(text)); err != nil {
		return "", err
	}
	if job.Out == "" {
		job.Take, job.EndWithScript = func(media.Frames) error { return nil }, true
	}
	var logged strings.Builder
	job.Model, job.Limits, job.Clock, job.Logger = m, host.DefaultLimits(), clock.New(), slog.New(slog.NewTextHandler(&logged, nil))
	_, err = Run(t.Context(), job)
	return logged.String(), err
}

func TestTheCallsThatAScriptMakes(t *testing.T) {
	for text, want := range map[string]string{
		"seed: 7": "seed 7, --0",
		"script: [{at: 100ms, do: tap, key: w, hold: 300ms}]":                       "seed 0, -w0, ww0, --0",
		"input_policy: rewind\nscript: [{at: 300ms, do: tap, key: w, hold: 100ms}]": "seed 0, --0, --0, rewind, -w0, --0",
		`script:
  - {at: 0s, do: set, name: wind, value: 3}
  - {at: 0s, do: prompt, text: rain}
  - {at: 0s, do: keydown, key: w}
  - {at: 200ms, do: reset, seed: 9}`: "seed 0, ww3rain, seed 9, ww3rain",
		"script:\n- {at: 1s, do: set, name: wind, value: 10}": "in.yaml:2: script.0: spy: control \"wind\": 10 is not between 0 and 9",
		"script:\n- {at: 1s, do: wheel, dy: 1}":               "in.yaml:2: script.0: spy: the model takes no wheel: it does not declare mouse",
		"script:\n- {at: 1s, do: tap, key: w, every: 1s}":     "in.yaml:2: script.0: this line repeats for ever; give it times, or give a duration",
	} {
		m := new(fuller)
		_, err := renderFuller(t, m, Job{}, text)
		got := strings.Join(m.calls, ", ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s\ngives %s\nwant  %s", text, got, want)
		}
	}
}

func TestNaNGetsOneWarningThatNamesItsStep(t *testing.T) {
	log, err := renderFuller(t, &fuller{nanFrom: 3}, Job{}, "duration: 2s")
	if err != nil || strings.Count(log, "\n") != 1 || !strings.Contains(log, "NaN") || !strings.Contains(log, "step=3") {
		t.Errorf("error %v, and the log is %q", err, log)
	}
}

func TestSoundIsWhereItsFramesAre(t *testing.T) {
	ffmpeg, out := needs.Program(t, "ffmpeg"), filepath.Join(t.TempDir(), "out.mp4")
	for _, policy := range []string{"aligned", "rewind"} {
		if _, err := renderFuller(t, new(fuller), Job{Out: out}, "duration: 900ms\nscript: [{at: 300ms, do: tap, key: w, hold: 400ms}]\ninput_policy: "+policy); err != nil {
			t.Fatal(err)
		}
		decoded, err := exec.CommandContext(t.Context(), ffmpeg, "-v", "error", "-i", out, "-ar", fmt.Sprint(soundRate), "-f", "f32le", "-").Output()
		samples := make([]float32, len(decoded)/4)
		if _, _ = binary.Decode(decoded, binary.LittleEndian, samples); err != nil || len(samples) < 9*soundRate/10 {
			t.Fatalf("%d samples, error %v", len(samples), err)
		}
		heard := ""
		for frame := range 9 {
			middle := samples[frame*soundRate/10:][soundRate/50 : 4*soundRate/50]
			heard += map[bool]string{false: "-", true: "w"}[slices.Max(middle) > 0.2]
		}
		if heard != "---wwww--" {
			t.Errorf("%s: the frames sound like %s", policy, heard)
		}
	}
}

func TestPosesInEveryForm(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "poses.txt"), []byte("1 0 0 5 0 1 0 0 0 0 1 0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, camera := range []string{
		"{poses: [[[1,0,0,5], [0,1,0,0], [0,0,1,0], [0,0,0,1]]], intrinsics: [[[10,0,8], [0,11,9], [0,0,1]]]}",
		"{poses: [[[1,0,0,5], [0,1,0,0], [0,0,1,0]]], intrinsics: [[10,0,8], [0,11,9], [0,0,1]]}",
		"{poses: poses.txt, intrinsics: [10, 11, 8, 9]}",
	} {
		in, err := parse(filepath.Join(folder, "in.yaml"), []byte("camera: "+camera))
		if err != nil || len(in.trace.Poses) != 1 || in.trace.Poses[0][3] != 5 || in.trace.Intrinsics[0] != (input.Intrinsics{FX: 10, FY: 11, CX: 8, CY: 9}) {
			t.Errorf("%s gives %+v, error %v", camera, in, err)
		}
	}
}
