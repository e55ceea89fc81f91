package pattern

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/models/scripted"
)

const (
	maxRollouts = 1000
	// spareBuffers bounds the memory that is kept for reuse.
	spareBuffers = 8
)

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
	return scripted.Wrap(&drawer{options: options, hooks: hooks, spare: make(chan *buffer, spareBuffers)}, options.Calls, clk, source), nil
}

// Describe implements model.Model.
func (m *drawer) Describe(context.Context) (model.Info, error) {
	return m.options.info(), nil
}

func (o *Options) info() model.Info {
	info := model.Info{
		Name:        "pattern",
		Description: "A test picture. Its top band is red while W is held, and blue otherwise.",
		Width:       o.Size.Width,
		Height:      o.Size.Height,
		Rate:        o.FPS,
		Frames:      o.Frames,
		Input: input.Spec{
			Keys:       input.DefaultKeys(),
			BasePrompt: "A test picture.",
			Events: []input.TextEvent{
				{ID: "portal", Label: "Portal", Prompt: "A portal opens in the test picture."},
				{ID: "storm", Label: "Storm", Prompt: "A storm crosses the test picture."},
				{ID: "fireworks", Label: "Fireworks", Prompt: "Fireworks light the test picture."},
			},
		},
		MaxRollouts: maxRollouts,
		AutoStart:   o.AutoStart,
		StayOpen:    o.StayOpen,
	}
	for _, id := range o.Events {
		if !slices.Contains(events[1:], id) {
			info.Input.Events = append(info.Input.Events, input.TextEvent{ID: id, Label: id, Prompt: id})
		}
	}
	for _, name := range o.StartInputs {
		info.StartInputs = append(info.StartInputs, model.StartInput{Name: name, Label: name, Kind: model.TextInput})
	}
	return info
}

// Load implements model.Model.
func (m *drawer) Load(context.Context) error {
	m.painter = newPainter(m.options.Size, m.options.Layout, m.options.DType)
	return nil
}

// Start implements model.Model.
func (m *drawer) Start(context.Context, model.Start) (model.Rollout, error) {
	tokens, err := newTokenStore(m.options.Cache)
	if err != nil {
		return nil, err
	}
	number := m.started
	m.started++
	return &rollout{model: m, number: number, tokens: tokens, fields: map[string]any{"rollout": number}}, nil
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
