package sound

import "math"

const (
	// lobes of the sinc function are kept on each side, and tabled at steps points each.
	lobes, steps = 16, 256
	// passband is the share of the lower rate's spectrum at which the filter is halfway down.
	passband = 0.92
)

// kernel is one side of a sinc under a Blackman window.
var kernel = func() (table [lobes*steps + 2]float32) {
	table[0] = 1
	for i := 1; i < lobes*steps; i++ {
		x := math.Pi * float64(i) / steps
		table[i] = float32(math.Sin(x) / x * (0.42 + 0.5*math.Cos(x/lobes) + 0.08*math.Cos(2*x/lobes)))
	}
	return table
}()

// resampler converts interleaved samples from any rate to Rate. It counts in
// whole numbers, so it never drifts, and its filter is centred, so it shifts nothing in time.
type resampler struct {
	from, channels int
	// cutoff is the filter's, as a share of the input's spectrum. It reads reach samples on each side.
	cutoff float64
	reach  int
	// The next output lies phase/Rate of the way from input sample reach-1 to the one after.
	input []float32
	phase int
}

func newResampler(from, channels int) *resampler {
	r := &resampler{from: from, channels: channels, cutoff: passband * min(1, Rate/float64(from))}
	r.reach = int(lobes / r.cutoff)
	r.reset()
	return r
}

// reset forgets the samples so far, as if silence came before the next.
func (r *resampler) reset() {
	r.input, r.phase = append(r.input[:0], make([]float32, (r.reach-1)*r.channels)...), 0
}

// convert appends to out all that the samples so far decide.
func (r *resampler) convert(out, samples []float32) []float32 {
	if r.from == Rate {
		return append(out, samples...)
	}
	r.input = append(r.input, samples...)
	window, first := 2*r.reach*r.channels, 0
	for first+window <= len(r.input) {
		out = r.filter(out, r.input[first:first+window])
		r.phase += r.from
		first, r.phase = first+r.phase/Rate*r.channels, r.phase%Rate
	}
	r.input = append(r.input[:0], r.input[first:]...)
	return out
}

func (r *resampler) filter(out, window []float32) []float32 {
	var sums [2]float32
	step := r.cutoff * steps
	distance := (float64(r.reach-1) + float64(r.phase)/Rate) * step
	for i := 0; i < len(window); i, distance = i+r.channels, distance-step {
		at := math.Abs(distance)
		below := int(at)
		weight := kernel[below] + (kernel[below+1]-kernel[below])*float32(at-float64(below))
		sums[0] += weight * window[i]
		sums[1] += weight * window[i+r.channels-1]
	}
	for _, sum := range sums[:r.channels] {
		out = append(out, sum*float32(r.cutoff))
	}
	return out
}
