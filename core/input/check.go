package input

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
)

const (
	maxKeys     = 256
	maxControls = 64
	maxTextSize = 10_000
)

var eventIDSyntax = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,64}$`)

// Validate reports what is wrong with a declaration.
func (s *Spec) Validate() error {
	if len(s.Keys) > maxKeys {
		return fmt.Errorf("%d keys are more than the limit of %d", len(s.Keys), maxKeys)
	}
	for i, key := range s.Keys {
		if normal := s.KeyName(key.Name); normal == "" || normal != key.Name {
			return fmt.Errorf("key %q must be declared by its lower-case name, such as %q", key.Name, cmp.Or(normal, "w"))
		}
		if slices.ContainsFunc(s.Keys[:i], func(other Key) bool { return other.Name == key.Name }) {
			return fmt.Errorf("key %q is declared twice", key.Name)
		}
	}
	ids := make(map[string]bool, len(s.Events))
	for _, event := range s.Events {
		if !eventIDSyntax.MatchString(event.ID) {
			return fmt.Errorf("text event id %.80q must have 1 to 64 characters from letters, digits and _.:-", event.ID)
		}
		if ids[event.ID] {
			return fmt.Errorf("text event %q is declared twice", event.ID)
		}
		ids[event.ID] = true
		if err := checkLength(event.Prompt); err != nil {
			return fmt.Errorf("the prompt of text event %q: %w", event.ID, err)
		}
	}
	for _, key := range slices.Concat(s.Opposed...) {
		if !s.hasKey(key) {
			return fmt.Errorf("opposed key %q is not among the keys", key)
		}
	}
	if len(s.Controls) > maxControls {
		return fmt.Errorf("%d controls are more than the limit of %d", len(s.Controls), maxControls)
	}
	for i, control := range s.Controls {
		if control.Name == "" || slices.ContainsFunc(s.Controls[:i], func(other Control) bool { return other.Name == control.Name }) {
			return fmt.Errorf("control %d is named %q; each needs a name of its own", i+1, control.Name)
		}
		if err := control.validate(); err != nil {
			return fmt.Errorf("control %q: %w", control.Name, err)
		}
	}
	if err := s.Camera.validate(); err != nil {
		return fmt.Errorf("camera: %w", err)
	}
	return nil
}

// Check reports, by name, each need that a source with these devices cannot meet.
func (s *Spec) Check(offered ...Device) error {
	var problems []error
	converters := newConverters(s)
	for _, need := range s.Needs {
		var suitable []Device
		for _, converter := range converters {
			if role := converter.Role(); role.Gives == need {
				suitable = append(suitable, role.From)
			}
		}
		switch {
		case need == Camera && s.Camera.Trace != nil:
		case len(suitable) == 0:
			problems = append(problems, fmt.Errorf("the model needs %q, which no converter gives; the built-in ones give %q, %q and %q",
				need, Camera, Driving, Looking))
		case !slices.ContainsFunc(suitable, func(device Device) bool { return slices.Contains(offered, device) }):
			problems = append(problems, fmt.Errorf("the model needs %q, which takes one of %q, and the source offers %q",
				need, suitable, offered))
		}
	}
	return errors.Join(problems...)
}

func (c *CameraSpec) validate() error {
	if _, known := conventions[c.Axes]; !known && c.Axes != "" {
		return fmt.Errorf("unknown axes %q; use RDF or FLU", c.Axes)
	}
	if !finite(c.MoveSpeed, c.TurnSpeed, c.LookSpeed) || min(c.MoveSpeed, c.TurnSpeed, c.LookSpeed) < 0 {
		return fmt.Errorf("the speeds %v, %v and %v must be positive", c.MoveSpeed, c.TurnSpeed, c.LookSpeed)
	}
	if !finite(c.WorldScale) || c.WorldScale < 0 {
		return fmt.Errorf("the world scale is %v; it must be positive", c.WorldScale)
	}
	if c.Start != (Pose{}) && !c.Start.rigid() {
		return errors.New("the start pose must be a rotation and a translation, row-major, with 0 0 0 1 as its last row")
	}
	for i, pose := range c.Trace {
		if !finite(pose[:]...) {
			return fmt.Errorf("pose %d of the trace is not finite", i+1)
		}
	}
	if c.TraceIntrinsics != nil && len(c.TraceIntrinsics) != len(c.Trace) {
		return fmt.Errorf("the trace has %d poses and %d sets of intrinsics", len(c.Trace), len(c.TraceIntrinsics))
	}
	for i, lens := range append([]Intrinsics{c.Intrinsics}, c.TraceIntrinsics...) {
		isDefault := i == 0 && lens == Intrinsics{}
		if !isDefault && (!finite(lens.FX, lens.FY, lens.CX, lens.CY) || min(lens.FX, lens.FY) <= 0) {
			return fmt.Errorf("the intrinsics %v must be finite, with positive focal lengths", lens)
		}
	}
	return nil
}

func (c CameraSpec) withDefaults(width, height int) CameraSpec {
	across, down := float64(width)/832, float64(height)/480
	c.MoveSpeed = cmp.Or(c.MoveSpeed, 0.8)
	c.TurnSpeed = cmp.Or(c.TurnSpeed, 32)
	c.LookSpeed = cmp.Or(c.LookSpeed, 0.1)
	c.WorldScale = cmp.Or(c.WorldScale, 1)
	c.Axes = cmp.Or(c.Axes, RightDownForward)
	c.Start = cmp.Or(c.Start, Pose{0: 1, 5: 1, 10: 1, 15: 1})
	c.Intrinsics = cmp.Or(c.Intrinsics, Intrinsics{502.91 * across, 503.11 * down, 415.78 * across, 239.78 * down})
	return c
}

// rigid allows for a matrix that was written with three decimals.
func (p *Pose) rigid() bool {
	x, y, z := vector(p[0:3]), vector(p[4:7]), vector(p[8:11])
	miss := x.cross(y).plus(-1, z)
	return finite(p[:]...) && [4]float64(p[12:]) == [4]float64{0, 0, 0, 1} &&
		max(math.Abs(x.dot(x)-1), math.Abs(y.dot(y)-1), math.Abs(x.dot(y)), math.Sqrt(miss.dot(miss))) < 0.01
}

func finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}
