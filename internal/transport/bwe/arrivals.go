package bwe

import (
	"math"
	"time"
)

const (
	queueWindow = 120 * time.Millisecond
	lossWindow  = 600 * time.Millisecond
	// Fewer packets than these say too little about delay and about loss.
	queueSamples, lossSamples = 4, 40
	maxArrivals               = 2048
)

// arrival is a packet that came, with the bytes and losses since the one before.
type arrival struct {
	at, delay   time.Duration
	bytes, lost int
}

// arrivals are the latest packets received, oldest first.
type arrivals struct {
	list    []arrival
	pending arrival
}

func (a *arrivals) add(at, delay time.Duration, size int) {
	// What an outage lost says nothing about the rate.
	if len(a.list) > 0 && at > a.list[len(a.list)-1].at+lossWindow {
		a.list, a.pending = a.list[:0], arrival{}
	}
	a.list = append(a.list, arrival{at, delay, a.pending.bytes + size, a.pending.lost})
	a.pending = arrival{}
}

// shed keeps only the arrivals that loss is measured over. No other window reaches further.
func (a *arrivals) shed() {
	kept := a.latest(lossWindow, lossSamples)
	a.list = append(a.list[:0], kept[max(len(kept)-maxArrivals, 0):]...)
}

// latest returns the arrivals of the last window, or more to make up a count.
func (a *arrivals) latest(window time.Duration, count int) []arrival {
	first := max(len(a.list)-count, 0)
	for first > 0 && a.list[first-1].at >= a.list[len(a.list)-1].at-window {
		first--
	}
	return a.list[first:]
}

func (a *arrivals) leastDelay() time.Duration {
	least := time.Duration(math.MaxInt64)
	for _, packet := range a.latest(queueWindow, queueSamples) {
		least = min(least, packet.delay)
	}
	return least
}

func (a *arrivals) loss() float64 {
	lost := 0
	for _, packet := range a.list {
		lost += packet.lost
	}
	lost = max(lost, 0)
	return float64(lost) / float64(max(len(a.list)+lost, lossSamples))
}

// rate returns the bits a second received over a window, or 0 if it is too early to say.
func (a *arrivals) rate(window time.Duration) float64 {
	latest, bytes := a.latest(window, queueSamples), 0
	span := latest[len(latest)-1].at - latest[0].at
	if span < window/4 {
		return 0
	}
	for _, packet := range latest[1:] {
		bytes += packet.bytes
	}
	return 8 * float64(bytes) / span.Seconds()
}
