package process_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

func TestControlsAndSoundPassThrough(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Controlled"))
	info, err := s.Describe(t.Context())
	check(t, err)
	check(t, info.Validate())
	same(t, input.Spec{
		Keys:  []input.Key{{Name: "control", Label: "Duck"}, {Name: "mouse_left", Label: "Fire"}},
		Mouse: true, Pointer: true, Gamepad: true, LivePrompt: true,
		Controls: []input.Control{
			{Name: "guidance", Label: "guidance", Kind: "number", Default: 5.0, Min: 1, Max: 9, Step: 0.5},
			{Name: "passes", Label: "Passes", Kind: "integer", Default: int64(1<<53 + 1)},
			{Name: "fog", Label: "fog", Kind: "switch", Default: false},
			{Name: "style", Label: "style", Kind: "choice", Default: "oil", Choices: []string{"oil", "ink"}},
			{Name: "avoid", Label: "avoid", Kind: "text", Default: "blur"},
		},
	}, info.Input)
	same(t, []any{true, model.Audio{Rate: 16000, Channels: 2}, input.Rewind, true, 3, map[string]string{"blank": "it is grey"}, model.WarmUntilSettled},
		[]any{info.Input.Opposed != nil, info.Audio, info.InputPolicy, info.Rewinds, info.MaxBatch, info.Unchecked, info.WarmupChunks})

	pipeline, err := input.NewPipeline(info.Input, input.Options{Width: info.Width, Height: info.Height})
	check(t, err)
	const report = `step.fields.update(seen=str([step.held("mouse_left").tolist(), step.mouse.tolist(), step.wheel.tolist(),
		step.pointer.tolist(), step.axes[:, 0].tolist(), dict(sorted(step.controls.items())), set(step.changed)])
	) or setattr(step, "audio", np.int16([[16384, -32768]])) or grey(1)`
	for _, event := range []input.Event{
		{Kind: input.KeyDown, Key: "mouse_left"}, {Kind: input.Look, DX: 3, DY: -2}, {Kind: input.Wheel, DY: 1},
		{Kind: input.Point, X: 0.25, Y: 1}, {Kind: input.Pad, Gamepad: input.Gamepad{LeftX: 1}},
		{Kind: input.Set, Name: "guidance", Value: 7.0}, {Kind: input.Prompt, Text: report},
	} {
		event.At = 1500 * time.Millisecond
		check(t, pipeline.Push(event))
	}
	sample, _, err := pipeline.Sample(input.Window{Rate: timeline.FPS(1), Frames: 2})
	check(t, err)
	chunk, err := s.begin().Step(t.Context(), &model.Step{Frames: 2, Input: sample})
	check(t, err)
	defer chunk.Release()
	same(t, "[[False, True], [[0.0, 0.0], [3.0, -2.0]], [0.0, 1.0], [[0.5, 0.5], [0.25, 1.0]], [0.0, 1.0], "+
		"{'avoid': 'blur', 'fog': False, 'guidance': 7.0, 'passes': 9007199254740993, 'style': 'oil'}, {'guidance'}]", chunk.Fields["seen"])
	same(t, []float32{0.5, -1}, chunk.Audio)
}

func TestBatchesAndRewinds(t *testing.T) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) { batchAndRewind(t, newSubject(t, testModel(t, "Controlled")), "%d") })
	t.Run("on ranks", func(t *testing.T) { batchAndRewind(t, torchrun(t, "testdata/models.py", "Controlled"), "%[1]d %[1]d") })
}

// batchAndRewind takes a format that shows a count once for each rank.
func batchAndRewind(t *testing.T, s *subject, onEachRank string) {
	check(t, s.Load(t.Context()))
	rollouts := make([]model.Rollout, 3)
	for i := range rollouts {
		var err error
		rollouts[i], err = s.Start(t.Context(), model.Start{Seed: uint64(10 * i)})
		check(t, err)
	}
	batch := func(expressions ...string) (outcomes []string) {
		var steps []*model.Step
		for _, expression := range expressions {
			steps = append(steps, obey(expression))
		}
		for _, result := range s.Model.(model.Batcher).StepBatch(t.Context(), rollouts[:len(steps)], steps) {
			if result.Err != nil {
				outcomes = append(outcomes, fmt.Sprint("fatal: ", model.IsFatal(result.Err)))
				continue
			}
			outcomes = append(outcomes, fmt.Sprint(result.Chunk.Tensor.Data[0], " of ", result.Chunk.Fields["batch"], result.Chunk.Fields["counts"]))
			result.Chunk.Release()
		}
		return outcomes
	}
	made := func(level, size, count int) string {
		return fmt.Sprintf("%d of %d [%s]", level, size, fmt.Sprintf(onEachRank, count))
	}
	same(t, []string{made(7, 3, 1), made(8, 3, 11), made(9, 3, 21)}, batch("grey(7)", "grey(8)", "grey(9)"))
	check(t, rollouts[1].(model.Rewinder).Rewind(t.Context()))
	same(t, []string{made(7, 2, 2), made(8, 2, 11)}, batch("grey(7)", "grey(8)"))
	same(t, []string{"fatal: false", made(8, 3, 12), "fatal: true"}, batch("wt.Retryable()", "grey(8)", "KeyError()"))
	same(t, []string{"fatal: true", made(8, 3, 13), "fatal: true"}, batch("grey(7)[:, :2]", "grey(8)", "'no frames'"))
	same(t, []string{"fatal: true", "fatal: true"}, batch("grey(7)", "1 / 0"))
	same(t, 1.0, s.eval(rollouts[0], "grey(7)").Fields["batch"])
	same(t, 0, len(s.lost()))
}

func TestARewoundPromptIsSetAgain(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Controlled"))
	rollout := s.begin()
	const report = "step.fields.update(changed=step.prompt_changed)"
	s.eval(rollout, "None")
	for _, differs := range []bool{true, false} {
		check(t, rollout.(model.Rewinder).Rewind(t.Context()))
		same(t, differs, s.eval(rollout, report).Fields["changed"])
	}
}

func TestATraceIsReadAsRenderReadsIt(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "poses.txt")
	check(t, os.WriteFile(file, []byte("1 0 0 2 0 1 0 0 0 0 1 0\n"), 0o600))
	describe := func(trace string) (model.Info, error) {
		return newSubject(t, testModel(t, "Traced", "wt.Camera(trace_intrinsics=np.eye(3), trace="+trace+")")).Describe(t.Context())
	}
	for _, trace := range []string{"[shifted(2)[:3]]", fmt.Sprintf("Path(%q)", file)} {
		info, err := describe(trace)
		check(t, err)
		same(t, []input.Pose{shifted(2)}, info.Input.Camera.Trace)
		same(t, []input.Intrinsics{{FX: 1, FY: 1}}, info.Input.Camera.TraceIntrinsics)
	}
	_, err := describe("[shifted(2).T]")
	wantFatal(t, err, "poses[0]: the last row is [2 0 0 1]")
	if _, err := describe("'absent.npy'"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
