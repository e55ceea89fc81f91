// Package pictures is the device.Frames that every back end hands out.
package pictures

import (
	"errors"
	"fmt"
	"sync"

	"github.com/worldtick/worldtick/core/media"
)

// Buffer is host memory that a device fills with I420 pictures, one after another.
type Buffer interface {
	// Picture waits until a picture has arrived, and returns its bytes.
	Picture(index int) ([]byte, error)
	// Recycle is called once, when nobody reads the buffer any more.
	Recycle()
}

// Frames lends out a Buffer until Release. It is safe for concurrent use.
type Frames struct {
	count, width, height int

	reading sync.RWMutex
	buffer  Buffer
}

// New returns the frames of a video whose pictures are in buffer.
func New(video media.Geometry, buffer Buffer) *Frames {
	return &Frames{count: video.Frames, width: video.Width, height: video.Height, buffer: buffer}
}

// Bytes returns the size of one of a video's pictures.
func Bytes(video media.Geometry) int { return even(video.Width) * even(video.Height) * 3 / 2 }

func even(size int) int { return size + size%2 }

// Len implements media.Frames.
func (f *Frames) Len() int { return f.count }

// Size implements media.Frames.
func (f *Frames) Size() (width, height int) { return f.width, f.height }

// ToI420 implements media.Frames.
func (f *Frames) ToI420(index int, dst *media.I420) error {
	f.reading.RLock()
	defer f.reading.RUnlock()
	switch {
	case f.buffer == nil:
		return errors.New("the frames have been released, or their device closed")
	case index < 0 || index >= f.count:
		return fmt.Errorf("there is no frame %d among %d", index, f.count)
	case dst.Width != even(f.width) || dst.Height != even(f.height):
		return fmt.Errorf("a %dx%d frame does not fit a %dx%d picture", f.width, f.height, dst.Width, dst.Height)
	}
	picture, err := f.buffer.Picture(index)
	copy(dst.Pix, picture)
	return err
}

// Release waits for readers, and gives the buffer back.
func (f *Frames) Release() {
	f.reading.Lock()
	defer f.reading.Unlock()
	if f.buffer != nil {
		f.buffer.Recycle()
		f.buffer = nil
	}
}
