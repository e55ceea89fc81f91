package device

import (
	"math"

	"github.com/worldtick/worldtick/core/tensor"
)

// Span is a run of tokens that lie side by side in a cache.
type Span struct {
	// Slot is the first token's index on the cache's sequence axis.
	Slot int
	Len  int
	// Token is the first token's index in the chunk for a write, and in the
	// whole rollout for a read.
	Token int
}

// CursorLen is the number of Int32 in a cursor: Slot, Len and Token of three
// spans to write, then Slot and Len of three spans to read.
const CursorLen = 15

// Seek moves a cache's cursor. The cursor is in the device's memory, so a
// recorded Store or Attend follows it. kvcache.Cache runs this for you.
type Seek struct {
	Cursor Array
	// Writes and Visible are oldest first, and end with empty spans.
	Writes, Visible [3]Span
}

// Check implements Op.
func (op *Seek) Check(on Device) error {
	c := checker{on: on, op: "Seek"}
	c.cursor(&op.Cursor)
	for i := range 3 {
		write, read := &op.Writes[i], &op.Visible[i]
		if uint(write.Slot|write.Len|write.Token|read.Slot|read.Len) > math.MaxInt32 {
			c.failf("spans %v and %v must hold numbers from 0 to 2^31-1", *write, *read)
		}
	}
	return c.err
}

// Words returns what the cursor is to hold.
func (op *Seek) Words() (words [CursorLen]int32) {
	for i := range 3 {
		write, read := &op.Writes[i], &op.Visible[i]
		words[3*i], words[3*i+1], words[3*i+2] = int32(write.Slot), int32(write.Len), int32(write.Token)
		words[9+2*i], words[10+2*i] = int32(read.Slot), int32(read.Len)
	}
	return words
}

// Layer is one layer of a cache, as kvcache.Cache gives it.
type Layer struct {
	// Keys and Values have every slot on Axis, which counts from 0.
	Keys, Values Array
	Axis         int
	// Chunk is how many tokens a Store takes.
	Chunk int
	// Cursor is set by Seek. Spans of it that leave the arrays are skipped.
	Cursor Array
}

// Split returns the products of an array's sizes before and after the sequence
// axis, and its size on that axis.
func (l *Layer) Split(array Array) (outer, tokens, inner int) {
	return product(array.Shape[:l.Axis]), array.Shape[l.Axis], product(array.Shape[l.Axis+1:])
}

// Store writes one chunk's keys and values, of any type, at the cursor.
type Store struct {
	Into         Layer
	Keys, Values Array
}

// Check implements Op.
func (op *Store) Check(on Device) error {
	c := checker{on: on, op: "Store"}
	layer := &op.Into
	c.layer(layer)
	c.tokens("Keys", &op.Keys, &layer.Keys, layer.Axis, layer.Chunk)
	c.tokens("Values", &op.Values, &layer.Values, layer.Axis, layer.Chunk)
	c.apart(&layer.Keys, &op.Keys)
	c.apart(&layer.Values, &op.Values)
	return c.err
}

// MaxHeadWidth is the most that Attend takes on the last axis.
const MaxHeadWidth = 256

// Attend is scaled dot-product attention over a cache's visible tokens, in
// float32 or bfloat16. The last axis is a head's width, and all axes other than
// that and the sequence axis count heads: [tokens, heads, width] and
// [batch, heads, tokens, width] both work.
//
// A key's age is the number of visible tokens after it, so it stays bounded
// however long a rollout runs. Store the queries' own chunk first.
type Attend struct {
	// Queries is shaped like the keys and Out like the values, but for the number of tokens.
	Out, Queries Array
	Over         Layer
	// Scale multiplies the dot products. 0 means 1/sqrt(width).
	Scale float32
	// Causal hides from a query the tokens after its own, taking the queries
	// to be the newest visible tokens. One that sees nothing gives zeros.
	Causal bool
	// Bias, if given, is float32 [heads, queries, ages] and is added to the
	// scores. Older keys take the last age's.
	Bias Array
}

// Check implements Op.
func (op *Attend) Check(on Device) error {
	c := checker{on: on, op: "Attend"}
	layer := &op.Over
	c.layer(layer)
	c.array("the cache's keys", &layer.Keys, tensor.Float32, tensor.BFloat16)
	c.array("the cache's values", &layer.Values, layer.Keys.DType)
	c.array("Queries", &op.Queries)
	if c.err != nil {
		return c.err
	}
	last := len(layer.Keys.Shape) - 1
	if layer.Axis == last || len(op.Queries.Shape) != last+1 || !sameBut(layer.Keys.Shape, layer.Values.Shape, last) {
		c.failf("queries %v, keys %v and values %v must have the same heads, and a width after sequence axis %d",
			op.Queries, layer.Keys, layer.Values, layer.Axis)
		return c.err
	}
	if widest := max(layer.Keys.width(), layer.Values.width()); widest > MaxHeadWidth {
		c.failf("a head is %d wide; the limit is %d", widest, MaxHeadWidth)
	}
	queries := op.Queries.Shape[layer.Axis]
	c.tokens("Queries", &op.Queries, &layer.Keys, layer.Axis, queries)
	c.tokens("Out", &op.Out, &layer.Values, layer.Axis, queries)
	if op.Bias.Memory != nil {
		c.array("Bias", &op.Bias, tensor.Float32)
		c.length("Bias", &op.Bias, op.Queries.Len()/layer.Keys.width()*op.Bias.width())
		c.apart(&op.Out, &op.Bias)
	}
	c.apart(&op.Out, &op.Queries)
	c.apart(&op.Out, &layer.Keys)
	c.apart(&op.Out, &layer.Values)
	return c.err
}

// Factor returns Scale, or its default.
func (op *Attend) Factor() float32 {
	if op.Scale != 0 {
		return op.Scale
	}
	return float32(1 / math.Sqrt(float64(op.Queries.width())))
}
