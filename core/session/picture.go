package session

import (
	"sync"
	"sync/atomic"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/host"
)

var lentPictures = mark.NewGauge("pictures")

// picture is a frame that is converted by whoever wants it first: the sender,
// or the converter that works through its batch. So a chunk's first frame
// leaves before the rest are converted.
type picture struct {
	pool   *picturePool
	pixels *media.I420
	audio  []float32
	// holders are the converter and the one who plays or drops it.
	holders atomic.Int32

	mu     sync.Mutex
	source media.Frames // nil once converted
	index  int
	err    error
}

func (p *picture) I420() (*media.I420, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.source != nil {
		p.err = p.source.ToI420(p.index, p.pixels)
		p.source = nil
	}
	return p.pixels, p.err
}

func (p *picture) Audio() []float32 { return p.audio }

func (p *picture) Release() {
	switch holders := p.holders.Add(-1); {
	case holders == 0:
		lentPictures.Add(-1)
		p.pool.free.Put(p)
	case holders < 0:
		panic("session: a picture was released twice")
	}
}

// picturePool reuses the pictures of one model, so that play allocates none.
type picturePool struct{ free sync.Pool }

func newPicturePool(width, height int) *picturePool {
	pool := &picturePool{}
	pool.free.New = func() any { return &picture{pool: pool, pixels: media.NewI420(width, height)} }
	return pool
}

// conversion is a batch whose pictures are not all converted yet.
type conversion struct {
	host.Batch
	pictures []Picture
}

func (pool *picturePool) begin(batch host.Batch) conversion {
	pictures := make([]Picture, batch.Frames.Len())
	for i := range pictures {
		p := pool.free.Get().(*picture)
		p.source, p.index, p.audio = batch.Frames, i, batch.AudioOf(i)
		p.holders.Store(2)
		lentPictures.Add(1)
		pictures[i] = p
	}
	return conversion{batch, pictures}
}

// finish converts what is left.
func (c conversion) finish() (firstErr error) {
	for _, p := range c.pictures {
		if _, err := p.I420(); firstErr == nil {
			firstErr = err
		}
		p.Release()
	}
	return firstErr
}
