package device

import (
	"slices"

	"github.com/worldtick/worldtick/core/tensor"
)

// Op is a pointer to one of this package's operations. Numbers are float32
// unless an operation says otherwise. An array's last axis is its width, and
// the others together are its rows.
type Op interface {
	// Check reports whether the operation can run on a device.
	Check(on Device) error
}

// Copy copies elements of any type. Between float32 and bfloat16 it converts,
// rounding to the nearest even.
type Copy struct{ Out, In Array }

// Check implements Op.
func (op *Copy) Check(on Device) error {
	c := checker{on: on, op: "Copy"}
	if op.Out.DType == op.In.DType {
		c.array("Out", &op.Out)
		c.array("In", &op.In)
	} else {
		c.array("Out", &op.Out, tensor.Float32, tensor.BFloat16)
		c.array("In", &op.In, tensor.Float32, tensor.BFloat16)
	}
	c.length("Out", &op.Out, op.In.Len())
	c.apart(&op.Out, &op.In)
	return c.err
}

// Embed gives each id its row of Table. An id outside the table gives zeros.
type Embed struct {
	Out Array
	// IDs is Int32.
	IDs Array
	// Table is [ids, width].
	Table Array
}

// Check implements Op.
func (op *Embed) Check(on Device) error {
	c := checker{on: on, op: "Embed"}
	c.array("Out", &op.Out, tensor.Float32)
	c.array("IDs", &op.IDs, Int32)
	c.array("Table", &op.Table, tensor.Float32)
	c.length("Out", &op.Out, op.IDs.Len()*op.Table.width())
	c.apart(&op.Out, &op.IDs)
	c.apart(&op.Out, &op.Table)
	return c.err
}

// Add adds B to A. A shorter B is repeated. Out may be A or B.
type Add struct{ Out, A, B Array }

// Check implements Op.
func (op *Add) Check(on Device) error {
	c := checker{on: on, op: "Add"}
	c.array("Out", &op.Out, tensor.Float32)
	c.array("A", &op.A, tensor.Float32)
	c.array("B", &op.B, tensor.Float32)
	c.length("Out", &op.Out, op.A.Len())
	if c.err == nil && op.A.Len()%op.B.Len() != 0 {
		c.failf("B is %v, which does not repeat to fill A, %v", op.B, op.A)
	}
	c.sameOrApart(&op.Out, &op.A)
	c.sameOrApart(&op.Out, &op.B)
	return c.err
}

// RMSNorm divides each row by sqrt(mean square + Epsilon), and multiplies it by
// Gain. Out may be In.
type RMSNorm struct {
	Out, In, Gain Array
	Epsilon       float32
}

// Check implements Op.
func (op *RMSNorm) Check(on Device) error {
	c := checker{on: on, op: "RMSNorm"}
	c.array("Out", &op.Out, tensor.Float32)
	c.array("In", &op.In, tensor.Float32)
	c.array("Gain", &op.Gain, tensor.Float32)
	c.length("Out", &op.Out, op.In.Len())
	c.length("Gain", &op.Gain, op.In.width())
	c.sameOrApart(&op.Out, &op.In)
	c.apart(&op.Out, &op.Gain)
	return c.err
}

// Activation is a function that Linear applies to its result.
type Activation int

// The activations.
const (
	Identity Activation = iota
	ReLU
	// GELU is the exact one, with erf, as is PyTorch's default.
	GELU
)

// Linear computes Activation(In × Weightᵀ + Bias).
type Linear struct {
	Out, In Array
	// Weight is [outputs, inputs], as in PyTorch.
	Weight Array
	// Bias may be left out.
	Bias       Array
	Activation Activation
}

// Check implements Op.
func (op *Linear) Check(on Device) error {
	c := checker{on: on, op: "Linear"}
	c.array("Out", &op.Out, tensor.Float32)
	c.array("In", &op.In, tensor.Float32)
	c.array("Weight", &op.Weight, tensor.Float32)
	if c.err != nil {
		return c.err
	}
	if len(op.Weight.Shape) != 2 || op.Weight.width() != op.In.width() {
		c.failf("Weight is %v; it must be [outputs %d] to take %v", op.Weight, op.In.width(), op.In)
	}
	outputs := op.Weight.Shape[0]
	c.length("Out", &op.Out, op.In.Len()/op.In.width()*outputs)
	if op.Bias.Memory != nil {
		c.array("Bias", &op.Bias, tensor.Float32)
		c.length("Bias", &op.Bias, outputs)
		c.apart(&op.Out, &op.Bias)
	}
	if op.Activation < Identity || op.Activation > GELU {
		c.failf("unknown activation %d", op.Activation)
	}
	c.apart(&op.Out, &op.In)
	c.apart(&op.Out, &op.Weight)
	return c.err
}

// ArgMax finds the column of each row's largest number. The first wins a tie,
// and NaN counts as the smallest.
type ArgMax struct {
	// Out is Int32.
	Out Array
	In  Array
}

// Check implements Op.
func (op *ArgMax) Check(on Device) error {
	c := checker{on: on, op: "ArgMax"}
	c.array("Out", &op.Out, Int32)
	c.array("In", &op.In, tensor.Float32)
	c.length("Out", &op.Out, op.In.Len()/max(op.In.width(), 1))
	c.apart(&op.Out, &op.In)
	return c.err
}

// SpriteLen is the number of Int32 in one of Paint's sprites.
const SpriteLen = 6

// Paint draws sprites, in order, over a background. Each channel becomes
// (sprite×alpha + below×(255-alpha) + 127) / 255.
type Paint struct {
	// Out is uint8 [frames, height, width, 3].
	Out Array
	// Background is uint8 [height, width, 3].
	Background Array
	// Sheet is uint8 [sheet height, sheet width, 4], with alpha last.
	Sheet Array
	// Sprites is Int32 [frames, sprites, SpriteLen]: the x and y of a rectangle
	// on the sheet, its width and height, and the x and y where it goes. What
	// lies outside the sheet or the frame is left out, so zeros draw nothing.
	Sprites Array
}

// Check implements Op.
func (op *Paint) Check(on Device) error {
	c := checker{on: on, op: "Paint"}
	c.array("Out", &op.Out, tensor.Uint8)
	c.array("Background", &op.Background, tensor.Uint8)
	c.array("Sheet", &op.Sheet, tensor.Uint8)
	c.array("Sprites", &op.Sprites, Int32)
	out := op.Out.Shape
	switch {
	case len(out) != 4 || out[3] != 3 || !slices.Equal(out[1:], op.Background.Shape):
		c.failf("Out is %v and Background is %v; they must be [frames height width 3] and [height width 3]", op.Out, op.Background)
	case len(op.Sheet.Shape) != 3 || op.Sheet.width() != 4:
		c.failf("Sheet is %v; it must be [height width 4]", op.Sheet)
	case len(op.Sprites.Shape) != 3 || op.Sprites.Shape[0] != out[0] || op.Sprites.width() != SpriteLen:
		c.failf("Sprites is %v; it must be [%d sprites %d]", op.Sprites, out[0], SpriteLen)
	}
	c.apart(&op.Out, &op.Background)
	c.apart(&op.Out, &op.Sheet)
	c.apart(&op.Out, &op.Sprites)
	return c.err
}
