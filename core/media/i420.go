// Package media turns a model's tensors into the pictures that an encoder takes.
package media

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
