package link

import "time"

const (
	// headerBytes are those of IPv4 and UDP, which count against the rate.
	headerBytes = 28
	// reorderSpan bounds how far a reordered or duplicated packet falls behind.
	reorderSpan = 30 * time.Millisecond
)

// wire is one direction's state.
type wire struct {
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
	w, c, now := &l.wires[direction], &l.conditions, l.loop.Now()
	if w.counts == nil {
		w.counts = map[uint64]uint64{}
	}
	w.counts[class]++
	dice := NewDice(l.seed, uint64(direction), class, w.counts[class])
	if w.freeAt-now > c.Queue {
		return Fate{Dropped: "overflow"}
	}
	w.freeAt = max(w.freeAt, now) + time.Duration(float64(8*(bytes+headerBytes))/c.Rate*float64(time.Second))
	if dice.Chance(c.Loss) {
		return Fate{Dropped: "lost"}
	}
	fate := Fate{Arrives: max(w.last+1, w.freeAt+l.travel(&dice))}
	if dice.Chance(c.Reorder) {
		fate.Arrives += dice.Duration(reorderSpan)
	} else {
		w.last = fate.Arrives
	}
	if dice.Chance(c.Duplicate) {
		fate.Again = fate.Arrives + 1 + dice.Duration(reorderSpan)
	}
	return fate
}
