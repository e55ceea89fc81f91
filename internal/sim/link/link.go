// Package link decides what a client's network does to each packet and message.
// A fate is a hash of the seed and of the packet's place among its own kind, so
// it does not depend on the order in which goroutines ran.
package link

import (
	"sync"
	"time"

	"github.com/worldtick/worldtick/internal/sim/loop"
)

// Conditions apply to each direction on its own.
type Conditions struct {
	// Jitter is uniform, and added to Delay. It keeps packets in order.
	Delay, Jitter time.Duration
	// Loss, Reorder and Duplicate are chances from 0 to 1.
	Loss, Reorder, Duplicate float64
	// Rate is in bits a second. A packet that would wait longer than Queue for it is dropped.
	Rate  float64
	Queue time.Duration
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

	mu         sync.Mutex
	conditions Conditions
	wires      [2]wire
	// blocked are the streams that hold something back.
	blocked []*Stream
}

// New returns a link whose chances come from the seed.
func New(l *loop.Loop, seed uint64, conditions Conditions) *Link {
	return &Link{loop: l, seed: seed, conditions: conditions}
}

// Set changes the conditions for what is sent from now on.
func (l *Link) Set(conditions Conditions) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conditions = conditions
	if conditions.Loss >= 1 {
		return
	}
	for _, stream := range l.blocked {
		for _, arrive := range stream.held {
			stream.carry(arrive)
		}
		stream.held = nil
	}
	l.blocked = nil
}

// travel returns one trip's time. The nanoseconds of noise keep an arrival, and
// the timers that it starts, off the instants of other timers.
func (l *Link) travel(dice *Dice) time.Duration {
	return l.conditions.Delay + dice.Duration(l.conditions.Jitter) + 1 + dice.Duration(997)
}

// Stream is one direction of a reliable, ordered connection over a link. It has
// the link's delay and jitter, and holds everything back while loss is 100%.
type Stream struct {
	link *Link
	lane loop.Lane
	dice Dice
	last time.Duration
	held []func()
}

// Stream returns a new stream, which needs a lane of its own.
func (l *Link) Stream(lane loop.Lane) *Stream {
	return &Stream{link: l, lane: lane, dice: NewDice(l.seed, uint64(lane))}
}

// Send calls arrive on the loop when something sent now would arrive.
func (s *Stream) Send(arrive func()) {
	l := s.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conditions.Loss < 1 {
		s.carry(arrive)
		return
	}
	if len(s.held) == 0 {
		l.blocked = append(l.blocked, s)
	}
	s.held = append(s.held, arrive)
}

func (s *Stream) carry(arrive func()) {
	s.last = max(s.last+1, s.link.loop.Now()+s.link.travel(&s.dice))
	s.link.loop.At(s.last, s.lane, arrive)
}
