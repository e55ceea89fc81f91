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
	markNoSpareTime   = mark.New("host: a remake would delay another session")
)

// Outlook is what a lane's caller expects to ask for.
type Outlook struct {
	// Due is when its next step will come, or zero if none is planned.
	Due time.Time
	// Remake is how long a remake would take, if it wants one now.
	Remake time.Duration
}

// Usage counts what a Host has done.
type Usage struct {
	Remakes, Batches int64
	// Busy is the time spent in starts and steps.
	Busy time.Duration
}

// standing is the scheduler's record of a lane, under its lock.
type standing struct {
	id      int
	outlook Outlook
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

	mu     sync.Mutex
	lanes  []*Lane
	opened int
	// holds counts callers that are about to answer. Choosing without them would
	// leave the order to a race.
	holds int
	// turnBegan is zero while the worker is free.
	turnBegan time.Time
	// invited is set once the coming turn has asked for the steps that are due.
	invited bool
	// stepTook is the length of the latest turn of steps.
	stepTook time.Duration
	served   time.Duration
	wake     *clock.Timer
	usage    Usage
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
func (l *Lane) Expect(outlook Outlook) { l.host.scheduler.change(func() { l.outlook = outlook }) }

// Hold keeps the scheduler from choosing a turn until Release.
func (l *Lane) Hold() { l.host.scheduler.change(func() { l.host.scheduler.holds++ }) }

// Release ends a Hold, or the answer to an invitation.
func (l *Lane) Release() { l.host.scheduler.change(func() { l.host.scheduler.holds-- }) }

func (s *scheduler) add(l *Lane) {
	s.change(func() {
		s.opened++
		l.id, s.lanes = s.opened, append(s.lanes, l)
	})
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
	now := s.clock.Now()
	ready := s.ready(now)
	if len(ready) == 0 {
		s.invited = false
		s.inviteRemake(now)
		return nil
	}
	if !s.invited {
		s.invited = true
		if s.inviteSteps(now, ready); s.holds > 0 {
			return nil
		}
	}
	slices.SortFunc(ready, func(a, b *request) int {
		if !a.deadline.After(now) && !b.deadline.After(now) { // both have run dry
			return cmp.Or(cmp.Compare(a.lane.served, b.lane.served), a.deadline.Compare(b.deadline), a.lane.id-b.lane.id)
		}
		return cmp.Or(a.deadline.Compare(b.deadline), a.lane.id-b.lane.id)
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

// ready returns the requests that may run now, and sets the timer for those that may not.
func (s *scheduler) ready(now time.Time) (ready []*request) {
	var wakeAt time.Time
	for _, l := range s.lanes {
		switch r := l.request; {
		case r == nil:
		case r.start == nil || !now.Before(l.startAfter) || s.hasSpare(now, l, l.startTook):
			ready = append(ready, r)
		case wakeAt.IsZero() || l.startAfter.Before(wakeAt):
			markResetDeferred.Hit()
			wakeAt = l.startAfter
		}
	}
	if s.wake != nil {
		s.wake.Stop()
	}
	if s.wake = nil; !wakeAt.IsZero() {
		s.wake = s.clock.AfterFunc(wakeAt.Sub(now), func() { s.change(func() {}) })
	}
	return ready
}

// hasSpare reports whether a lane can have the worker for that long before any other's step.
func (s *scheduler) hasSpare(now time.Time, lane *Lane, length time.Duration) bool {
	return !slices.ContainsFunc(s.lanes, func(other *Lane) bool {
		due := other.outlook.Due
		return other != lane && (other.request != nil && other.request.step != nil || !due.IsZero() && due.Before(now.Add(length)))
	})
}

// inviteSteps asks for the steps that are due. For a batch it also asks for
// those that would come due during it, and have to wait.
func (s *scheduler) inviteSteps(now time.Time, ready []*request) {
	steps := 0
	for _, r := range ready {
		if r.batchable() {
			steps++
		}
	}
	coming := slices.DeleteFunc(slices.Clone(s.lanes), func(l *Lane) bool {
		return l.request != nil || l.outlook.Due.IsZero() || l.outlook.Due.After(now.Add(s.stepTook))
	})
	slices.SortStableFunc(coming, func(a, b *Lane) int { return a.outlook.Due.Compare(b.outlook.Due) })
	for _, l := range coming {
		joins := steps > 0 && steps < l.maxBatch()
		if (joins || !l.outlook.Due.After(now)) && l.listener.Invite(false) {
			s.holds++
			steps++
		}
	}
}

// inviteRemake gives spare time to the least served of those who can use it.
func (s *scheduler) inviteRemake(now time.Time) {
	var chosen *Lane
	for _, l := range s.lanes {
		switch {
		case l.outlook.Remake == 0 || chosen != nil && chosen.served <= l.served:
		case s.hasSpare(now, l, l.outlook.Remake):
			chosen = l
		default:
			markNoSpareTime.Hit()
		}
	}
	if chosen != nil && chosen.listener.Invite(true) {
		s.holds++
	}
}

func (s *scheduler) beginTurn(now time.Time, turn []*request) {
	s.turnBegan, s.invited, s.served = now, false, max(s.served, turn[0].lane.served)
	for _, r := range turn {
		r.lane.request = nil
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
		r.lane.served += took / time.Duration(len(turn))
	}
	switch first := turn[0]; {
	case first.batchable():
		s.stepTook = took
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
