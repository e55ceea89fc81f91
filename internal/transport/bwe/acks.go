package bwe

import (
	"slices"
	"time"
)

const (
	// unknownRTT is allowed on top while the round trip has yet to be measured.
	unknownRTT = 300 * time.Millisecond
	// slowTime is how long frames must stay late to show a full path. A
	// retransmission makes a few late too, but they arrive all at once.
	slowTime = 200 * time.Millisecond
)

// Acks follows a reliable, ordered path whose receiver acknowledges whole messages.
//
// A frame is late if it takes longer than the round trip, its own interval and
// queueLimit together. While frames are late the path is never idle, so their
// bytes over the time that they took are its capacity.
type Acks struct {
	rate
	// FrameTime is the interval between frames.
	FrameTime time.Duration

	// inFlight[0] has sequence number acked+1.
	inFlight []message
	acked    uint32
	lastAck  time.Duration
	rtt      minimum
	late     lateSpell
	// draining holds frames back until the path is empty, to measure its round trip afresh.
	draining bool
	// before is how things stood when frames last began to be late.
	before struct {
		rate
		rtt time.Duration
	}
	remeasured bool
}

type message struct {
	sent time.Duration
	// frameBytes is 0 for sound and probes.
	frameBytes int
}

func (m message) isFrame() bool { return m.frameBytes > 0 }

// lateSpell describes the frames since the first of a run of late ones.
type lateSpell struct {
	on bool
	// The measurement under way.
	since, busy time.Duration
	bytes       int
	// delay is as last acted on, at `changed`.
	delay, changed time.Duration
}

// NewAcks returns an estimator whose target stays between floor and ceiling bits a second.
func NewAcks(floor, start, ceiling int) *Acks { return &Acks{rate: newRate(floor, start, ceiling)} }

// Target returns the bits a second of video to send.
func (a *Acks) Target() int { return int(a.target) }

// RTT returns the least recent round trip, or 0 if there has been none.
func (a *Acks) RTT() time.Duration { return a.rtt.value() }

// Sent records a message, and returns its sequence number.
func (a *Acks) Sent(now time.Duration, frameBytes int) uint32 {
	a.inFlight = append(a.inFlight, message{now, frameBytes})
	return a.acked + uint32(len(a.inFlight))
}

// Overdue returns how much longer than a round trip the oldest message has been on its way.
func (a *Acks) Overdue(now time.Duration) time.Duration {
	if len(a.inFlight) == 0 {
		return 0
	}
	return a.overdue(now, a.inFlight[0])
}

func (a *Acks) overdue(now time.Duration, m message) time.Duration {
	rtt := a.rtt.value()
	if !a.rtt.set {
		rtt += unknownRTT
	}
	return now - m.sent - rtt
}

// Congested reports whether another frame would only add delay. It goes by frames alone:
// on a route that has grown longer, sound is always overdue, and only frames lead to a new measurement.
func (a *Acks) Congested(now time.Duration) bool {
	oldest := slices.IndexFunc(a.inFlight, message.isFrame)
	return a.draining || oldest >= 0 && a.overdue(now, a.inFlight[oldest]) > a.FrameTime+3*queueLimit
}

// Acked settles the messages up to a sequence number, given the bits a second of
// video being sent. It reports whether to send a probe now, ahead of any frame.
func (a *Acks) Acked(now time.Duration, sequence uint32, used float64) (probe bool) {
	count := int(int32(sequence - a.acked))
	if count <= 0 || count > len(a.inFlight) {
		return false
	}
	for _, m := range a.inFlight[:count] {
		rtt := a.rtt.add(now, now-m.sent)
		if m.isFrame() {
			a.judge(now, now-m.sent-rtt, now-max(a.lastAck, m.sent+rtt), m.frameBytes, used)
			a.lastAck = now
		}
	}
	a.inFlight, a.acked = a.inFlight[count:], sequence
	if a.draining && !slices.ContainsFunc(a.inFlight, message.isFrame) {
		a.draining, a.late, a.rtt.set, a.remeasured = false, lateSpell{}, false, true
		return true
	}
	return false
}

// judge takes a frame that came `delay` after a round trip, and had the path to itself for `busy`.
func (a *Acks) judge(now, delay, busy time.Duration, bytes int, used float64) {
	if a.remeasured && a.RTT() > a.before.rtt+queueLimit {
		a.rate = a.before.rate // the path was longer, not full
	}
	a.remeasured = false
	late := &a.late
	switch limit := a.FrameTime + queueLimit; {
	case delay < limit-queueLimit/2:
		*late = lateSpell{}
		a.increase(now, used)
	case delay <= limit && late.delay == 0:
		// A spell that has lowered the rate goes on. Otherwise a delay that hovers around
		// the limit would lower it again and again, and the round trip never be measured.
		*late = lateSpell{}
	case !late.on:
		*late = lateSpell{on: true, since: now, changed: now}
		a.before.rate, a.before.rtt = a.rate, a.RTT()
	default:
		late.bytes, late.busy = late.bytes+bytes, late.busy+busy
		if now-late.since >= slowTime && late.busy > 0 {
			a.drain(now, delay)
		}
	}
	a.updated = now
}

// drain backs off while the delay grows, and waits while it shrinks.
func (a *Acks) drain(now, delay time.Duration) {
	late := &a.late
	const change = queueLimit / 2
	capacity := 8 * float64(late.bytes) / late.busy.Seconds()
	late.since, late.bytes, late.busy = now, 0, 0
	switch {
	case delay > late.delay+change:
		a.decrease(now, capacity)
	case delay < late.delay-change:
	case now > late.changed+drainTime:
		// The route may be longer now, or the video can be made no smaller.
		a.decrease(now, capacity)
		a.draining = true
	default:
		return
	}
	late.delay, late.changed = delay, now
}
