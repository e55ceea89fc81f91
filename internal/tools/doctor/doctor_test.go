package doctor

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/google/go-cmp/cmp"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

// fake makes 4 frames of 16x16 at 16 fps, so each step has 250 ms.
type fake struct {
	info model.Info
	// step may spoil the chunk or take time. calls counts the steps of all rollouts.
	step         func(f *fake, step *model.Step, chunk *model.Chunk) error
	calls, open  int
	room, closed int
}

func (f *fake) Describe(context.Context) (model.Info, error) { return f.info, nil }
func (f *fake) Load(context.Context) error                   { return nil }
func (f *fake) Close() error                                 { f.closed++; return nil }

func (f *fake) Start(context.Context, model.Start) (model.Rollout, error) {
	if f.open == f.room {
		return nil, errors.New("out of memory")
	}
	f.open++
	return fakeRollout{f}, nil
}

type fakeRollout struct{ *fake }

func (r fakeRollout) Next() (int, bool) { return 4, true }
func (r fakeRollout) Close() error      { r.open--; return nil }

func (r fakeRollout) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	chunk := model.Chunk{Tensor: tensor.New(tensor.Uint8, 4, 16, 16, 3)}
	chunk.Tensor.Data[1] = byte(100 + 100*len(step.Input.Keys))
	r.calls++
	err := r.step(r.fake, step, &chunk)
	return chunk, err
}

func examine(t *testing.T, build func() model.Model) (output string, passed bool, measured *scenario.Scenario) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		d := &Doctor{Out: &out, Clock: clock.New()}
		var err error
		if measured, err = d.Model(t.Context(), build(), Plan{Limits: host.DefaultLimits(), Steps: 10}); err != nil {
			t.Fatal(err)
		}
		passed, output = d.Conclude(), out.String()
	})
	return output, passed, measured
}

func TestEachFaultIsNamed(t *testing.T) {
	type spoiler = func(*fake, *model.Step, *model.Chunk) error
	chunkOf := func(with tensor.Tensor) spoiler {
		return func(_ *fake, _ *model.Step, chunk *model.Chunk) error { chunk.Tensor = with; return nil }
	}
	pause := func(length time.Duration, call int) spoiler {
		return func(f *fake, _ *model.Step, _ *model.Chunk) error {
			if call == 0 || f.calls == call {
				time.Sleep(length)
			}
			return nil
		}
	}
	failing := func(err error, call int) spoiler {
		return func(f *fake, _ *model.Step, _ *model.Chunk) error {
			if call == 0 || f.calls == call {
				return err
			}
			return nil
		}
	}
	dim := tensor.New(tensor.Float32, 4, 16, 16, 3)
	dim.Set(1, 0, 0, 0, 1)
	spoiled := tensor.New(tensor.Float32, 4, 16, 16, 3)
	spoiled.Set(float32(math.NaN()), 2, 3, 4, 1)
	for want, c := range map[string]struct {
		step     spoiler
		rollouts int
	}{
		"0 failures, 0 warnings": {step: pause(0, 0)},
		"ok    it keeps real time for 2 players: 250ms of video takes 100ms to make (2.50x":                         {pause(100*time.Millisecond, 0), 3},
		"FAIL  it cannot keep real time: 250ms of video takes 500ms to make (0.50x real time). It could hold 8 fps": {step: pause(500*time.Millisecond, 0)},
		"But its longest step, 1s, would freeze":                                                                    {step: pause(time.Second, 9)},
		"warn  step 1 took 1m0s the first time and 0s later; set warmup_chunks to 2":                                {step: pause(time.Minute, 2)},
		"FAIL  a rollout with input: step 1: the step passed its time limit":                                        {step: pause(31*time.Second, 5)},
		"FAIL  rollout 4 of the 4 that it declares it can hold: out of memory":                                      {pause(0, 0), 4},
		"FAIL  a rollout with input: step 3: broken":                                                                {step: failing(model.Fatal(errors.New("broken")), 7)},
		"warn  step 3 failed and the rollout went on: busy":                                                         {step: failing(errors.New("busy"), 7)},
		"FAIL  the first rollout: step 2: busy":                                                                     {step: failing(errors.New("busy"), 0)},
		"FAIL  the first rollout: step 0: ":                                                                         {step: chunkOf(tensor.New(tensor.Uint8, 4, 8, 16, 3))},
		"FAIL  10 steps gave no frame":                                                                              {step: chunkOf(tensor.Tensor{})},
		"warn  a step covers 250ms of input and gives 125ms of video":                                               {step: chunkOf(tensor.New(tensor.Uint8, 2, 16, 16, 3))},
		"warn  every pixel has the same brightness":                                                                 {step: chunkOf(tensor.New(tensor.Uint8, 4, 16, 16, 3))},
		"warn  no pixel is darker than mid-grey":                                                                    {step: chunkOf(dim)},
		`warn  holding "w" for 3 steps did not change the picture`:                                                  {step: chunkOf(dim)},
		"warn  the frames of step 0 hold NaN":                                                                       {step: chunkOf(spoiled)},
		"warn  two rollouts with the same input and seed differ": {step: func(f *fake, _ *model.Step, chunk *model.Chunk) error {
			chunk.Tensor.Data[4] = byte(10 * f.calls)
			return nil
		}},
	} {
		t.Run(want, func(t *testing.T) {
			f := &fake{step: c.step, room: 3, info: model.Info{
				Name: "fake", Width: 16, Height: 16, Rate: timeline.FPS(16), Frames: 4, MaxRollouts: c.rollouts, WarmupChunks: 1,
				Input: input.Spec{Keys: input.DefaultKeys()},
			}}
			output, passed, _ := examine(t, func() model.Model { return f })
			if !strings.Contains(output, want) || passed == strings.HasPrefix(want, "FAIL") {
				t.Errorf("passed: %v\n%s", passed, output)
			}
			if f.open != 0 || f.closed != 1 {
				t.Errorf("%d rollouts are open, and the model was closed %d times", f.open, f.closed)
			}
		})
	}
}

