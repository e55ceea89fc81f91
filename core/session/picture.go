package session

import (
	"sync"
	"sync/atomic"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/host"
)

// picture is a frame that is converted by whoever wants it first: the sender,
// or the converter that works through its batch. So a chunk's first frame
// leaves before the rest are converted.
type picture struct {
	pool   *picturePool
	pixels *media.I420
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

func (p *picture) Release() {
	switch holders := p.holders.Add(-1); {
	case holders == 0:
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
	pictures []Picture
	release  func()
}

func (pool *picturePool) begin(batch host.Batch) conversion {
	pictures := make([]Picture, batch.Frames.Len())
	for i := range pictures {
		p := pool.free.Get().(*picture)
		p.source, p.index = batch.Frames, i
		p.holders.Store(2)
		pictures[i] = p
	}
	return conversion{pictures, batch.Release}
}

// finish converts what is left, after which the model has its memory back.
func (c conversion) finish() (firstErr error) {
	for _, p := range c.pictures {
		if _, err := p.I420(); firstErr == nil {
			firstErr = err
		}
		p.Release()
	}
	if c.release != nil {
		c.release()
	}
	return firstErr
}
