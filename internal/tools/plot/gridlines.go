package plot

import "math"

// cover returns a step of 1, 2 or 5 times a power of ten, and how many of them,
// up to most, reach from 0 to a positive value.
func cover(value float64, most int) (step float64, steps int) {
	power := math.Pow(10, math.Floor(math.Log10(value/float64(most))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step = factor * power; value/step <= float64(most) {
			break
		}
	}
	return step, int(math.Ceil(value / step))
}
