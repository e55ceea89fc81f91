// Package kvcache is the attention cache of a model that generates without
// end: the first tokens stay for ever (the sink), and the newest of the rest
// live in a ring (the window).
//
// No token is ever moved. A step costs one copy of its chunk whatever the
// window's size, and readers get spans, oldest first. Ring is the arithmetic
// alone, and Cache applies it to a device's memory.
package kvcache

import (
	"errors"
	"fmt"
	"math"

	"github.com/worldtick/worldtick/core/device"
)

// Spans is at most three runs of slots, oldest first. Unused ones come last and are empty.
type Spans = [3]device.Span

// Ring says which slots a chunk writes and which are visible. It is a plain value.
type Ring struct {
	sink, window, chunk int
	// next is the index of the chunk that would append.
	next int
	// The latest write covers the rollout's tokens from start up to end.
	start, end int
	// rewound means that the next chunk takes the place of the latest write.
	rewound bool
}

// NewRing returns an empty ring. The sizes are in tokens, and need not divide each other.
func NewRing(sink, window, chunk int) (Ring, error) {
	switch {
	case sink < 0 || window < 0 || chunk <= 0:
		return Ring{}, fmt.Errorf("cache sink %d and window %d must not be negative, and chunk %d must be positive",
			sink, window, chunk)
	case window > math.MaxInt32-sink:
		return Ring{}, fmt.Errorf("cache sink %d and window %d come to more than %d tokens", sink, window, math.MaxInt32)
	case chunk > sink+window:
		return Ring{}, fmt.Errorf("a chunk of %d tokens does not fit in cache sink %d plus window %d; widen the window",
			chunk, sink, window)
	}
	return Ring{sink: sink, window: window, chunk: chunk}, nil
}

// Capacity returns the number of slots.
func (r *Ring) Capacity() int { return r.sink + r.window }

// Len returns the number of visible tokens.
func (r *Ring) Len() int { return min(r.end, r.Capacity()) }

// Next returns the index of the chunk that would append.
func (r *Ring) Next() int { return r.next }

// Begin moves to a chunk. The next index appends, the latest index again
// rewrites that chunk, and any other is an error that changes nothing.
func (r *Ring) Begin(index int) error {
	switch {
	case r.rewound && index == r.next:
		r.next, r.rewound = r.next+1, false
	case r.rewound:
		return fmt.Errorf("the cache cannot take chunk %d: it was rewound, so chunk %d comes next", index, r.next)
	case index == r.next:
		r.next, r.start, r.end = r.next+1, r.end, r.end+r.chunk
	case r.next == 0:
		return fmt.Errorf("the cache's first chunk has index 0, not %d", index)
	case index != r.next-1:
		return fmt.Errorf("the cache cannot take chunk %d: append chunk %d or rewrite chunk %d", index, r.next, r.next-1)
	}
	return nil
}

// Rewind undoes the latest chunk, so that Next returns its index again. Its
// tokens stay visible until that chunk is written over them. Only one chunk can
// be undone, since the tokens that it pushed out are gone.
func (r *Ring) Rewind() error {
	if r.next == 0 || r.rewound {
		return errors.New("the cache has no chunk to rewind: it can undo only the latest, and only once")
	}
	r.next, r.rewound = r.next-1, true
	return nil
}

// Reset forgets every token. Chunk 0 comes next.
func (r *Ring) Reset() { r.next, r.start, r.end, r.rewound = 0, 0, 0, false }

// Prefill starts again with one write of any length. Chunk 0 comes after it.
func (r *Ring) Prefill(tokens int) error {
	if tokens <= 0 || tokens > math.MaxInt32 {
		return fmt.Errorf("the cache cannot start from %d tokens", tokens)
	}
	r.Reset()
	r.end = tokens
	return nil
}

// Writes returns where the latest chunk goes. A span's Token counts from the
// chunk's start. Tokens that the same chunk pushes out are in no span.
func (r *Ring) Writes() Spans { return r.spansFrom(r.start) }

// Visible returns the slots to read. A span's Token counts from the rollout's start.
func (r *Ring) Visible() Spans { return r.spansFrom(0) }

// Positions returns each visible token's index in the rollout, oldest first.
// For positions that stay bounded, use the index into the result instead.
func (r *Ring) Positions() []int {
	positions := make([]int, 0, r.Len())
	for _, span := range r.Visible() {
		for i := range span.Len {
			positions = append(positions, span.Token+i)
		}
	}
	return positions
}

// spansFrom covers the visible tokens from the rollout's token first on.
func (r *Ring) spansFrom(first int) (spans Spans) {
	used := 0
	if count := min(r.end, r.sink) - first; count > 0 {
		spans[0] = device.Span{Slot: first, Len: count}
		used++
	}
	// This goes round at most twice: up to the ring's end, then from its start.
	for token := max(first, r.sink, r.end-r.window); token < r.end; used++ {
		offset := (token - r.sink) % r.window
		count := min(r.end-token, r.window-offset)
		spans[used] = device.Span{Slot: r.sink + offset, Len: count, Token: token - first}
		token += count
	}
	return spans
}
