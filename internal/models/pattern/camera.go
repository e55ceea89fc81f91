package pattern

import "github.com/worldtick/worldtick/core/input"

// Camera declares an input.CameraSpec.
type Camera struct {
	Axes       input.Axes `yaml:"axes"`
	MoveSpeed  float64    `yaml:"move_speed"`
	TurnSpeed  float64    `yaml:"turn_speed"`
	LookSpeed  float64    `yaml:"look_speed"`
	WorldScale float64    `yaml:"world_scale"`
	// Start is a pose, row by row.
	Start []float64 `yaml:"start"`
	// Trace, if not 0, replaces live input by that many poses along a line, through a lens that zooms.
	Trace int `yaml:"trace"`
}

func (c *Camera) spec() input.CameraSpec {
	spec := input.CameraSpec{Axes: c.Axes, MoveSpeed: c.MoveSpeed, TurnSpeed: c.TurnSpeed, LookSpeed: c.LookSpeed, WorldScale: c.WorldScale}
	copy(spec.Start[:], c.Start)
	for i := range c.Trace {
		along := float64(i) / 10
		spec.Trace = append(spec.Trace, input.Pose{1, 0, 0, along, 0, 1, 0, -along, 0, 0, 1, 2 * along, 0, 0, 0, 1})
		spec.TraceIntrinsics = append(spec.TraceIntrinsics, input.Intrinsics{FX: 500 + along, FY: 510 + along, CX: 400, CY: 240})
	}
	return spec
}
