package host

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/internal/base/mark"
)

const (
	// A start that kept others waiting makes its lane's next start wait this many
	// times as long, so that one player's resets cost the rest a sixteenth at most.
	restartPenalty    = 15
	maxRestartPenalty = 30 * time.Second
)

var (
	markOvertake      = mark.New("host: a request goes ahead of an older one")
	markBatch         = mark.New("host: steps go in one batch")
	markResetDeferred = mark.New("host: a reset waits for spare time")
)

// Usage counts what a Host has done.
type Usage struct {
	Remakes, Batches int64
	// Busy is the time spent in starts and steps.
	Busy time.Duration
}

// standing is the scheduler's record of a lane, under its lock.
type standing struct {
	outlook Outlook
	// asked means that it has been invited ahead on this outlook.
	asked   bool
	request *request
	// served is the lane's virtual time, for start-time fair queuing.
	served time.Duration
	// startTook is the latest start's length. Until startAfter, another runs in spare time only.
	startTook  time.Duration
	startAfter time.Time
}

// scheduler gives the worker one turn at a time. It has no goroutine: whoever
// changes its state lets it choose.
type scheduler struct {
	clock clock.Clock

	mu    sync.Mutex
	lanes []*Lane
	// holds counts callers that are about to answer. Choosing without them would
	// leave the order to a race.
	holds int
	// turnBegan is zero while the worker is free.
	turnBegan time.Time
	// invited is set once the coming turn has asked for the steps that are due.
	invited bool
	// stepTook is the longer of the latest two turns of steps, and lastTook the latest.
	stepTook, lastTook time.Duration
	served             time.Duration
	wakeAt             time.Time
	timer              *clock.Timer
	usage              Usage
}

// Usage returns what the host has done so far.
func (h *Host) Usage() Usage {
	s := &h.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	usage := s.usage
	if !s.turnBegan.IsZero() {
		usage.Busy += s.clock.Since(s.turnBegan)
	}
	return usage
}

// Expect tells the scheduler what is coming, for batches and spare time.
func (l *Lane) Expect(outlook Outlook) {
	l.host.scheduler.change(func() { l.outlook, l.asked = outlook, false })
}

// Hold keeps the scheduler from choosing a turn until Release.
func (l *Lane) Hold() { l.host.scheduler.change(func() { l.host.scheduler.holds++ }) }

// Release ends a Hold, or the answer to an invitation.
func (l *Lane) Release() { l.host.scheduler.change(func() { l.host.scheduler.holds-- }) }

func (s *scheduler) add(l *Lane) {
	s.change(func() { s.lanes = append(s.lanes, l) })
}

func (s *scheduler) remove(l *Lane) {
	s.change(func() { s.lanes = slices.DeleteFunc(s.lanes, func(other *Lane) bool { return other == l }) })
}

func (s *scheduler) submit(r *request) {
	s.change(func() {
		if r.queued = s.clock.Now(); r.deadline.Before(r.queued) {
			r.deadline = r.queued
		}
		r.lane.request, r.lane.outlook, r.lane.served = r, Outlook{}, max(r.lane.served, s.served)
	})
}

// change applies a change, and begins the turn that it leads to, if any.
func (s *scheduler) change(apply func()) {
	s.mu.Lock()
	apply()
	turn := s.choose()
	s.mu.Unlock()
	if len(turn) == 0 {
		return
	}
	done := func() { s.change(func() { s.endTurn(turn) }) }
	if first := turn[0]; first.start != nil {
		first.lane.runStart(*first.start, done)
	} else {
		runSteps(turn, done)
	}
}

func (s *scheduler) choose() []*request {
	if !s.turnBegan.IsZero() || s.holds > 0 {
		return nil
	}
	defer s.setTimer()
	now := s.clock.Now()
	if s.awaitsOutlooks(now) {
		return nil
	}
	ready := s.ready(now)
	if len(ready) == 0 {
		if s.invited = false; !s.inviteAhead(now) {
			s.inviteRemake(now)
		}
		return nil
	}
	if !s.invited {
		s.invited = true
		if s.inviteSteps(now, ready); s.holds > 0 {
			return nil
		}
	}
	slices.SortStableFunc(ready, func(a, b *request) int {
		if !a.deadline.After(now) && !b.deadline.After(now) { // both have run dry
			return cmp.Or(cmp.Compare(a.lane.served, b.lane.served), a.deadline.Compare(b.deadline))
		}
		return a.deadline.Compare(b.deadline)
	})
	first := ready[0]
	if slices.ContainsFunc(ready, func(r *request) bool { return r.queued.Before(first.queued) }) {
		markOvertake.Hit()
	}
	turn := ready[:1]
	if first.batchable() {
		turn = slices.DeleteFunc(ready, func(r *request) bool { return !r.batchable() })
		turn = turn[:min(len(turn), first.lane.maxBatch())]
	}
	s.beginTurn(now, turn)
	return turn
}

func (r *request) batchable() bool { return r.step != nil && !r.remake }

func (l *Lane) maxBatch() int { return MaxBatch(l.host.Model, l.info) }

// ready returns the requests that may run now.
func (s *scheduler) ready(now time.Time) (ready []*request) {
	for _, l := range s.lanes {
		switch r := l.request; {
		case r == nil:
		case r.start == nil || !now.Before(l.startAfter) || s.hasSpare(now, l.startTook):
			ready = append(ready, r)
		default:
			markResetDeferred.Hit()
			s.wakeBy(l.startAfter)
		}
	}
	return ready
}

// wakeBy makes the scheduler choose again by then.
func (s *scheduler) wakeBy(at time.Time) {
	if s.wakeAt.IsZero() || at.Before(s.wakeAt) {
		s.wakeAt = at
	}
}

// setTimer follows wakeAt, which each choice sets afresh.
func (s *scheduler) setTimer() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.timer = nil; !s.wakeAt.IsZero() {
		s.timer = s.clock.AfterFunc(s.clock.Until(s.wakeAt), func() { s.change(func() {}) })
	}
	s.wakeAt = time.Time{}
}

func (s *scheduler) beginTurn(now time.Time, turn []*request) {
	s.turnBegan, s.invited, s.served = now, false, max(s.served, turn[0].lane.served)
	for _, r := range turn {
		r.lane.request, r.served = nil, r.lane.served
	}
	if turn[0].remake {
		s.usage.Remakes++
	} else if len(turn) > 1 {
		markBatch.Hit()
		s.usage.Batches++
	}
}

func (s *scheduler) endTurn(turn []*request) {
	now := s.clock.Now()
	took := now.Sub(s.turnBegan)
	s.turnBegan = time.Time{}
	s.usage.Busy += took
	for _, r := range turn {
		// A lane that has asked again meanwhile was brought level with the rest, and does not pay on top of that.
		r.lane.served = max(r.lane.served, r.served+took/time.Duration(len(turn)))
	}
	switch first := turn[0]; {
	case first.batchable():
		s.stepTook, s.lastTook = max(took, s.lastTook), took
	case first.start != nil && first.start.Generation > 0:
		var heldUp time.Duration
		for _, other := range s.lanes {
			if r := other.request; other != first.lane && r != nil && r.step != nil {
				heldUp = max(heldUp, min(now.Sub(r.queued), took))
			}
		}
		first.lane.startTook = took
		if after := now.Add(min(restartPenalty*heldUp, maxRestartPenalty)); after.After(first.lane.startAfter) {
			first.lane.startAfter = after
		}
	}
}
