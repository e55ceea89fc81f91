package media

import (
	"fmt"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/core/tensor"
)

// Geometry says where a video tensor's samples lie and how to scale them.
// Channel c of pixel (x, y) in frame t is element
//
//	t*FrameStride + y*RowStride + x*PixelStride + c*ChannelStride
type Geometry struct {
	DType tensor.DType
	// Range is never AutoRange.
	Range                 tensor.Range
	Frames, Height, Width int
	// Strides are in elements.
	FrameStride, RowStride, PixelStride, ChannelStride int
}

// Resolve works out a tensor's Geometry from its type, shape and strides. It
// does not look at Data, so it also serves a tensor in a device's memory.
func Resolve(t tensor.Tensor, layout tensor.Layout, rng tensor.Range) (Geometry, error) {
	if _, err := t.Span(); err != nil {
		return Geometry{}, err
	}
	axes, err := resolveLayout(layout, t.Shape)
	if err != nil {
		return Geometry{}, err
	}
	g := Geometry{DType: t.DType, Frames: 1}
	if g.Range, err = resolveRange(rng, t.DType); err != nil {
		return Geometry{}, err
	}
	for axis, letter := range []byte(axes) {
		size, stride := t.Shape[axis], t.Stride(axis)
		fault := ""
		switch letter {
		case 't':
			g.Frames, g.FrameStride = size, stride
		case 'h':
			g.Height, g.RowStride = size, stride
		case 'w':
			g.Width, g.PixelStride = size, stride
		case 'c':
			g.ChannelStride = stride
		}
		switch {
		case letter == 'c' && size != 3:
			fault = "3 channels (RGB)"
		case letter == 'b' && size != 1:
			fault = "a batch of 1"
		case letter == 'v' && size != 1:
			fault = "1 view"
		case (letter == 'h' || letter == 'w') && size == 0:
			fault = "at least 1 pixel"
		}
		if fault != "" {
			return Geometry{}, fmt.Errorf("shape %v read as %s needs %s on axis %d, not %d; check the declared layout",
				slices.Clone(t.Shape), strings.ToUpper(string(axes)), fault, axis, size)
		}
	}
	return g, nil
}

func resolveLayout(layout tensor.Layout, shape []int) (tensor.Layout, error) {
	switch layout {
	case "", tensor.AutoLayout:
		switch {
		case len(shape) == 6:
			return tensor.BVTCHW, nil
		case len(shape) == 4 && shape[1] == 3:
			return tensor.TCHW, nil
		case len(shape) == 4:
			return tensor.THWC, nil
		}
		return "", fmt.Errorf("layout auto reads 4 or 6 axes, and shape %v has %d; declare the layout", slices.Clone(shape), len(shape))
	case tensor.HWC, tensor.CHW, tensor.THWC, tensor.TCHW, tensor.BTCHW, tensor.BCTHW, tensor.BVTCHW:
		if len(layout) != len(shape) {
			return "", fmt.Errorf("layout %s has %d axes, and shape %v has %d; check the declared layout",
				layout, len(layout), slices.Clone(shape), len(shape))
		}
		return layout, nil
	}
	return "", fmt.Errorf("unknown layout %q; use auto, hwc, chw, thwc, tchw, btchw, bcthw or bvtchw", layout)
}

func resolveRange(rng tensor.Range, dtype tensor.DType) (tensor.Range, error) {
	switch rng {
	case "", tensor.AutoRange:
		if dtype == tensor.Uint8 {
			return tensor.ByteRange, nil
		}
		return tensor.MinusOneOne, nil
	case tensor.MinusOneOne, tensor.ZeroOne:
		if dtype == tensor.Uint8 {
			return "", fmt.Errorf("range %s is for floats, and the tensor holds bytes; use range uint8 or auto", rng)
		}
		return rng, nil
	case tensor.ByteRange:
		return rng, nil
	}
	return "", fmt.Errorf("unknown range %q; use auto, minus_one_one, zero_one or uint8", rng)
}

// Scaling returns the two numbers that take a sample to 0..255: add offset,
// then multiply by scale, rounding to float32 after each.
func (g Geometry) Scaling() (offset, scale float32) {
	switch g.Range {
	case tensor.MinusOneOne:
		return 1, 127.5
	case tensor.ZeroOne:
		return 0, 255
	}
	return 0, 1
}
