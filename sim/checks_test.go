package sim_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"image/png"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/sim"
)

// walker shows a position, which A and D move, with seeded noise. It has the bug that it is given.
type walker struct {
	bug       string
	clock     clock.Clock
	unchecked map[string]string
	common    int
	failed    bool
	lost      chan error
}

func walkerWith(bug string) sim.NewModel {
	return func(clk clock.Clock) model.Model { return &walker{bug: bug, clock: clk, lost: make(chan error, 1)} }
}

func (w *walker) Describe(context.Context) (model.Info, error) {
	info := model.Info{
		Name: "walker", Width: 8, Height: 8, Rate: timeline.FPS(20), Frames: 5, MaxRollouts: 2,
		Input: input.Spec{Keys: []input.Key{{Name: "a"}, {Name: "d"}}}, Unchecked: w.unchecked,
	}
	if w.bug == "survives" {
		info.MaxRollouts = 1
	}
	return info, nil
}

func (*walker) Load(context.Context) error { return nil }
func (*walker) Close() error               { return nil }
func (w *walker) Lost() <-chan error       { return w.lost }

func (w *walker) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	walk := &walk{walker: w, position: new(0), noise: rand.New(rand.NewPCG(start.Seed, 0)).Float64}
	switch w.bug {
	case "shared":
		walk.position, w.common = &w.common, 0
	case "survives":
		walk.position = &w.common
	case "unseeded":
		walk.noise = rand.Float64
	}
	return walk, nil
}

type walk struct {
	*walker
	position *int
	noise    func() float64
}

func (*walk) Next() (int, bool) { return 5, true }

func (w *walk) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	w.clock.Sleep(50 * time.Millisecond)
	if step.Index == 6 && !w.failed {
		switch w.failed = true; w.bug {
		case "retries":
			return model.Chunk{}, errors.New("out of memory")
		case "lost":
			w.lost <- errors.New("the device fell off the bus")
		}
	}
	var data []byte
	for frame := range step.Frames {
		if step.Input.Held("d", frame, step.Frames) {
			*w.position++
		}
		if step.Input.Held("a", frame, step.Frames) && w.bug != "ignores" {
			*w.position--
		}
		level := 0.7*math.Sin(float64(*w.position)/3) + 0.2*w.noise()
		switch {
		case w.bug == "black":
			level = -1
		case w.bug == "nan" && step.Index == 4:
			level = math.NaN()
		case w.bug == "bytes":
			level = 127 * (level + 1)
		}
		data = append(data, bytes.Repeat(binary.NativeEndian.AppendUint32(nil, math.Float32bits(float32(level))), 8*8*3)...)
	}
	return model.Chunk{Tensor: tensor.Tensor{DType: tensor.Float32, Shape: []int{step.Frames, 8, 8, 3}, Data: data}, Layout: tensor.THWC}, nil
}

const walking = `
duration: 8s
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: tap, key: d, hold: 400ms, every: 2s}
      - {at: 2s, do: tap, key: a}
      - {at: 4s, do: reset}
`

const walkingInPairs = walking + `  other:
    script:
      - {at: 500ms, do: connect}
server: {max_sessions: 2}
`

func run(t *testing.T, scenario string, newModel sim.NewModel, options ...sim.Option) *sim.Result {
	t.Helper()
	result, err := sim.Run(scenario, newModel, options...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEachCheckFindsItsBugAndCanBeSwitchedOff(t *testing.T) {
	for _, c := range []struct{ bug, scenario, check, cause string }{
		{"shared", walkingInPairs, "replay", "cause: state is shared between players"},
		{"survives", walking, "replay", "cause: state survives a reset"},
		{"unseeded", walking, "replay", "cause: no seed"},
		{"ignores", walking, "controls", `the key "a" does not change the picture`},
		{"black", walking, "blank", "every frame is black"},
		{"nan", walking, "finite", "step 4 of session 1 made NaN"},
		{"bytes", walking, "range", "the declared range is -1 to 1"},
	} {
		t.Run(c.bug, func(t *testing.T) {
			if unasked := run(t, c.scenario, walkerWith(c.bug)); len(unasked.Failures) > 0 {
				t.Errorf("the checks ran without the option: %s", unasked.Report)
			}
			result, named := run(t, c.scenario, walkerWith(c.bug), sim.Checks()), `check "`+c.check+`" failed`
			if !strings.Contains(result.Report, named) || !strings.Contains(result.Report, c.cause) {
				t.Errorf("want %s and %q, got:\n%s", named, c.cause, result.Report)
			}
			if _, err := png.Decode(bytes.NewReader(result.Picture)); (err == nil) != (c.check == "replay") {
				t.Errorf("decoding the picture: %v", err)
			}
			declares := func(clk clock.Clock) model.Model {
				return &walker{bug: c.bug, clock: clk, unchecked: map[string]string{c.check: "it is meant"}}
			}
			for _, skipped := range []*sim.Result{
				run(t, c.scenario, walkerWith(c.bug), sim.Checks(c.check)),
				run(t, c.scenario+"checks: {skip: ["+c.check+"]}", walkerWith(c.bug), sim.Checks()),
				run(t, c.scenario, declares, sim.Checks()),
			} {
				if strings.Contains(skipped.Report, named) {
					t.Errorf("the check was switched off, and ran:\n%s", skipped.Report)
				}
			}
		})
	}
}

func TestTheToleranceAllowsForNoise(t *testing.T) {
	if result := run(t, walking, walkerWith("unseeded"), sim.Checks(), sim.Tolerance(30)); len(result.Failures) > 0 {
		t.Error(result.Report)
	}
}

func TestAnUnknownCheckIsRefused(t *testing.T) {
	if _, err := sim.Run(walking, walkerWith(""), sim.Checks("replya")); err == nil || !strings.Contains(err.Error(), `did you mean "replay"`) {
		t.Error(err)
	}
}

func TestFuzzPassesACorrectModelWithARetryableError(t *testing.T) {
	sim.Fuzz(t, walkerWith("retries"), sim.Checks(), sim.Runs(30))
}

func TestTheFramesHashFollowsThePixelsAndTheSeed(t *testing.T) {
	first, again := run(t, walking, walkerWith("")), run(t, walking, walkerWith(""))
	if first.FramesSHA256 != again.FramesSHA256 || first.TraceSHA256 != again.TraceSHA256 {
		t.Error("two runs differ")
	}
	for name, other := range map[string]*sim.Result{"a bug": run(t, walking, walkerWith("ignores")), "a seed": run(t, walking, walkerWith(""), sim.Seed(2))} {
		if other.FramesSHA256 == first.FramesSHA256 {
			t.Errorf("%s left the hash as it was", name)
		}
	}
}

func TestFaultsAndLossesReachAnyModel(t *testing.T) {
	const comesBack = "      - {at: 6s, do: reload}\nexpect: [server.sessions_opened == 2, player.frames_recent > 0]\n"
	for name, result := range map[string]*sim.Result{
		"fault": run(t, walking+"model: {faults: [{step: 2, error: no memory}]}\nexpect: [server.step_errors >= 1]", walkerWith(""), sim.Checks()),
		"crash": run(t, walking+comesBack+"server: {script: [{at: 2s, do: crash, down: 2s}]}", walkerWith(""), sim.Checks()),
		"lost":  run(t, walking+comesBack, walkerWith("lost")),
	} {
		if _, measured := result.Metrics["server.cache_mismatches"]; len(result.Failures) > 0 || measured {
			t.Errorf("%s: cache measured: %v\n%s", name, measured, result.Report)
		}
	}
}
