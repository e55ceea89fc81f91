package device

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/worldtick/worldtick/core/tensor"
)

// Int32 is the element type of token ids.
const Int32 tensor.DType = "int32"

// maxElements keeps every byte count far from overflow.
const maxElements = 1 << 40

// Array is a row-major view of a device's memory.
type Array struct {
	DType  tensor.DType
	Shape  []int
	Memory Memory
	// Offset is in bytes.
	Offset int
}

// Len returns the number of elements, or 0 if the shape is not valid.
func (a Array) Len() int { return product(a.Shape) }

// Bytes returns the size of the elements together.
func (a Array) Bytes() int { return a.Len() * elementSize(a.DType) }

// Rows returns a view of count entries of the first axis. The operation that
// is given a view outside the array refuses it.
func (a Array) Rows(first, count int) Array {
	if len(a.Shape) == 0 || first < 0 || count > a.Shape[0]-first {
		return Array{DType: a.DType, Memory: a.Memory}
	}
	a.Offset += first * product(a.Shape[1:]) * elementSize(a.DType)
	a.Shape = slices.Concat([]int{count}, a.Shape[1:])
	return a
}

// Reshape returns a view of the same elements. The operation that is given a
// view with another number of elements refuses it.
func (a Array) Reshape(shape ...int) Array {
	if product(shape) != a.Len() {
		return Array{DType: a.DType, Memory: a.Memory}
	}
	a.Shape = shape
	return a
}

// String gives the type and the shape.
func (a Array) String() string { return fmt.Sprintf("%s%v", a.DType, a.Shape) }

// Check reports whether the array lies in live memory of the given device.
func (a Array) Check(on Device) error {
	size := elementSize(a.DType)
	switch {
	case a.Memory == nil:
		return errors.New("the array has no memory")
	case a.Memory.Device() != on:
		return fmt.Errorf("%v belongs to another device", a)
	case len(a.Shape) == 0:
		return errors.New("the array has no shape; Rows and Reshape give that for a view that does not fit")
	}
	bytes, room := a.Len()*size, a.Memory.Size()
	switch {
	case bytes == 0:
		return fmt.Errorf("%v needs a known element type and positive sizes", a)
	case room == 0:
		return fmt.Errorf("%v has been freed", a)
	case a.Offset < 0 || a.Offset&(size-1) != 0 || bytes > room-a.Offset:
		return fmt.Errorf("%v at byte %d is misaligned or outside its %d bytes of memory", a, a.Offset, room)
	}
	return nil
}

// CheckTransfer reports whether host is the right size to upload to the array,
// or to download it into.
func (a Array) CheckTransfer(on Device, host []byte) error {
	if err := a.Check(on); err != nil {
		return err
	}
	if len(host) != a.Bytes() {
		return fmt.Errorf("%v takes %d bytes, not %d", a, a.Bytes(), len(host))
	}
	return nil
}

// width returns the size of the last axis.
func (a Array) width() int {
	if len(a.Shape) == 0 {
		return 0
	}
	return a.Shape[len(a.Shape)-1]
}

// Bytes views values as the bytes that Upload and Download take.
func Bytes[T int32 | uint16 | float32](values []T) []byte {
	return view[byte](values)
}

func view[To, From byte | int32 | uint16 | uint64 | float32](values []From) []To {
	count := len(values) * int(unsafe.Sizeof(From(0))) / int(unsafe.Sizeof(To(0)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), count)
}

func elementSize(dtype tensor.DType) int {
	if dtype == Int32 {
		return 4
	}
	return dtype.Size()
}

// product returns 0 if a size is not positive or the product is absurd.
func product(sizes []int) int {
	total := 1
	for _, size := range sizes {
		if size <= 0 || float64(total)*float64(size) > maxElements {
			return 0
		}
		total *= size
	}
	return total
}
