package bwe

import "time"

// rate is a target in bits a second, and the rules by which it falls and grows.
type rate struct {
	floor, start, ceiling float64
	target                float64
	// capacity is the rate at which the path was last full, or 0.
	capacity           float64
	updated, decreased time.Duration
}

func newRate(floor, start, ceiling int) rate {
	return rate{floor: float64(floor), start: float64(start), ceiling: float64(ceiling), target: float64(start), decreased: -settleTime}
}

// Capacity returns the bits a second at which the path was last full, or 0.
func (r *rate) Capacity() int { return int(r.capacity) }

func (r *rate) decrease(now time.Duration, capacity float64) {
	if capacity == 0 {
		return
	}
	r.capacity, r.decreased = capacity, now
	r.target = max(min(r.target, backOff*capacity), r.floor)
}

func (r *rate) increase(now time.Duration, used float64) {
	if now < r.decreased+settleTime {
		return
	}
	growth := fastGrowth
	if r.target > nearCapacity*r.capacity && r.target < 1.05*r.capacity {
		growth = slowGrowth
	}
	grown := r.target * (1 + growth*min(now-r.updated, time.Second).Seconds())
	// A rate that the video does not use has not been tested.
	tested := max(1.5*used, r.start, r.target)
	r.target = min(grown, tested, r.ceiling)
}

// minimum is the least value of the last 10 to 20 seconds. It forgets, because
// routes change and clocks drift.
type minimum struct {
	older, newer, since time.Duration
	set                 bool
}

func (m *minimum) add(now, value time.Duration) time.Duration {
	switch {
	case !m.set:
		m.restart(now, value)
	case now-m.since > 10*time.Second:
		m.older, m.newer, m.since = m.newer, value, now
	}
	m.newer = min(m.newer, value)
	return m.value()
}

func (m *minimum) value() time.Duration { return min(m.older, m.newer) }

func (m *minimum) restart(now, value time.Duration) { *m = minimum{value, value, now, true} }
