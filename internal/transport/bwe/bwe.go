// Package bwe estimates the bitrate that a network path can carry, from what
// the receiver reports. It has no clock and no goroutine: times are arguments,
// counted from any fixed moment.
//
// With transport-wide feedback it watches the standing queue, which is the
// least one-way delay of the latest packets over the least of all. Jitter and
// the burst of one frame do not raise that; a full link does, and then the rate
// of arrival is the link's capacity. Acks does the same for a TCP connection.
package bwe

import "time"

const (
	// queueLimit is the standing queue at which the path counts as full.
	queueLimit = 50 * time.Millisecond
	// Loss under lossTolerated is left to retransmission. Over lossLimit, the path counts as full.
	lossTolerated, lossLimit = 0.08, 0.15
	// backOff is the share of the capacity to use after filling it.
	backOff = 0.85
	// Growth a second: slow around the last known capacity, and fast elsewhere.
	slowGrowth, fastGrowth = 0.03, 0.25
	// nearCapacity is the share of the capacity from which a target counts as around it.
	nearCapacity = 0.8
	// settleTime lets one decrease take effect before the next change.
	settleTime = 400 * time.Millisecond
	// drainTime is long enough for a queue of our own making to shrink.
	drainTime = time.Second
)

// Estimator follows one path.
type Estimator struct {
	rate
	// queue is the standing queue as last acted on, or 0.
	queue, queueChanged time.Duration
	receiverMax         float64
	leastRTT            minimum
	flight              flight
	baseDelay           minimum
	arrivals            arrivals
}

// New returns an estimator whose target stays between floor and ceiling bits a second.
func New(floor, start, ceiling int) *Estimator {
	return &Estimator{rate: newRate(floor, start, ceiling)}
}

// Target returns the bits a second to send, repairs included.
func (e *Estimator) Target() int {
	if e.receiverMax > 0 && !e.flight.reported {
		return int(max(min(e.target, e.receiverMax), e.floor))
	}
	return int(e.target)
}

// ReceiverEstimate takes a REMB message. It counts only without transport-wide feedback.
func (e *Estimator) ReceiverEstimate(bitrate float64) { e.receiverMax = bitrate }

// ReceiverReport takes the share of packets lost, the round trip (0 if unknown)
// and the bits a second sent. It counts only without transport-wide feedback.
func (e *Estimator) ReceiverReport(now time.Duration, loss float64, rtt time.Duration, sent float64) {
	if e.flight.reported {
		return
	}
	queued := rtt > 0 && rtt > e.leastRTT.add(now, rtt)+3*queueLimit
	switch {
	case loss > lossLimit || queued:
		e.decrease(now, max(sent*(1-loss), e.target/2))
	case loss < lossTolerated:
		e.increase(now, sent)
	}
	e.updated = now
}

// adjust acts on the arrivals that transport-wide feedback has just added to.
func (e *Estimator) adjust(now time.Duration) {
	e.arrivals.shed()
	queue, loss := e.arrivals.leastDelay()-e.baseDelay.value(), e.arrivals.loss()
	switch {
	case loss > lossLimit && queue <= queueLimit && now > e.decreased+2*lossWindow:
		e.decrease(now, max(e.arrivals.rate(lossWindow), e.target/2))
	case queue > queueLimit:
		e.drain(now, queue)
	case queue < queueLimit/2:
		e.queue = 0
		if loss < lossTolerated {
			e.increase(now, e.arrivals.rate(lossWindow))
		}
	}
	e.updated = now
}

// drain backs off while a queue grows, and waits while it shrinks.
func (e *Estimator) drain(now, queue time.Duration) {
	const change = queueLimit / 2
	switch {
	case queue > e.queue+change:
		e.decrease(now, e.arrivals.rate(2*queueWindow))
	case queue < e.queue-change:
	case now > e.queueChanged+drainTime:
		// A delay that does not yield is not ours: the route is longer, or other traffic fills it.
		// Far below the capacity that was just measured, what arrives is only what is sent.
		if e.target > nearCapacity*e.capacity {
			e.decrease(now, e.arrivals.rate(lossWindow))
		}
		e.baseDelay.restart(now, e.baseDelay.value()+queue)
		e.flight.wait.restart(now, e.flight.wait.value()+queue)
		queue = 0
	default:
		return
	}
	e.queue, e.queueChanged = queue, now
}
