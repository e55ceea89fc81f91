package device

import (
	"math"

	"github.com/worldtick/worldtick/core/tensor"
)

func (op *Seek) runOn(*cpu) {
	words := op.Words()
	copy(elements[int32](&op.Cursor), words[:])
}

func (op *Store) runOn(*cpu) {
	cursor := elements[int32](&op.Into.Cursor)
	op.Into.store(&op.Into.Keys, &op.Keys, cursor)
	op.Into.store(&op.Into.Values, &op.Values, cursor)
}

func (l *Layer) store(cached, chunk *Array, cursor []int32) {
	outer, slots, inner := l.Split(*cached)
	out, in, token := elements[byte](cached), elements[byte](chunk), inner*elementSize(cached.DType)
	for span := range 3 {
		slot, count, first := int(cursor[3*span]), int(cursor[3*span+1]), int(cursor[3*span+2])
		if !within(slot, count, slots) || !within(first, count, l.Chunk) {
			continue
		}
		for i := range outer {
			copy(out[(i*slots+slot)*token:], in[(i*l.Chunk+first)*token:][:count*token])
		}
	}
}

func within(first, count, size int) bool { return first >= 0 && count > 0 && first+count <= size }

// attentionScratch holds one query's work, so that attention does not allocate.
type attentionScratch struct {
	query, row, sum [MaxHeadWidth]float32
	// slots are the visible ones, oldest first.
	slots []int
}

// headRows is an array seen as rows of one head's width.
type headRows struct {
	floats               []float32
	halves               []uint16
	tokens, heads, width int
}

func (l *Layer) headRows(array *Array) headRows {
	_, tokens, inner := l.Split(*array)
	rows := headRows{tokens: tokens, heads: inner / array.width(), width: array.width()}
	if array.DType == tensor.BFloat16 {
		rows.halves = elements[uint16](array)
	} else {
		rows.floats = elements[float32](array)
	}
	return rows
}

// first returns where a head's first token starts, and the stride between its tokens.
func (r *headRows) first(head int) (start, stride int) {
	return (head/r.heads*r.tokens*r.heads + head%r.heads) * r.width, r.heads * r.width
}

func (r *headRows) load(start int, scratch *[MaxHeadWidth]float32) []float32 {
	if r.halves == nil {
		return r.floats[start:][:r.width]
	}
	widen(scratch[:], r.halves[start:][:r.width])
	return scratch[:r.width]
}

func (r *headRows) save(start int, row []float32) {
	if r.halves == nil {
		copy(r.floats[start:], row)
	} else {
		narrow(r.halves[start:], row)
	}
}

type attention struct {
	*attentionScratch
	keys, values headRows
	scale        float32
}

func (op *Attend) runOn(c *cpu) {
	layer := &op.Over
	a := attention{&c.attention, layer.headRows(&layer.Keys), layer.headRows(&layer.Values), op.Factor()}
	a.findSlots(elements[int32](&layer.Cursor))
	queries, out := layer.headRows(&op.Queries), layer.headRows(&op.Out)
	biases, ages := elements[float32](&op.Bias), op.Bias.width()
	for head := range op.Queries.Len() / queries.tokens / queries.width {
		queryStart, queryStride := queries.first(head)
		outStart, outStride := out.first(head)
		for i := range queries.tokens {
			var bias []float32
			if biases != nil {
				bias = biases[(head*queries.tokens+i)*ages:][:ages]
			}
			seen := len(a.slots)
			if op.Causal {
				seen = max(seen-(queries.tokens-1-i), 0)
			}
			query := queries.load(queryStart+i*queryStride, &a.query)
			out.save(outStart+i*outStride, a.attend(query, head, seen, bias))
		}
	}
}

func (a *attention) findSlots(cursor []int32) {
	a.slots = a.slots[:0]
	for span := range 3 {
		if slot, count := int(cursor[9+2*span]), int(cursor[10+2*span]); within(slot, count, a.keys.tokens) {
			for i := range count {
				a.slots = append(a.slots, slot+i)
			}
		}
	}
}

// attend is an online softmax: the sums are rescaled whenever a higher score turns up.
func (a *attention) attend(query []float32, head, seen int, bias []float32) []float32 {
	keyStart, keyStride := a.keys.first(head)
	valueStart, valueStride := a.values.first(head)
	sum := a.sum[:a.values.width]
	clear(sum)
	highest, total := float32(-math.MaxFloat32), float32(0)
	for i, slot := range a.slots[:seen] {
		score := dot(query, a.keys.load(keyStart+slot*keyStride, &a.row)) * a.scale
		if bias != nil {
			score += bias[min(len(a.slots)-1-i, len(bias)-1)]
		}
		if score > highest {
			shrink := exp(highest - score)
			multiply(sum, shrink)
			highest, total = score, total*shrink
		}
		weight := exp(score - highest)
		total += weight
		for j, value := range a.values.load(valueStart+slot*valueStride, &a.row) {
			sum[j] += weight * value
		}
	}
	if total > 0 {
		multiply(sum, 1/total)
	}
	return sum
}

// exp gives 0 for weights that could only add slow subnormal numbers.
func exp(x float32) float32 {
	if x < -60 {
		return 0
	}
	return float32(math.Exp(float64(x)))
}

func multiply(row []float32, factor float32) {
	for i := range row {
		row[i] *= factor
	}
}
