// Package tensor describes an array in host memory: its element type, shape
// and strides, and which of its axes hold time, colour, rows and columns.
package tensor

// Tensor is a view of little-endian elements. It does not own Data.
type Tensor struct {
	DType DType
	Shape []int
	// Strides are in elements, one for each axis. Nil means row-major.
	Strides []int
	Data    []byte
}
