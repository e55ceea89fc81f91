package device

import (
	"fmt"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

// Video is frames in a device's memory.
type Video struct {
	Array Array
	// Shape and Strides, if set, view the array's elements as in tensor.Tensor.
	Shape, Strides []int
	Layout         tensor.Layout
	Range          tensor.Range
}

// Frames is converted video, for a chunk's Frames and Release fields. Its
// methods may be called from any goroutine.
type Frames interface {
	media.Frames
	// Release lets the device reuse the pictures. It may be called twice.
	Release()
}

// Geometry checks the video for a device, and says how to read it.
func (v *Video) Geometry(on Device) (media.Geometry, error) {
	if err := v.Array.Check(on); err != nil {
		return media.Geometry{}, fmt.Errorf("video: %w", err)
	}
	t := v.tensor()
	span, err := t.Span()
	if err != nil {
		return media.Geometry{}, err
	}
	if have := v.Array.Bytes(); span > have || t.Strides == nil && span != have {
		return media.Geometry{}, fmt.Errorf("a video of shape %v needs %d bytes, and %v has %d", t.Shape, span, v.Array, have)
	}
	return media.Resolve(t, v.Layout, v.Range)
}

func (v *Video) tensor() tensor.Tensor {
	t := tensor.Tensor{DType: v.Array.DType, Shape: v.Shape, Strides: v.Strides}
	if t.Shape == nil {
		t.Shape = v.Array.Shape
	}
	return t
}
