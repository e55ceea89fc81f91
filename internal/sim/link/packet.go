package link

import (
	"math"
	"time"
)

const (
	// headerBytes are those of IPv4 and UDP, which count against the rate.
	headerBytes = 28
	// reorderSpan bounds how far a reordered or duplicated packet falls behind.
	reorderSpan = 30 * time.Millisecond
)

// wire is one direction's state.
type wire struct {
	Conditions
	changedAt, traceStart time.Duration
	outages               outages
	// blocked are the streams that hold something back.
	blocked []*Stream
	// freeAt is when the rate limiter has sent all that it holds.
	freeAt time.Duration
	// last is the arrival of the latest packet that kept its place.
	last time.Duration
	// counts has the packets so far of each class.
	counts map[uint64]uint64
}

// Fate is what becomes of a packet.
type Fate struct {
	// Dropped is "lost" or "overflow" if the packet never arrives.
	Dropped string
	Arrives time.Duration
	// Again is when a duplicate arrives, or 0.
	Again time.Duration
}

// Packet returns the fate of a packet that is sent now.
func (l *Link) Packet(direction Direction, class uint64, bytes int) Fate {
	l.mu.Lock()
	defer l.mu.Unlock()
	w, now := &l.wires[direction], l.loop.Now()
	if w.counts == nil {
		w.counts = map[uint64]uint64{}
	}
	w.counts[class]++
	dice := NewDice(l.seed, uint64(direction), class, w.counts[class])
	if !w.enqueue(now, float64(8*(bytes+headerBytes))) {
		return Fate{Dropped: "overflow"}
	}
	if w.loses(&dice) {
		return Fate{Dropped: "lost"}
	}
	fate := Fate{Arrives: max(w.last+1, w.freeAt+w.travel(&dice))}
	if dice.Chance(w.Reorder) {
		fate.Arrives += dice.Duration(reorderSpan)
	} else {
		w.last = fate.Arrives
	}
	if dice.Chance(w.Duplicate) {
		fate.Again = fate.Arrives + 1 + dice.Duration(reorderSpan)
	}
	return fate
}

// enqueue gives a packet its turn at the link's rate, unless that is too far off.
func (w *wire) enqueue(now time.Duration, bits float64) bool {
	start := max(w.freeAt, now)
	end := start + time.Duration(bits/w.Rate*float64(time.Second))
	if w.Trace != nil {
		end = w.traceStart + w.Trace.Finish(start-w.traceStart, bits)
		start = end // the trace may pause in the middle of a packet
	}
	if start-now > w.Queue {
		return false
	}
	w.freeAt = end
	return true
}

func (w *wire) loses(dice *Dice) bool {
	if w.Burst == 0 || w.Loss == 0 || w.Loss >= 1 {
		return dice.Chance(w.Loss)
	}
	return w.outages.cover(w.freeAt, w.Burst, w.Loss)
}

// burstKey keeps the dice of outages apart from those of packets and streams.
const burstKey = math.MaxUint64

// outages is Gilbert's model in time: outages and the calm between them have
// exponential lengths. It does not depend on what is sent.
type outages struct {
	dice Dice
	// start and end are those of the latest outage drawn.
	start, end time.Duration
}

// cover reports whether an instant lies in an outage. Instants come in order.
func (o *outages) cover(at, burst time.Duration, loss float64) bool {
	for o.end <= at {
		o.start = o.end + o.dice.exponential(float64(burst)*(1-loss)/loss)
		o.end = o.start + 1 + o.dice.exponential(float64(burst))
	}
	return o.start <= at
}
