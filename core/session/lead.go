package session

import (
	"slices"
	"time"
)

const leadHistory = 24

// leadEstimator remembers how long before its first frame's slot each recent
// step had to start.
type leadEstimator struct {
	recent [leadHistory]time.Duration
	count  int
}

func (e *leadEstimator) add(lead time.Duration) {
	e.recent[e.count%leadHistory] = lead
	e.count++
}

// estimate returns the quickest recent lead plus a share of their spread.
// Stalls are left out, since margin for them would cost latency all the time:
// a lead that exceeds the median by more than stall, or one far above all others.
func (e *leadEstimator) estimate(margin float64, stall time.Duration) time.Duration {
	if e.count == 0 {
		return 0
	}
	recent := e.recent
	leads := recent[:min(e.count, leadHistory)]
	slices.Sort(leads)
	low, median, top := leads[0], leads[(len(leads)-1)/2], len(leads)-1
	for leads[top] > median+stall {
		top--
	}
	if top > 0 {
		if second := leads[top-1]; leads[top]-second > max(2*(second-low), second/8) {
			top--
		}
	}
	return low + time.Duration(margin*float64(leads[top]-low))
}
