// Package link decides what a client's network does to each packet and message.
// A fate is a hash of the seed and of the packet's place among its own kind, so
// it does not depend on the order in which goroutines ran.
package link

import (
	"sync"
	"time"

	"github.com/worldtick/worldtick/internal/scenario/ratetrace"
	"github.com/worldtick/worldtick/internal/sim/loop"
)

// Conditions are those of one direction.
type Conditions struct {
	// Jitter is uniform, and added to Delay. It keeps packets in order.
	Delay, Jitter time.Duration
	// Loss, Reorder and Duplicate are chances from 0 to 1.
	Loss, Reorder, Duplicate float64
	// Rate is in bits a second. A packet that would wait longer than Queue for it is dropped.
	Rate  float64
	Queue time.Duration
	// Trace, if set, stands in for Rate. Its time counts from when it is first set.
	Trace *ratetrace.Trace
	// Burst, if set, gathers the loss into outages of that mean length.
	Burst time.Duration
}

// Direction is Up from the client, or Down to it.
type Direction int

// The directions.
const (
	Up Direction = iota
	Down
)

func (d Direction) String() string { return [...]string{"up", "down"}[d] }

// Link joins one client to the server. It is safe for concurrent use.
type Link struct {
	loop *loop.Loop
	seed uint64

	mu    sync.Mutex
	wires [2]wire
}

// New returns a link with the same conditions each way, whose chances come from the seed.
func New(l *loop.Loop, seed uint64, conditions Conditions) *Link {
	link := &Link{loop: l, seed: seed}
	link.Set(Up, conditions)
	link.Set(Down, conditions)
	return link
}

// Set changes the conditions for what is sent in one direction from now on.
func (l *Link) Set(direction Direction, conditions Conditions) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w, now := &l.wires[direction], l.loop.Now()
	if conditions != w.Conditions {
		w.changedAt = now
	}
	if conditions.Trace != w.Trace {
		w.traceStart = now
	}
	if conditions.Burst != w.Burst || conditions.Loss != w.Loss {
		w.outages = outages{dice: NewDice(l.seed, burstKey, uint64(direction), uint64(now)), end: now}
	}
	if w.Conditions = conditions; conditions.Loss >= 1 {
		return
	}
	for _, stream := range w.blocked {
		for _, arrive := range stream.held {
			stream.carry(arrive)
		}
		stream.held = nil
	}
	w.blocked = nil
}

// Steady returns one direction's conditions, and since when they have held. A trace is never steady.
func (l *Link) Steady(direction Direction) (Conditions, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := &l.wires[direction]
	if w.Trace != nil {
		return w.Conditions, l.loop.Now()
	}
	return w.Conditions, w.changedAt
}

// travel returns one trip's time. The nanoseconds of noise keep an arrival, and
// the timers that it starts, off the instants of other timers.
func (c *Conditions) travel(dice *Dice) time.Duration {
	return c.Delay + dice.Duration(c.Jitter) + 1 + dice.Duration(997)
}

// Stream is one direction of a reliable, ordered connection over a link. It has
// the link's delay and jitter, and holds everything back while loss is 100%.
type Stream struct {
	link *Link
	wire *wire
	lane loop.Lane
	dice Dice
	last time.Duration
	held []func()
}

// Stream returns a new stream, which needs a lane of its own.
func (l *Link) Stream(direction Direction, lane loop.Lane) *Stream {
	return &Stream{link: l, wire: &l.wires[direction], lane: lane, dice: NewDice(l.seed, uint64(lane))}
}

// Send calls arrive on the loop when something sent now would arrive.
func (s *Stream) Send(arrive func()) {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	if s.wire.Loss < 1 {
		s.carry(arrive)
		return
	}
	if len(s.held) == 0 {
		s.wire.blocked = append(s.wire.blocked, s)
	}
	s.held = append(s.held, arrive)
}

func (s *Stream) carry(arrive func()) {
	s.last = max(s.last+1, s.link.loop.Now()+s.wire.travel(&s.dice))
	s.link.loop.At(s.last, s.lane, arrive)
}
