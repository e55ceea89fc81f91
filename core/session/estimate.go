package session

import (
	"slices"
	"time"
)

const estimateHistory = 24

// estimator predicts a time, such as a step's, from its recent values.
type estimator struct {
	recent, sorted [estimateHistory]time.Duration
	count          int
}

func (e *estimator) add(value time.Duration) {
	e.recent[e.count%estimateHistory] = value
	e.count++
	e.sorted = e.recent
	slices.Sort(e.sorted[:min(e.count, estimateHistory)])
}

// estimate returns the quickest recent value plus a share of their spread.
// Stalls are left out, since margin for them would cost latency all the time:
// a value that exceeds the median by more than stall, or one far above all others.
func (e *estimator) estimate(margin float64, stall time.Duration) time.Duration {
	if e.count == 0 {
		return 0
	}
	values := e.sorted[:min(e.count, estimateHistory)]
	low, median, top := values[0], values[(len(values)-1)/2], len(values)-1
	for values[top] > median+stall {
		top--
	}
	if top > 0 {
		if second := values[top-1]; values[top]-second > max(2*(second-low), second/8) {
			top--
		}
	}
	return low + time.Duration(margin*float64(values[top]-low))
}
