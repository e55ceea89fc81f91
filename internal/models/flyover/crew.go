package flyover

import (
	"sync"
	"sync/atomic"

	"github.com/worldtick/worldtick/core/media"
)

const (
	// stripColumns is a multiple of shadeColumns and mirrorColumns, so strips show no seam.
	stripColumns = 48
	maxPainters  = 8
)

// crew is painters that share a frame, since one core can barely draw and encode 30 a second.
type crew []*painter

func newCrew(w *world, size media.Size, cores int) crew {
	c, skyline := make(crew, min(cores, maxPainters, 1+size.Width/stripColumns)), make([]int, size.Width)
	for i := range c {
		c[i] = newPainter(w, skyline, size.Height)
	}
	return c
}

// paint draws a scene as packed rows of RGB bytes. Each painter takes the next
// strip when it is free, so a busy core holds up one strip at most.
func (c crew) paint(s *scene, frame []byte) {
	var taken atomic.Int64
	work := func(p *painter) {
		p.prepare(s)
		for {
			left := int(taken.Add(1)-1) * stripColumns
			if left >= p.width {
				return
			}
			p.paintStrip(frame, left, min(left+stripColumns, p.width))
		}
	}
	var helpers sync.WaitGroup
	for _, p := range c[1:] {
		helpers.Go(func() { work(p) })
	}
	work(c[0])
	helpers.Wait()
	c[0].paintStars(frame)
	c[0].paintRain(frame)
	c[0].paintSnow(frame)
}
