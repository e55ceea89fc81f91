package doctor

import (
	"context"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// walker brightens on each frame for which a key is down.
type walker struct {
	level, before byte
	// forgetsFrom is the first step that Rewind does not undo, and foresees lets a key act on its whole chunk.
	forgetsFrom, step int
	foresees          bool
	controls          map[any]bool
}

func (w *walker) Describe(context.Context) (model.Info, error) {
	return model.Info{
		Name: "walker", Width: 16, Height: 16, Rate: timeline.FPS(16), Frames: 4, Rewinds: true,
		Input: input.Spec{
			Keys: []input.Key{{Name: "w"}, {Name: "x"}}, Mouse: true, Pointer: true, Gamepad: true, LivePrompt: true,
			Controls: []input.Control{{Name: "speed", Kind: input.IntegerControl, Min: 1, Max: 9, Default: 2}},
		},
	}, nil
}

func (w *walker) Load(context.Context) error { return nil }
func (w *walker) Close() error               { return nil }
func (w *walker) Next() (int, bool)          { return 4, true }

func (w *walker) Start(context.Context, model.Start) (model.Rollout, error) {
	w.level = 0
	return w, nil
}

func (w *walker) Rewind(context.Context) error {
	if w.step < w.forgetsFrom {
		w.level = w.before
	}
	return nil
}

func (w *walker) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	w.before, w.step, w.controls[step.Input.Controls["speed"]] = w.level, step.Index, true
	video := tensor.New(tensor.Uint8, 4, 16, 16, 3)
	for i := range video.Data {
		frame, first := i/(16*16*3), i%(16*16*3) == 0
		if first && (step.Input.Held("w", frame, 4) || w.foresees && step.Input.Held("w", 3, 4)) {
			w.level += 6
		}
		video.Data[i] = w.level
	}
	return model.Chunk{Tensor: video}, nil
}

func TestRewindsAreChecked(t *testing.T) {
	for want, w := range map[string]*walker{
		"0 failures, 0 warnings":                                   {forgetsFrom: 99},
		"ok    at a rewind's seam the picture jumps by up to 0.0":  {forgetsFrom: 99},
		"FAIL  step 5 gave other frames after a rewind":            {forgetsFrom: 5},
		"warn  at a rewind's seam the picture jumps by up to 11.0": {forgetsFrom: 99, foresees: true},
	} {
		w.controls = map[any]bool{}
		if output, _, _ := examine(t, func() model.Model { return w }); !strings.Contains(output, want) {
			t.Errorf("want %q in\n%s", want, output)
		}
		if !w.controls[int64(1)] || !w.controls[int64(9)] {
			t.Errorf("the control took the values %v, and not both ends of its range", w.controls)
		}
	}
}
