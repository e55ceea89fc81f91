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
type camera struct {
	yaw, pitch, right, ahead, up float64
	// frames counts its poses so far.
	frames int
}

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
	if !slices.Contains(s.inputs.Needs, input.Camera) {
		return
	}
	t, spec := &s.step, &s.inputs.Camera
	if len(t.sample.Poses) != len(t.sample.FrameTimes) || len(t.sample.Intrinsics) != len(t.sample.Poses) {
		s.broke(InputKept, "gave step %d %d poses for %d input frames", t.index, len(t.sample.Poses), len(t.sample.FrameTimes))
		return
	}
	if start, level := startOf(spec); spec.Trace != nil {
		s.checkTrace(spec)
	} else if level {
		if s.camera.frames == 0 {
			s.camera = start
		}
		s.checkCamera(spec)
	}
	s.checkLens(spec)
	s.camera.frames += len(t.sample.Poses)
}

// startOf returns the camera at its start, and false if that is tilted sideways or not exact.
func startOf(spec *input.CameraSpec) (c camera, level bool) {
	const degrees = 180 / math.Pi
	p := spec.Start
	switch {
	case p == input.Pose{}:
		return c, true
	case spec.Axes == input.ForwardLeftUp:
		c = camera{yaw: degrees * math.Atan2(p[1], p[5]), pitch: degrees * math.Atan2(p[8], p[10]), right: -p[7], ahead: p[3], up: p[11]}
	default:
		c = camera{yaw: degrees * math.Atan2(-p[8], p[0]), pitch: degrees * math.Atan2(-p[6], p[5]), right: p[3], ahead: p[11], up: -p[7]}
	}
	again := c.pose(&input.CameraSpec{Axes: spec.Axes})
	return c, slices.EqualFunc(p[:], again[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-12 })
}

// OutOfPoses reports whether the camera's trace is too short for a window of that many frames.
func (s *Session) OutOfPoses(frames int) bool {
	return s.inputs.Camera.Trace != nil && s.camera.frames+frames > len(s.inputs.Camera.Trace)
}

func (s *Session) checkTrace(spec *input.CameraSpec) {
	t, scale := &s.step, cmp.Or(spec.WorldScale, 1)
	if s.OutOfPoses(len(t.sample.Poses)) {
		s.broke(InputKept, "gave step %d poses past the end of the camera's trace", t.index)
		return
	}
	for frame, got := range t.sample.Poses {
		want := spec.Trace[s.camera.frames+frame]
		if want[3], want[7], want[11] = want[3]/scale, want[7]/scale, want[11]/scale; !near(got[:], want[:]) {
			s.broke(InputKept, "gave frame %d of step %d the pose %.4f, and the trace has %.4f", frame, t.index, got, want)
		}
	}
}

func (s *Session) checkLens(spec *input.CameraSpec) {
	across, down := float64(s.Info.Width)/832, float64(s.Info.Height)/480
	want := cmp.Or(spec.Intrinsics, input.Intrinsics{FX: 502.91 * across, FY: 503.11 * down, CX: 415.78 * across, CY: 239.78 * down})
	for frame, got := range s.step.sample.Intrinsics {
		if at := s.camera.frames + frame; at < len(spec.TraceIntrinsics) {
			want = spec.TraceIntrinsics[at]
		}
		if !near([]float64{got.FX, got.FY, got.CX, got.CY}, []float64{want.FX, want.FY, want.CX, want.CY}) {
			s.broke(InputKept, "gave frame %d of step %d the intrinsics %v, and the camera's are %v", frame, s.step.index, got, want)
		}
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
	right, ahead, up := c.right/scale, c.ahead/scale, c.up/scale
	if spec.Axes == input.ForwardLeftUp {
		return input.Pose{cy * cp, sy, -cy * sp, ahead, -sy * cp, cy, sy * sp, -right, sp, 0, cp, up, 0, 0, 0, 1}
	}
	return input.Pose{cy, sy * sp, sy * cp, right, 0, cp, -sp, -up, -sy, cy * sp, cy * cp, ahead, 0, 0, 0, 1}
}
