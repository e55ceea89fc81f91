package bwe

import "time"

// Report is the receiver's word on one packet.
type Report struct {
	Sequence uint16
	Lost     bool
	// Arrival is on the receiver's clock.
	Arrival time.Duration
}

// remembered is how many packets back a report can reach.
const remembered = 1 << 12

type fate uint8

const (
	unknown fate = iota
	lost
	arrived
)

type packet struct {
	sent time.Duration
	size int32
	fate fate
}

// flight holds the packets sent. Those from `settled` to `next` await a report.
type flight struct {
	packets       [remembered]packet
	settled, next int64
	reported      bool
	// wait is the least time from sending a packet to its report, and
	// interval the usual time between reports.
	wait                 minimum
	interval, lastReport time.Duration
}

// Sent records a packet, and returns its transport-wide sequence number.
func (e *Estimator) Sent(now time.Duration, size int) uint16 {
	f := &e.flight
	f.packets[f.next%remembered] = packet{sent: now, size: int32(size)}
	f.next++
	f.settled = max(f.settled, f.next-remembered)
	return uint16(f.next - 1)
}

// Feedback takes one transport-wide feedback message.
func (e *Estimator) Feedback(now time.Duration, reports []Report) {
	f := &e.flight
	news := false
	for _, report := range reports {
		index := f.next - 1 - int64(uint16(f.next-1)-report.Sequence)
		if index >= max(f.next-remembered, 0) {
			news = e.settle(now, index, report) || news
		}
	}
	if !news {
		return
	}
	if f.reported {
		f.interval += (min(now-f.lastReport, 300*time.Millisecond) - f.interval) / 8
	} else {
		f.reported, f.interval, e.updated = true, 100*time.Millisecond, now
	}
	f.lastReport = now
	e.adjust(now)
}

// settle records one packet's fate, and reports whether it has newly arrived.
func (e *Estimator) settle(now time.Duration, index int64, report Report) bool {
	f := &e.flight
	// Packets that the reports skip were in a message that got lost. Most will have arrived.
	for ; f.settled < index; f.settled++ {
		e.arrivals.pending.bytes += int(f.packets[f.settled%remembered].size)
	}
	f.settled = max(f.settled, index+1)
	p := &f.packets[index%remembered]
	switch {
	case p.fate == arrived || p.fate == lost && report.Lost:
		return false
	case report.Lost:
		p.fate = lost
		e.arrivals.pending.lost++
		return false
	case p.fate == lost:
		e.arrivals.pending.lost--
	}
	p.fate = arrived
	f.wait.add(now, now-p.sent)
	e.baseDelay.add(now, report.Arrival-p.sent)
	e.arrivals.add(report.Arrival, report.Arrival-p.sent, int(p.size))
	return true
}

// Awaited returns when a report of the oldest packet in flight is due at the
// latest. It is false with none in flight, or if the receiver sends no reports.
func (e *Estimator) Awaited() (due time.Duration, ok bool) {
	f := &e.flight
	if !f.reported || f.settled == f.next {
		return 0, false
	}
	const patience = 150 * time.Millisecond
	return f.packets[f.settled%remembered].sent + f.wait.value() + 2*f.interval + patience, true
}

// Congested reports whether the path holds so much, or has been silent so long,
// that another frame would only add delay.
func (e *Estimator) Congested(now time.Duration) bool {
	due, ok := e.Awaited()
	return ok && now > due
}
