package device

import (
	"fmt"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/models/backend/pictures"
)

// spareBuffers is how many released buffers wait to be used again.
const spareBuffers = 8

type cpuPictures struct {
	spare  chan *cpuPictures
	size   media.Size
	frames []*media.I420
}

func (p *cpuPictures) Picture(index int) ([]byte, error) { return p.frames[index].Pix, nil }

func (p *cpuPictures) Recycle() {
	select {
	case p.spare <- p:
	default:
	}
}

func (c *cpu) Frames(video Video) (Frames, error) {
	geometry, err := video.Geometry(c)
	if err != nil {
		return nil, err
	}
	// Strides of 0 can make a few bytes stand for any amount of video.
	if bytes := product([]int{max(geometry.Frames, 1), geometry.Height, geometry.Width, 2}); bytes == 0 || bytes > c.limit {
		return nil, fmt.Errorf("%w: %d pictures of %dx%d are past the CPU's limit of %d bytes",
			ErrOutOfMemory, geometry.Frames, geometry.Width, geometry.Height, c.limit)
	}
	source := video.tensor()
	source.Data = elements[byte](&video.Array)
	rgb, err := media.View(source, video.Layout, video.Range)
	if err != nil {
		return nil, err
	}
	buffer := c.pictures(geometry)
	for i := range geometry.Frames {
		if err := rgb.ToI420(i, buffer.frames[i]); err != nil {
			return nil, err
		}
	}
	return pictures.New(geometry, buffer), nil
}

func (c *cpu) pictures(video media.Geometry) (buffer *cpuPictures) {
	select {
	case buffer = <-c.spare:
	default:
	}
	if size := (media.Size{Width: video.Width, Height: video.Height}); buffer == nil || buffer.size != size {
		buffer = &cpuPictures{spare: c.spare, size: size}
	}
	for len(buffer.frames) < video.Frames {
		buffer.frames = append(buffer.frames, media.NewI420(video.Width, video.Height))
	}
	return buffer
}
