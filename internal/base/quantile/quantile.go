// Package quantile is the one definition of a quantile that profiles, reports and benchmarks share.
package quantile

// Of returns the quantile q, from 0 to 1, of sorted values, interpolating
// linearly between neighbours. There must be at least one value.
func Of(sorted []float64, q float64) float64 {
	position := q * float64(len(sorted)-1)
	below := int(position)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (sorted[above]-sorted[below])*(position-float64(below))
}
