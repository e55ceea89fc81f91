// Package poses reads and checks fixed camera traces, for render and for Python models alike.
package poses

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/worldtick/worldtick/core/input"
)

// Trace has a camera-to-world pose for each input frame.
type Trace struct {
	Poses []input.Pose
	// Intrinsics are none, or one for each pose.
	Intrinsics []input.Intrinsics
	// realEstate means that the axes are RDF, and the intrinsics fractions of the picture.
	realEstate bool
}

// Error blames one pose, or one set of intrinsics.
type Error struct {
	// List is "poses" or "intrinsics", and Index counts from 0.
	List  string
	Index int
	Err   error
}

func (e *Error) Error() string { return fmt.Sprintf("%s[%d]: %v", e.List, e.Index, e.Err) }

// New checks poses of 12 or 16 numbers, row by row, and intrinsics as WithIntrinsics does.
func New(matrices, lenses [][]float64) (Trace, error) {
	var t Trace
	for i, numbers := range matrices {
		pose, err := poseOf(numbers)
		if err != nil {
			return Trace{}, &Error{"poses", i, err}
		}
		t.Poses = append(t.Poses, pose)
	}
	return t.WithIntrinsics(lenses)
}

func poseOf(numbers []float64) (input.Pose, error) {
	pose := input.Pose{15: 1}
	if len(numbers) != 12 && len(numbers) != 16 {
		return pose, fmt.Errorf("a pose has 16 numbers, row by row, or the first 12 of them; this has %d", len(numbers))
	}
	if !finite(numbers) {
		return pose, fmt.Errorf("%v has a number that is not finite", numbers)
	}
	// Inverting a matrix leaves rounding errors in its last row.
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }
	if len(numbers) == 16 && !slices.EqualFunc(numbers[12:], pose[12:], near) {
		return pose, fmt.Errorf("the last row is %v, not 0 0 0 1; write the matrix row by row, with the position in the last column", numbers[12:])
	}
	copy(pose[:12], numbers)
	return pose, nil
}

// WithIntrinsics returns the trace with one lens for all poses, or one for each.
// A lens is fx, fy, cx and cy in pixels, or a 3x3 matrix. With none, nothing changes.
func (t Trace) WithIntrinsics(lenses [][]float64) (Trace, error) {
	switch count := len(lenses); {
	case count == 0:
		return t, nil
	case t.realEstate:
		return t, errors.New("a RealEstate10K file has intrinsics of its own; leave these out")
	case len(t.Poses) == 0 || count != 1 && count != len(t.Poses):
		return t, fmt.Errorf("there are %d sets of intrinsics for %d poses; give one for each, or one for all", count, len(t.Poses))
	}
	t.Intrinsics = make([]input.Intrinsics, len(t.Poses))
	for i := range t.Poses {
		lens := lenses[i%len(lenses)]
		if len(lens) == 9 && slices.Equal(lens[6:], []float64{0, 0, 1}) {
			lens = []float64{lens[0], lens[4], lens[2], lens[5]}
		}
		if len(lens) != 4 || !finite(lens) || min(lens[0], lens[1]) <= 0 {
			return t, &Error{"intrinsics", i, errors.New("give fx, fy, cx and cy in pixels, or a 3x3 matrix, with positive focal lengths")}
		}
		t.Intrinsics[i] = input.Intrinsics{FX: lens[0], FY: lens[1], CX: lens[2], CY: lens[3]}
	}
	return t, nil
}

// ApplyTo puts the trace in place of the live camera of a model of that size.
func (t Trace) ApplyTo(camera *input.CameraSpec, width, height int) {
	if len(t.Poses) == 0 {
		return
	}
	camera.Trace, camera.TraceIntrinsics = slices.Clone(t.Poses), slices.Clone(t.Intrinsics)
	if !t.realEstate {
		return
	}
	across, down := float64(width), float64(height)
	for i, lens := range t.Intrinsics {
		camera.TraceIntrinsics[i] = input.Intrinsics{FX: lens.FX * across, FY: lens.FY * down, CX: lens.CX * across, CY: lens.CY * down}
		if camera.Axes == input.ForwardLeftUp {
			camera.Trace[i] = forwardLeftUp(t.Poses[i])
		}
	}
}

// forwardLeftUp renames the axes of both the camera and the world, from right, down and forward.
func forwardLeftUp(rdf input.Pose) (flu input.Pose) {
	from, sign := [4]int{2, 0, 1, 3}, [4]float64{1, -1, -1, 1}
	for i := range flu {
		flu[i] = sign[i/4] * sign[i%4] * rdf[4*from[i/4]+from[i%4]]
	}
	return flu
}

// inverse undoes a rotation and a translation.
func inverse(pose input.Pose) input.Pose {
	undone := input.Pose{15: 1}
	for row := range 3 {
		for column := range 3 {
			undone[4*row+column] = pose[4*column+row]
			undone[4*row+3] -= pose[4*column+row] * pose[4*column+3]
		}
	}
	return undone
}

func finite(numbers []float64) bool {
	return !slices.ContainsFunc(numbers, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}
