package spec

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
)

const maxPitch = 85

// camera is a heading and a place on the ground, where the runtime turns matrices.
// Its angles are in degrees, to the right and upwards.
type camera struct{ yaw, pitch, right, ahead float64 }

// stride is a steady movement until an instant, with each part from -1 to 1.
type stride struct {
	until                      time.Duration
	forward, right, yaw, pitch float64
}

// checkMotion checks the built-in converters and the camera, unless the model brings its own.
func (s *Session) checkMotion() {
	if len(s.inputs.Converters) > 0 {
		return
	}
	if slices.Contains(s.inputs.Needs, input.Driving) {
		s.checkDrive()
	}
	if spec := &s.inputs.Camera; slices.Contains(s.inputs.Needs, input.Camera) && spec.Trace == nil && spec.Start == (input.Pose{}) {
		s.checkCamera(spec)
	}
}

// deflection takes the dead zone out of a stick's travel.
func deflection(position float64) float64 {
	return math.Copysign(max(math.Abs(position)-0.15, 0)/0.85, position)
}

// lean is 1 if one of the first letters is among the keys, less 1 if one of the second is.
func lean(keys []string, towards, away string) (sum float64) {
	for sign, letters := range map[float64]string{1: towards, -1: away} {
		if slices.ContainsFunc([]rune(letters), func(letter rune) bool { return slices.Contains(keys, string(letter)) }) {
			sum += sign
		}
	}
	return sum
}

func (s *Session) checkDrive() {
	t, state := &s.step, s.sampled
	for i := range t.sample.Events {
		state.apply(&t.sample.Events[i])
	}
	pad, keys, got := state.pad, state.down, t.sample.Drive
	want := input.Drive{Throttle: deflection(pad.RightTrigger), Brake: deflection(pad.LeftTrigger), Steer: -deflection(pad.LeftX), Stop: pad.Stop}
	if want == (input.Drive{}) {
		want = input.Drive{Throttle: lean(keys, "w", ""), Brake: lean(keys, "s", ""), Steer: lean(keys, "a", "d"), Stop: slices.Contains(keys, "space")}
	}
	if got.Stop != want.Stop || !near([]float64{got.Throttle, got.Brake, got.Steer}, []float64{want.Throttle, want.Brake, want.Steer}) {
		s.broke(InputKept, "gave step %d the drive %+v, and its player's is %+v", t.index, got, want)
	}
}

func near(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) < 1e-6 })
}

// strides come from the gamepad if its sticks move at all in the window, and otherwise from the keys.
func (s *Session) strides() (strides []stride) {
	t, pad := &s.step, s.sampled.pad
	from, moves := t.start, false
	for _, event := range append(slices.Clip(t.sample.Events), input.Event{Kind: input.Pad, At: t.end}) {
		if event.Kind != input.Pad {
			continue
		}
		if event.At > from {
			next := stride{event.At, -deflection(pad.LeftY), deflection(pad.LeftX), deflection(pad.RightX), -deflection(pad.RightY)}
			strides, from, moves = append(strides, next), event.At, moves || next != stride{until: event.At}
		}
		pad = event.Gamepad
	}
	if moves {
		return strides
	}
	strides = nil
	for _, segment := range t.sample.Segments {
		keys := segment.Keys
		strides = append(strides, stride{segment.End, lean(keys, "w", "s"), lean(keys, "e", "q"), lean(keys, "dl", "aj"), lean(keys, "i", "k")})
	}
	return strides
}

func (s *Session) checkCamera(spec *input.CameraSpec) {
	t, c := &s.step, &s.camera
	if len(t.sample.Poses) != len(t.sample.FrameTimes) || len(t.sample.Intrinsics) != len(t.sample.Poses) {
		s.broke(InputKept, "gave step %d %d poses for %d input frames", t.index, len(t.sample.Poses), len(t.sample.FrameTimes))
		return
	}
	strides, events, at := s.strides(), t.sample.Events, t.start
	for frame, end := range t.sample.FrameTimes {
		for ; len(events) > 0 && events[0].At < end; events = events[1:] {
			if look, speed := &events[0], cmp.Or(spec.LookSpeed, 0.1); look.Kind == input.Look {
				c.yaw, c.pitch = c.yaw+speed*look.DX, min(max(c.pitch-speed*look.DY, -maxPitch), maxPitch)
			}
		}
		for at < end && len(strides) > 0 {
			until := min(end, strides[0].until)
			c.walk(&strides[0], (until - at).Seconds(), spec)
			if at = until; at == strides[0].until {
				strides = strides[1:]
			}
		}
		if got, want := t.sample.Poses[frame], c.pose(spec); !near(got[:], want[:]) {
			s.broke(InputKept, "gave frame %d of step %d the pose %.4f, and its player's input leads to %.4f", frame, t.index, got, want)
			return
		}
	}
}

// walk turns, unless that would pass the limit on pitch, and then moves.
func (c *camera) walk(stride *stride, seconds float64, spec *input.CameraSpec) {
	angle, distance := cmp.Or(spec.TurnSpeed, 32)*seconds, cmp.Or(spec.MoveSpeed, 0.8)*seconds
	if pitch := c.pitch + stride.pitch*angle; math.Abs(pitch) <= max(maxPitch, math.Abs(c.pitch)) {
		c.pitch = pitch
	}
	c.yaw += stride.yaw * angle
	sin, cos := math.Sincos(c.yaw * math.Pi / 180)
	c.right += distance * (stride.forward*sin + stride.right*cos)
	c.ahead += distance * (stride.forward*cos - stride.right*sin)
}

func (c *camera) pose(spec *input.CameraSpec) input.Pose {
	sy, cy := math.Sincos(c.yaw * math.Pi / 180)
	sp, cp := math.Sincos(c.pitch * math.Pi / 180)
	scale := cmp.Or(spec.WorldScale, 1)
	right, ahead := c.right/scale, c.ahead/scale
	if spec.Axes == input.ForwardLeftUp {
		return input.Pose{cy * cp, sy, -cy * sp, ahead, -sy * cp, cy, sy * sp, -right, sp, 0, cp, 0, 0, 0, 0, 1}
	}
	return input.Pose{cy, sy * sp, sy * cp, right, 0, cp, -sp, 0, -sy, cy * sp, cy * cp, ahead, 0, 0, 0, 1}
}