func TestTheScenarioHasTheModelsFigures(t *testing.T) {
	want := pattern.DefaultOptions()
	want.Layout, want.DType, want.FPS = tensor.THWC, tensor.Uint8, timeline.Rate{Num: 30000, Den: 1001}
	want.InputFPS, want.InputFrames, want.SteadyOutputFrames = new(timeline.FPS(15)), new(6), new(16)
	want.StepTimes, want.AfterTime, want.StartTime = []time.Duration{450 * time.Millisecond}, 40*time.Millisecond, time.Second
	want.BatchTime = new(20 * time.Millisecond)
	want.Steps, want.FlushFrames, want.AutoStart = new(6), 3, true
	output, _, measured := examine(t, func() model.Model {
		m, err := pattern.New(want, clock.New(), rand.NewPCG(1, 1), pattern.Hooks{})
		if err != nil {
			panic(err)
		}
		return m
	})
	if measured == nil {
		t.Fatal(output)
	}

	t.Chdir(t.TempDir())
	if err := os.WriteFile("doctor.yaml", []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	(&Doctor{Out: t.Output()}).Save(measured, "")
	saved, err := scenario.Load("doctor-2.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want.StepTimes = append(want.StepTimes, slices.Repeat([]time.Duration{want.StepTime}, 5)...)
	if diff := cmp.Diff(want, saved.Model.Options); diff != "" {
		t.Error(diff)
	}
	if text, _ := os.ReadFile("doctor.yaml"); string(text) != "mine" {
		t.Error("an earlier file was overwritten")
	}
}

func TestStartInputs(t *testing.T) {
	info := &model.Info{Name: "m", Width: 9, Height: 5, StartInputs: []model.StartInput{
		{Name: "image", Kind: model.FileInput, Required: true, Accept: "image/*"},
		{Name: "map", Kind: model.FileInput, Required: true},
		{Name: "seed", Kind: model.NumberInput, Min: 1, Max: 9},
	}}
	path := filepath.Join(t.TempDir(), "a=b.txt")
	if err := os.WriteFile(path, []byte("roads"), 0o600); err != nil {
		t.Fatal(err)
	}
	given, err := startInputs(info, []string{"map=" + path, "seed=3"})
	if err != nil || given["image"].File.MediaType != "image/png" || string(given["map"].File.Data) != "roads" || given["seed"].Number != 3 {
		t.Errorf("got %v, %v", given, err)
	}
	for want, entries := range map[string][]string{
		`a file for "map"`:    nil,
		"as NAME=VALUE":       {"seed"},
		"twice":               {"seed=1", "seed=2"},
		"is not a number":     {"seed=many"},
		"no such file":        {"map=absent"},
		"not between 1 and 9": {"map=" + path, "seed=10"},
		"unknown start input": {"map=" + path, "sede=1"},
	} {
		if _, err := startInputs(info, entries); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", entries, err, want)
		}
	}
}

func TestMachineNamesATakenPort(t *testing.T) {
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	var out strings.Builder
	d := &Doctor{Out: &out, Clock: clock.New()}
	d.Machine(t.Context(), rtc.DefaultConfig(), taken.Addr().String())
	if d.Conclude() || !strings.Contains(out.String(), "FAIL  cannot listen on") || !strings.Contains(out.String(), "H.264 at 832x480 takes") {
		t.Error(out.String())
	}
}
