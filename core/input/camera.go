package input

import (
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	degree   = math.Pi / 180
	maxPitch = 85 * degree
)

type vector [3]float64

func (v vector) dot(w vector) float64 { return v[0]*w[0] + v[1]*w[1] + v[2]*w[2] }

func (v vector) cross(w vector) vector {
	return vector{v[1]*w[2] - v[2]*w[1], v[2]*w[0] - v[0]*w[2], v[0]*w[1] - v[1]*w[0]}
}

// plus returns v + scale*w.
func (v vector) plus(scale float64, w vector) vector {
	return vector{v[0] + scale*w[0], v[1] + scale*w[1], v[2] + scale*w[2]}
}

// turned returns v rotated about a unit axis, by the right-hand rule.
func (v vector) turned(axis vector, angle float64) vector {
	sin, cos := math.Sincos(angle)
	return vector{}.plus(cos, v).plus(sin, axis.cross(v)).plus((1-cos)*axis.dot(v), axis)
}

// directions are a convention's unit vectors, in the camera's frame and the world's alike.
type directions struct{ right, up, forward vector }

var conventions = map[Axes]directions{
	RightDownForward: {right: vector{1, 0, 0}, up: vector{0, -1, 0}, forward: vector{0, 0, 1}},
	ForwardLeftUp:    {right: vector{0, -1, 0}, up: vector{0, 0, 1}, forward: vector{1, 0, 0}},
}

// camera maps motions, or a fixed trace, to one pose for each frame.
type camera struct {
	spec CameraSpec
	directions
	// columns are the camera's own x, y and z axes in the world.
	columns  [3]vector
	position vector
	pitch    float64
	traced   int
}

func newCamera(spec CameraSpec) *camera {
	c := &camera{spec: spec, directions: conventions[spec.Axes]}
	for row := range 3 {
		for column := range 3 {
			c.columns[column][row] = spec.Start[4*row+column]
		}
		c.position[row] = spec.Start[4*row+3]
	}
	c.pitch = math.Asin(min(max(c.inWorld(c.forward).dot(c.up), -1), 1))
	return c
}

// fill sets a sample's poses and intrinsics.
func (c *camera) fill(sample *Sample) error {
	frames := len(sample.FrameTimes)
	sample.Intrinsics = slices.Repeat([]Intrinsics{c.spec.Intrinsics}, frames)
	if trace := c.spec.Trace; trace != nil {
		if c.traced+frames > len(trace) {
			return fmt.Errorf("the camera trace has %d poses, and this step needs poses %d to %d",
				len(trace), c.traced+1, c.traced+frames)
		}
		sample.Poses = slices.Clone(trace[c.traced : c.traced+frames])
		if c.spec.TraceIntrinsics != nil {
			copy(sample.Intrinsics, c.spec.TraceIntrinsics[c.traced:])
		}
		c.traced += frames
	} else {
		sample.Poses = c.integrate(sample)
	}
	for i := range sample.Poses {
		for row := range 3 {
			sample.Poses[i][4*row+3] /= c.spec.WorldScale
		}
	}
	return nil
}

// integrate takes one step to each frame time and to each motion's end.
func (c *camera) integrate(sample *Sample) []Pose {
	motions, turns := sample.Values[Camera].Motions, sample.Values[Looking].Turns
	poses := make([]Pose, len(sample.FrameTimes))
	now := sample.Window.Start()
	for i, frameTime := range sample.FrameTimes {
		for ; len(turns) > 0 && turns[0].At < frameTime; turns = turns[1:] {
			c.look(turns[0])
		}
		for now < frameTime && len(motions) > 0 {
			until := max(min(frameTime, motions[0].End), now)
			c.step(motions[0], until-now)
			if now = until; now >= motions[0].End {
				motions = motions[1:]
			}
		}
		poses[i] = c.pose()
	}
	return poses
}

func (c *camera) step(motion Motion, length time.Duration) {
	angle, distance := c.spec.TurnSpeed*degree*length.Seconds(), c.spec.MoveSpeed*length.Seconds()
	pitch := motion.Pitch * angle
	if next := math.Abs(c.pitch + pitch); next > maxPitch && next > math.Abs(c.pitch) {
		pitch = 0
	}
	c.turn(motion.Yaw*angle, pitch)
	c.position = c.position.
		plus(motion.Forward*distance, c.alongGround(c.forward)).
		plus(motion.Right*distance, c.alongGround(c.right))
}

// look stops at the pitch limit, where a key's step is dropped whole: one flick
// of a mouse can be most of the range.
func (c *camera) look(turn Turn) {
	perPixel := c.spec.LookSpeed * degree
	pitch := min(max(c.pitch+turn.Pitch*perPixel, -maxPitch), maxPitch) - c.pitch
	c.turn(turn.Yaw*perPixel, pitch)
}

func (c *camera) turn(yaw, pitch float64) {
	if yaw == 0 && pitch == 0 {
		return
	}
	c.pitch += pitch
	side := c.inWorld(c.right)
	side = vector{}.plus(1/math.Sqrt(side.dot(side)), side)
	for i, column := range c.columns {
		c.columns[i] = column.turned(side, pitch).turned(c.up, -yaw)
	}
}

func (c *camera) inWorld(v vector) vector {
	return vector{}.plus(v[0], c.columns[0]).plus(v[1], c.columns[1]).plus(v[2], c.columns[2])
}

// alongGround returns the unit vector on the ground plane under one of the camera's directions.
func (c *camera) alongGround(direction vector) vector {
	v := c.inWorld(direction)
	v = v.plus(-v.dot(c.up), c.up)
	return vector{}.plus(1/max(math.Sqrt(v.dot(v)), 1e-9), v)
}

func (c *camera) pose() Pose {
	pose := Pose{15: 1}
	for row := range 3 {
		for column := range 3 {
			pose[4*row+column] = c.columns[column][row]
		}
		pose[4*row+3] = c.position[row]
	}
	return pose
}
