package flyover

import (
	"context"
	"fmt"
	"math"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
)

const (
	// A flight starts here, over a lake and facing a range.
	startX, startZ = 1500, 4100
	// steepestLook is the most that the picture slides, in focal lengths.
	steepestLook = 0.9
	// weatherSeconds is the time in which a change of weather gets two thirds of the way.
	weatherSeconds = 0.7
	// Time starts again after timeWrap seconds, before float32 gets too coarse for it.
	timeWrap = 4096
)

// flight is one player's rollout.
type flight struct {
	model *flyover
	scene scene
}

func (f *flight) Next() (int, bool) { return f.model.options.Frames, true }
func (f *flight) Close() error      { return nil }

// Step hands over each frame as soon as it is drawn.
func (f *flight) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	poses := step.Input.Poses
	if len(poses) != step.Frames {
		return model.Chunk{}, model.Fatal(fmt.Errorf("flyover needs a pose for each of %d frames, and got %d", step.Frames, len(poses)))
	}
	for i := range poses {
		if err := ctx.Err(); err != nil {
			return model.Chunk{}, err
		}
		f.look(&poses[i])
		f.advance(weatherFor(step.Input.Event))
		chunk := f.draw()
		if i == len(poses)-1 {
			chunk.Fields = map[string]any{"altitude_m": int(f.scene.altitude)}
			return chunk, nil
		}
		if err := step.Emit(chunk); err != nil {
			return model.Chunk{}, err
		}
	}
	return model.Chunk{}, nil
}

// look places the camera from a pose with axes right, down and forward. The
// pose gives no height: the camera rises and sinks with the land.
func (f *flight) look(pose *input.Pose) {
	s, size := &f.scene, f.model.options.Size
	// The clouds repeat every second world.
	s.x, s.z = float32(math.Mod(startX+pose[3], 2*worldSide)), float32(math.Mod(startZ+pose[11], 2*worldSide))
	s.altitude = sharedWorld().flightLevel(s.x, s.z)
	sin, cos := math.Sincos(math.Atan2(pose[2], pose[10]))
	s.headX, s.headZ = float32(sin), float32(cos)

	pitch := math.Atan2(-pose[6], math.Hypot(pose[2], pose[10]))
	s.focal, s.centre = 0.66*float32(max(size.Width, size.Height)), float32(size.Width)/2
	s.horizonRow = 0.46*float32(size.Height) + s.focal*float32(steepestLook*math.Tanh(pitch/steepestLook))
}

// advance moves time on by one frame.
func (f *flight) advance(goal *weather) {
	s, elapsed := &f.scene, 1/f.model.options.FPS.Float()
	s.approach(goal, float32(1-math.Exp(-elapsed/weatherSeconds)))
	s.seconds = float32(math.Mod(float64(s.seconds)+elapsed, timeWrap))
	s.drift = float32(math.Mod(float64(s.drift)+float64(s.wind)*elapsed, 2*worldSide))
}

func (f *flight) draw() model.Chunk {
	size := f.model.options.Size
	frame, reused := f.model.frames.Get().(*tensor.Tensor)
	if !reused {
		frame = new(tensor.New(tensor.Uint8, size.Height, size.Width, 3))
	}
	f.model.crew.paint(&f.scene, frame.Data)
	return model.Chunk{Tensor: *frame, Layout: tensor.HWC, Release: func() { f.model.frames.Put(frame) }}
}
