package device

import (
	"errors"
	"fmt"
	"slices"

	"github.com/worldtick/worldtick/core/tensor"
)

// Arena makes arrays that are freed together. The first failure frees all that
// it has taken and makes later calls do nothing, so check Err once at the end.
type Arena struct {
	device Device
	taken  []Memory
	err    error
}

// NewArena returns an empty arena.
func NewArena(on Device) *Arena { return &Arena{device: on} }

// Zeros returns a new array of zeros.
func (a *Arena) Zeros(dtype tensor.DType, shape ...int) Array {
	array := Array{DType: dtype, Shape: slices.Clone(shape)}
	if a.err != nil {
		return array
	}
	if len(shape) == 0 || array.Bytes() == 0 {
		a.fail(fmt.Errorf("cannot allocate %v: it needs a known element type, positive sizes and at most 2^40 elements", array))
		return array
	}
	memory, err := a.device.Alloc(array.Bytes())
	if err != nil {
		a.fail(fmt.Errorf("allocating %v: %w", array, err))
		return array
	}
	a.taken = append(a.taken, memory)
	array.Memory = memory
	return array
}

// Upload returns a new array that holds data.
func (a *Arena) Upload(data []byte, dtype tensor.DType, shape ...int) Array {
	array := a.Zeros(dtype, shape...)
	if a.err == nil {
		if err := a.device.Upload(array, data); err != nil {
			a.fail(err)
		}
	}
	return array
}

// Err returns the first failure.
func (a *Arena) Err() error { return a.err }

// Free frees every array. It may be called twice.
func (a *Arena) Free() error {
	var err error
	for _, memory := range a.taken {
		err = errors.Join(err, memory.Free())
	}
	a.taken = nil
	return err
}

func (a *Arena) fail(err error) { a.err = errors.Join(err, a.Free()) }
