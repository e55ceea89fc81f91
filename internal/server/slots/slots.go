// Package slots shares a limited resource, such as connections or uploads, among
// visitors. A holder keeps its slot for as long as nobody waits. When somebody
// does, a holder that makes no progress, or whose visitor has most of the slots,
// gives way.
package slots

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/benbjohnson/clock"
)

// minRate is the bytes a second below which a holder counts as idle. Without it, a trickle would hold a slot.
const minRate = 8 << 10

// ErrEvicted is a Reader's error once its slot has been taken away.
var ErrEvicted = errors.New("the upload stalled, or took more than its share, while others were waiting; try again")

// Pool is a number of slots. Its methods are safe for concurrent use.
type Pool struct {
	clock clock.Clock
	size  int
	grace time.Duration

	mu        sync.Mutex
	held      []*Slot
	waiting   []*Slot
	byVisitor map[string]int
}

// NewPool returns a pool whose holders may be idle for grace before they give way.
func NewPool(clk clock.Clock, size int, grace time.Duration) *Pool {
	return &Pool{clock: clk, size: size, grace: grace, byVisitor: map[string]int{}}
}

// Slot is one holder's share of a Pool.
type Slot struct {
	pool    *Pool
	visitor string
	evict   func()
	granted chan struct{}
	// The pool's lock guards these.
	since, idleAt time.Time
	kept, evicted bool
	// answering counts requests on it for which the server is at work.
	answering int
}

// Take waits for a slot until ctx ends. Visitors with the fewest slots go first.
// If the slot is taken away, evict is called with the pool locked, and never after Release.
func (p *Pool) Take(ctx context.Context, visitor string, evict func()) (*Slot, error) {
	s := &Slot{pool: p, visitor: visitor, evict: evict, granted: make(chan struct{})}
	p.mu.Lock()
	p.waiting = append(p.waiting, s)
	p.mu.Unlock()
	for {
		p.mu.Lock()
		p.grant()
		p.mu.Unlock()
		select {
		case <-s.granted:
			return s, nil
		default:
		}
		// Holders become idle by doing nothing, so somebody has to look again.
		again := p.clock.Timer(p.grace / 4)
		select {
		case <-s.granted:
		case <-again.C:
		case <-ctx.Done():
			again.Stop()
			s.Release()
			return nil, ctx.Err()
		}
		again.Stop()
	}
}

func (p *Pool) grant() {
	for len(p.waiting) > 0 {
		next := slices.MinFunc(p.waiting, func(a, b *Slot) int { return p.byVisitor[a.visitor] - p.byVisitor[b.visitor] })
		now := p.clock.Now()
		if len(p.held) >= p.size {
			victim := p.victimFor(next, now)
			if victim == nil {
				return
			}
			victim.evicted = true
			victim.evict()
			p.remove(victim)
		}
		p.remove(next)
		p.held = append(p.held, next)
		p.byVisitor[next.visitor]++
		next.since, next.idleAt = now, now.Add(p.grace)
		close(next.granted)
	}
}

// victimFor returns the holder that has been idle longest, or else the newest of a visitor who has most of the pool.
func (p *Pool) victimFor(next *Slot, now time.Time) *Slot {
	var idlest, greedy *Slot
	for _, s := range p.held {
		switch count := p.byVisitor[s.visitor]; {
		case s.kept || s.answering > 0:
		case !s.idleAt.After(now):
			if idlest == nil || s.idleAt.Before(idlest.idleAt) {
				idlest = s
			}
		case count > max(1, p.size/2) && p.byVisitor[next.visitor] == 0 && now.Sub(s.since) >= p.grace:
			greedy = s
		}
	}
	if idlest != nil {
		return idlest
	}
	return greedy
}

func (p *Pool) remove(s *Slot) {
	if i := slices.Index(p.waiting, s); i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	} else if i := slices.Index(p.held, s); i >= 0 {
		p.held = slices.Delete(p.held, i, i+1)
		if p.byVisitor[s.visitor]--; p.byVisitor[s.visitor] == 0 {
			delete(p.byVisitor, s.visitor)
		}
	}
}

// Release gives the slot back. It does nothing the second time, or after an eviction.
func (s *Slot) Release() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.pool.remove(s)
	s.pool.grant()
}

// Keep protects a holder whose remaining work is the server's own, and short.
func (s *Slot) Keep() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.kept = true
}

// progress credits the holder with bytes moved. Credit does not pile up beyond the grace.
func (s *Slot) progress(bytes int) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	now := s.pool.clock.Now()
	credit := max(0, s.idleAt.Sub(now)) + time.Duration(bytes)*time.Second/minRate
	// Even a few bytes put a holder behind those that have been silent for longer.
	s.idleAt = now.Add(min(credit, s.pool.grace))
}

// count credits the result of a read or a write, and passes it on.
func (s *Slot) count(n int, err error) (int, error) {
	if n > 0 {
		s.progress(n)
	}
	return n, err
}

// Metered returns a reader whose bytes count as the holder's progress.
func (s *Slot) Metered(body io.Reader) io.Reader { return &Reader{Body: body, slot: s} }

// Reader reads a request's body. It takes a slot only once the body has proved
// to be large, so small requests never wait, and neither do silent ones hold a slot.
type Reader struct {
	Body io.Reader
	// Free is how many bytes need no slot.
	Free int
	Take func() (*Slot, error)

	slot *Slot
	err  error
}

func (r *Reader) Read(buffer []byte) (int, error) {
	if r.Free <= 0 && r.slot == nil && r.err == nil {
		r.slot, r.err = r.Take()
	}
	if r.err != nil {
		return 0, r.err
	}
	if r.slot == nil {
		n, err := r.Body.Read(buffer[:min(len(buffer), r.Free)])
		r.Free -= n
		return n, err
	}
	n, err := r.slot.count(r.Body.Read(buffer))
	if err != nil && r.slot.wasEvicted() {
		err = ErrEvicted
	}
	return n, err
}

func (s *Slot) wasEvicted() bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.evicted
}

// Keep is Slot.Keep, if a slot was taken.
func (r *Reader) Keep() {
	if r.slot != nil {
		r.slot.Keep()
	}
}

// Close releases the slot, if one was taken.
func (r *Reader) Close() error {
	if r.slot != nil {
		r.slot.Release()
	}
	return nil
}
