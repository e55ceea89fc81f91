// Package tensor describes an array in host memory: its element type, shape
// and strides, and which of its axes hold time, colour, rows and columns.
package tensor

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// Tensor is a view of little-endian elements. It does not own Data.
type Tensor struct {
	DType DType
	Shape []int
	// Strides are in elements, one for each axis. Nil means row-major.
	Strides []int
	Data    []byte
}

// New returns a row-major tensor of zeros. Like make, it panics on a shape that
// cannot exist; check a shape from outside the program with Span first.
func New(dtype DType, shape ...int) Tensor {
	t := Tensor{DType: dtype, Shape: slices.Clone(shape)}
	span, err := t.Span()
	if err != nil {
		panic(err)
	}
	t.Data = make([]byte, span)
	return t
}

// FromBytes returns a row-major view of data, which must be exactly as long as
// the shape needs.
func FromBytes(dtype DType, data []byte, shape ...int) (Tensor, error) {
	t := Tensor{DType: dtype, Shape: slices.Clone(shape), Data: data}
	span, err := t.Span()
	if err != nil {
		return Tensor{}, err
	}
	if span != len(data) {
		return Tensor{}, t.lengthError(span)
	}
	return t, nil
}

// Validate reports whether every element lies inside Data. Without Strides,
// Data must hold nothing more: spare bytes there mean a wrong shape or type.
func (t Tensor) Validate() error {
	span, err := t.Span()
	if err != nil {
		return err
	}
	if len(t.Data) < span || t.Strides == nil && len(t.Data) != span {
		return t.lengthError(span)
	}
	return nil
}

func (t Tensor) lengthError(span int) error {
	return fmt.Errorf("tensor %s needs %d bytes of data but has %d", t.describe(), span, len(t.Data))
}

// Span checks the type, shape and strides, and returns the bytes from the start
// of the first element to the end of the last. It does not look at Data.
func (t Tensor) Span() (int, error) {
	if t.DType.Size() == 0 {
		return 0, fmt.Errorf("tensor %s has an unknown dtype; use uint8, float16, bfloat16 or float32", t.describe())
	}
	if t.Strides != nil && len(t.Strides) != len(t.Shape) {
		return 0, fmt.Errorf("tensor %s needs one stride for each axis", t.describe())
	}
	// Empty axes count as 1 here, so that row-major strides cannot overflow either.
	bytes, reach := t.DType.Size(), 1
	for axis, size := range t.Shape {
		if size < 0 {
			return 0, fmt.Errorf("tensor %s has a negative size on axis %d", t.describe(), axis)
		}
		bytes = multiplyAdd(bytes, max(size, 1), 0)
	}
	for axis, stride := range t.Strides {
		if stride < 0 {
			return 0, fmt.Errorf("tensor %s has a negative stride on axis %d; make it contiguous first", t.describe(), axis)
		}
		reach = multiplyAdd(stride, max(t.Shape[axis]-1, 0), reach)
	}
	reach = multiplyAdd(reach, t.DType.Size(), 0)
	switch {
	case bytes == math.MaxInt || reach == math.MaxInt:
		return 0, fmt.Errorf("tensor %s is too large to address", t.describe())
	case slices.Contains(t.Shape, 0):
		return 0, nil
	case t.Strides == nil:
		return bytes, nil
	}
	return reach, nil
}

// multiplyAdd returns a*b + c for numbers that are not negative, or math.MaxInt
// if that overflows.
func multiplyAdd(a, b, c int) int {
	high, low := bits.Mul(uint(a), uint(b))
	if high != 0 || low > uint(math.MaxInt-c) {
		return math.MaxInt
	}
	return int(low) + c
}

// describe copies what it prints, so that a valid tensor's shape can stay on the stack.
func (t Tensor) describe() string {
	text := fmt.Sprintf("%s%v", string([]byte(t.DType)), slices.Clone(t.Shape))
	if t.Strides != nil {
		text += fmt.Sprintf(" with strides %v", slices.Clone(t.Strides))
	}
	return text
}

// Len returns the number of elements of a valid tensor.
func (t Tensor) Len() int {
	count := 1
	for _, size := range t.Shape {
		count *= size
	}
	return count
}

// Stride returns the elements between neighbours on an axis, also when Strides is nil.
func (t Tensor) Stride(axis int) int {
	if t.Strides != nil {
		return t.Strides[axis]
	}
	stride := 1
	for _, size := range t.Shape[axis+1:] {
		stride *= size
	}
	return stride
}

// At returns the element with one index for each axis. It panics outside the shape.
func (t Tensor) At(index ...int) float32 { return t.DType.Load(t.element(index)) }

// Set stores an element, rounded as by DType.Store. It panics outside the shape.
func (t Tensor) Set(value float32, index ...int) { t.DType.Store(t.element(index), value) }

func (t Tensor) element(index []int) []byte {
	if len(index) != len(t.Shape) {
		panic(fmt.Sprintf("tensor %s needs %d indices, not %d", t.describe(), len(t.Shape), len(index)))
	}
	offset := 0
	for axis, i := range index {
		if i < 0 || i >= t.Shape[axis] {
			panic(fmt.Sprintf("tensor %s has no index %d on axis %d", t.describe(), i, axis))
		}
		offset += i * t.Stride(axis)
	}
	return t.Data[offset*t.DType.Size():]
}
