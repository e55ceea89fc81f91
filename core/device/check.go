package device

import (
	"fmt"
	"slices"

	"github.com/worldtick/worldtick/core/tensor"
)

// checker keeps the first fault of one operation.
type checker struct {
	on  Device
	op  string
	err error
}

func (c *checker) failf(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("device.%s: %w", c.op, fmt.Errorf(format, args...))
	}
}

// array wants live memory, and one of the types if any are given.
func (c *checker) array(name string, array *Array, dtypes ...tensor.DType) {
	if err := array.Check(c.on); err != nil {
		c.failf("%s: %w", name, err)
	} else if len(dtypes) > 0 && !slices.Contains(dtypes, array.DType) {
		c.failf("%s is %v; its type must be one of %v", name, *array, slices.Clone(dtypes))
	}
}

func (c *checker) length(name string, array *Array, want int) {
	if array.Len() != want {
		c.failf("%s is %v; it must have %d elements", name, *array, want)
	}
}

// apart refuses an overlap, whose result would depend on the device.
func (c *checker) apart(out, in *Array) {
	if out.Memory == in.Memory && out.Offset < in.Offset+in.Bytes() && in.Offset < out.Offset+out.Bytes() {
		c.failf("the output %v overlaps the input %v", *out, *in)
	}
}

func (c *checker) sameOrApart(out, in *Array) {
	if out.Offset != in.Offset || out.Len() != in.Len() {
		c.apart(out, in)
	}
}

func (c *checker) cursor(cursor *Array) {
	c.array("Cursor", cursor, Int32)
	c.length("Cursor", cursor, CursorLen)
}

func (c *checker) layer(layer *Layer) {
	c.array("the cache's keys", &layer.Keys)
	c.array("the cache's values", &layer.Values)
	c.cursor(&layer.Cursor)
	keys, values, axis := layer.Keys.Shape, layer.Values.Shape, layer.Axis
	if axis < 0 || axis >= min(len(keys), len(values)) || keys[axis] != values[axis] {
		c.failf("keys %v and values %v must have the same slots on axis %d", layer.Keys, layer.Values, axis)
	}
}

// tokens wants an array like the cache's, with count tokens.
func (c *checker) tokens(name string, array, cached *Array, axis, count int) {
	c.array(name, array, cached.DType)
	if c.err == nil && (!sameBut(array.Shape, cached.Shape, axis) || array.Shape[axis] != count) {
		want := slices.Clone(cached.Shape)
		want[axis] = count
		c.failf("%s is %v; its shape must be %v, with %d tokens on axis %d", name, *array, want, count, axis)
	}
}

func sameBut(a, b []int, axis int) bool {
	return len(a) == len(b) && slices.Equal(a[:axis], b[:axis]) && slices.Equal(a[axis+1:], b[axis+1:])
}
