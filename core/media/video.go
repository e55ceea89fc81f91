package media

import (
	"fmt"

	"github.com/worldtick/worldtick/core/tensor"
)

// Video reads a tensor as RGB frames. It implements Frames, and copies nothing:
// the tensor's data must not change while frames are being converted.
type Video struct {
	geometry Geometry
	data     []byte
}

// View checks a tensor against a layout and a range, and returns its frames.
// There may be none.
func View(t tensor.Tensor, layout tensor.Layout, rng tensor.Range) (*Video, error) {
	geometry, err := Resolve(t, layout, rng)
	if err != nil {
		return nil, err
	}
	if err := t.Validate(); err != nil {
		return nil, err
	}
	return &Video{geometry, t.Data}, nil
}

// Geometry returns how the tensor is read.
func (v *Video) Geometry() Geometry { return v.geometry }

// Len returns the number of frames.
func (v *Video) Len() int { return v.geometry.Frames }

// Size returns a frame's size before padding.
func (v *Video) Size() (width, height int) { return v.geometry.Width, v.geometry.Height }

// ToRGB writes one frame into dst as packed rows of R, G and B bytes, with no
// padding. dst must hold exactly width*height*3 bytes.
func (v *Video) ToRGB(index int, dst []byte) error {
	frame, err := v.frame(index)
	if err != nil {
		return err
	}
	width, height := v.Size()
	if len(dst) != width*height*3 {
		return fmt.Errorf("a %dx%d frame needs %d bytes of RGB, not %d", width, height, width*height*3, len(dst))
	}
	for y := range height {
		frame.readRGB(dst[y*width*3:][:width*3], 0, y)
	}
	return nil
}

// ToI420 converts one frame into dst, which comes from NewI420 for Size.
// It does not allocate.
func (v *Video) ToI420(index int, dst *I420) error {
	frame, err := v.frame(index)
	if err != nil {
		return err
	}
	if width, height := v.Size(); !dst.holds(width, height) {
		return fmt.Errorf("a %dx%d frame needs a picture from NewI420(%[1]d, %[2]d)", width, height)
	}
	columns, rows := frame.toI420Vector(dst)
	if columns < dst.Width {
		frame.toI420Portable(dst, columns, 0, rows)
	}
	if rows < dst.Height {
		frame.toI420Portable(dst, 0, rows, dst.Height)
	}
	return nil
}

func (v *Video) frame(index int) (frame, error) {
	if index < 0 || index >= v.Len() {
		return frame{}, fmt.Errorf("there is no frame %d in a video of %d", index, v.Len())
	}
	return frame{&v.geometry, v.data[index*v.geometry.FrameStride*v.geometry.DType.Size():]}, nil
}
