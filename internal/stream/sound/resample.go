package sound

import "math"

const (
	// lobes of the sinc function are kept on each side.
	lobes = 16
	// maxPhases is more than any common rate needs. An odd one is off by under a thousandth of a sample.
	maxPhases = 1024
	// passband is the share of the lower rate's spectrum at which the filter is halfway down.
	passband = 0.92
)

// kernel is a sinc under a Blackman window.
func kernel(distance float64) float64 {
	x := math.Pi * distance
	if x == 0 {
		return 1
	}
	return math.Sin(x) / x * (0.42 + 0.5*math.Cos(x/lobes) + 0.08*math.Cos(2*x/lobes))
}

// resampler converts interleaved samples from any rate to Rate. It counts in
// whole numbers, so it never drifts, and its filter is centred, so it shifts nothing in time.
type resampler struct {
	from, channels int
	// The filter reads reach samples on each side, with a row of weights for each place between two samples.
	// A row is interleaved like the input: it has each weight once for every channel.
	reach   int
	weights [][]float32
	// The next output lies phase/Rate of the way from input sample reach-1 to the one after.
	input []float32
	phase int
}

func newResampler(from, channels int) *resampler {
	cutoff := passband * min(1, Rate/float64(from)) // as a share of the input's spectrum
	r := &resampler{from: from, channels: channels, reach: int(lobes / cutoff)}
	phases := 1
	for phases*from%Rate != 0 && phases < maxPhases {
		phases++
	}
	for phase := range phases {
		row := make([]float32, 2*r.reach*channels)
		for i := range row {
			row[i] = float32(cutoff * kernel(cutoff*(float64(r.reach-1-i/channels)+float64(phase)/float64(phases))))
		}
		r.weights = append(r.weights, row)
	}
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
	weights := r.weights[r.phase*len(r.weights)/Rate]
	window = window[:len(weights)]
	var even, odd float32
	for i := 1; i < len(weights); i += 2 {
		even += weights[i-1] * window[i-1]
		odd += weights[i] * window[i]
	}
	if r.channels == 1 {
		return append(out, even+odd)
	}
	return append(out, even, odd)
}
