package render

import (
	"fmt"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// trace is a fixed camera path, with one pose for each input frame.
type trace struct {
	Poses [][]float64 `yaml:"poses"`
	// Intrinsics are none, one for all poses, or one for each.
	Intrinsics [][]float64 `yaml:"intrinsics"`
}

func (in *Inputs) checkTrace() error {
	camera := &in.Camera
	for i, pose := range camera.Poses {
		place := fmt.Sprint("camera.poses.", i)
		if len(pose) != 12 && len(pose) != 16 {
			return in.errorf(place, "a pose has 16 numbers, row by row, or the first 12 of them; this has %d", len(pose))
		}
		if len(pose) == 16 && !slices.Equal(pose[12:], []float64{0, 0, 0, 1}) {
			return in.errorf(place, "the last row is %v, not 0 0 0 1; write the matrix row by row, with the position in the last column", pose[12:])
		}
	}
	for i, lens := range camera.Intrinsics {
		if len(lens) != 4 || lens[0] <= 0 || lens[1] <= 0 {
			return in.errorf(fmt.Sprint("camera.intrinsics.", i), "give fx, fy, cx and cy in pixels, with positive focal lengths")
		}
	}
	if count := len(camera.Intrinsics); count > 0 && (len(camera.Poses) == 0 || count != 1 && count != len(camera.Poses)) {
		return in.errorf("camera.intrinsics", "there are %d for %d poses; give one for each, or one for all", count, len(camera.Poses))
	}
	return nil
}

// apply puts the trace in place of a rollout's live camera.
func (t *trace) apply(spec input.Spec) input.Spec {
	if len(t.Poses) == 0 {
		return spec
	}
	camera := &spec.Camera
	camera.Trace, camera.TraceIntrinsics = nil, nil
	for i, numbers := range t.Poses {
		pose := input.Pose{15: 1}
		copy(pose[:], numbers)
		camera.Trace = append(camera.Trace, pose)
		if len(t.Intrinsics) > 0 {
			lens := t.Intrinsics[i%len(t.Intrinsics)]
			camera.TraceIntrinsics = append(camera.TraceIntrinsics, input.Intrinsics{FX: lens[0], FY: lens[1], CX: lens[2], CY: lens[3]})
		}
	}
	return spec
}

// fitTrace checks, before the model loads, that it has a camera for the trace to move.
func (in *Inputs) fitTrace(info *model.Info) error {
	if len(in.Camera.Poses) > 0 && !slices.Contains(info.Input.Needs, input.Camera) {
		return in.errorf("camera", "%s has no camera, so it would ignore these poses", info.Name)
	}
	return nil
}
