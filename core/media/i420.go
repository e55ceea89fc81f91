package media

import (
	"fmt"
	"image"
)

// I420 is a BT.601 limited-range picture with chroma at half resolution.
// Its size is even: an odd source is padded by repeating its edge.
// Rows are packed, and Y, U and V lie one after another in Pix.
type I420 struct {
	Width, Height int
	Pix           []byte
	Y, U, V       []byte
}

// NewI420 returns a picture that holds a source of the given size.
func NewI420(width, height int) *I420 {
	width, height = width+width%2, height+height%2
	luma := width * height
	pix := make([]byte, luma*3/2)
	return &I420{width, height, pix, pix[:luma], pix[luma : luma*5/4], pix[luma*5/4:]}
}

func (p *I420) holds(width, height int) bool {
	if p == nil || p.Width != width+width%2 || p.Height != height+height%2 {
		return false
	}
	luma := p.Width * p.Height
	return len(p.Y) == luma && len(p.U) == luma/4 && len(p.V) == luma/4
}

// RGBAt returns one pixel's colour on the full scale of 0 to 255.
func (p *I420) RGBAt(x, y int) (r, g, b byte) {
	chroma := y/2*(p.Width/2) + x/2
	luma := 76309*(int32(p.Y[y*p.Width+x])-16) + 1<<15
	u, v := int32(p.U[chroma])-128, int32(p.V[chroma])-128
	toByte := func(fixed int32) byte { return byte(min(max(fixed>>16, 0), 255)) }
	return toByte(luma + 104597*v), toByte(luma - 25675*u - 53279*v), toByte(luma + 132201*u)
}

// Image returns a copy in full-range RGB, padding included. Wrapping the planes
// in an image.YCbCr instead would wash the picture out: that type is full range.
func (p *I420) Image() *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, p.Width, p.Height))
	for y := range p.Height {
		for x := range p.Width {
			pixel := img.Pix[img.PixOffset(x, y):][:4]
			pixel[0], pixel[1], pixel[2] = p.RGBAt(x, y)
			pixel[3] = 255
		}
	}
	return img
}

// Frames is a run of frames that can be converted one at a time.
// ToI420 may be called from any goroutine, for several frames at once.
type Frames interface {
	// Len returns the number of frames.
	Len() int
	// Size returns the size before padding.
	Size() (width, height int)
	// ToI420 converts one frame into dst, which comes from NewI420 for Size.
	ToI420(index int, dst *I420) error
}

// ToRGB writes one frame into dst as [Video.ToRGB] does. Frames other than a
// Video go through I420, so their colour has half the resolution.
func ToRGB(frames Frames, index int, dst []byte) error {
	if video, ok := frames.(*Video); ok {
		return video.ToRGB(index, dst)
	}
	width, height := frames.Size()
	if len(dst) != width*height*3 {
		return fmt.Errorf("a %dx%d frame needs %d bytes of RGB, not %d", width, height, width*height*3, len(dst))
	}
	picture := NewI420(width, height)
	if err := frames.ToI420(index, picture); err != nil {
		return err
	}
	for y := range height {
		for x := range width {
			pixel := dst[(y*width+x)*3:]
			pixel[0], pixel[1], pixel[2] = picture.RGBAt(x, y)
		}
	}
	return nil
}
