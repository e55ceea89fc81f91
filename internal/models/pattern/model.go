package pattern

import (
	"context"
	"math/rand/v2"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/models/scripted"
)

// spareBuffers bounds the memory that is kept for reuse.
const spareBuffers = 8

// Hooks tell a harness what the model did. They run on the worker's thread,
// and any may be nil. Rollouts are numbered from 0 in the order of their starts,
// and each chunk carries that number in its field "rollout".
type Hooks struct {
	// Drew gets a stamp for each frame, just before the frames are handed over.
	// It must not keep the slice.
	Drew func(rollout int, stamps []Stamp)
	// Cached follows each write to the cache. It says whether a token left the
	// window, and whether the cache differed from a plain list kept beside it.
	Cached func(rollout int, rolled, mismatch bool)
}

// drawer draws the test picture, and takes no time of its own.
type drawer struct {
	options Options
	hooks   Hooks
	painter *painter
	spare   chan *buffer
	started int
}

// New returns the model with its call times and faults, or the error of
// Options.Validate. The source draws the step jitter.
func New(options Options, clk clock.Clock, source rand.Source, hooks Hooks) (*scripted.Model, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	m := scripted.Wrap(&drawer{options: options, hooks: hooks, spare: make(chan *buffer, spareBuffers)}, options.Calls, clk, source)
	m.EveryRollout = true
	return m, nil
}

// Describe implements model.Model.
func (m *drawer) Describe(context.Context) (model.Info, error) {
	return m.options.Info(), nil
}

// Load implements model.Model.
func (m *drawer) Load(context.Context) error {
	m.painter = newPainter(m.options.Size, m.options.Layout, m.options.DType)
	return nil
}

// Start implements model.Model.
func (m *drawer) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	tokens, err := newTokenStore(m.options.Cache)
	if err != nil {
		return nil, err
	}
	number := m.started
	m.started++
	r := &rollout{model: m, number: number, generation: start.Generation, tokens: tokens, fields: map[string]any{"rollout": number}}
	if m.options.Seeded {
		r.seed = start.Seed
	}
	return r, nil
}

// StepBatch implements model.Batcher. Only the script makes a batch cheaper than its steps.
func (m *drawer) StepBatch(ctx context.Context, rollouts []model.Rollout, steps []*model.Step) []model.Result {
	results := make([]model.Result, len(steps))
	for i, step := range steps {
		results[i].Chunk, results[i].Err = rollouts[i].Step(ctx, step)
	}
	return results
}

// Close implements model.Model.
func (m *drawer) Close() error { return nil }

// buffer is the memory of one chunk.
type buffer struct {
	data    []byte
	shape   []int
	release func()
}

// draw returns a chunk with one frame for each stamp.
func (m *drawer) draw(stamps []Stamp) model.Chunk {
	if len(stamps) == 0 {
		return model.Chunk{}
	}
	b := m.takeBuffer()
	size := len(stamps) * m.painter.frameBytes()
	if cap(b.data) < size {
		b.data = make([]byte, max(size, m.options.Frames*m.painter.frameBytes()))
	}
	b.shape = m.painter.appendShape(b.shape[:0], len(stamps))
	m.painter.paint(b.data[:size], stamps)
	chunk := model.Chunk{
		Tensor:  tensor.Tensor{DType: m.options.DType, Shape: b.shape, Data: b.data[:size]},
		Release: b.release,
	}
	if m.options.DeclareLayout {
		chunk.Layout = m.options.Layout
	}
	return chunk
}

func (m *drawer) takeBuffer() *buffer {
	select {
	case b := <-m.spare:
		return b
	default:
	}
	b := new(buffer)
	b.release = func() {
		select {
		case m.spare <- b:
		default:
		}
	}
	return b
}
