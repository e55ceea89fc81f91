package host

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
)

var (
	markNoSpareTime = mark.New("host: a remake would delay another session")
	markAhead       = mark.New("host: a step is invited early, or another would be late")
)

// Outlook is what a lane's caller expects to ask for. It is zero if no step is coming.
type Outlook struct {
	// The next step can be invited from Earliest on. Left alone it comes at Due,
	// and if it begins after Latest its frames are late.
	Earliest, Due, Latest time.Time
	// Step is how long that step should take, and Remake a remake, if it wants one now.
	Step, Remake time.Duration
}

// coming returns the lanes that have a step coming, ordered by one of its times.
func (s *scheduler) coming(by func(*Outlook) time.Time) (lanes []*Lane) {
	for _, l := range s.lanes {
		if l.request == nil && !l.outlook.Due.IsZero() {
			lanes = append(lanes, l)
		}
	}
	slices.SortStableFunc(lanes, func(a, b *Lane) int { return by(&a.outlook).Compare(by(&b.outlook)) })
	return lanes
}

// nextStep returns the lane that is to step first, and when it must begin for
// all to be on time in turn. Steps that can share a batch need no turns.
func (s *scheduler) nextStep() (first *Lane, by time.Time) {
	for _, l := range slices.Backward(s.coming(func(o *Outlook) time.Time { return o.Latest })) {
		if by = by.Add(-l.outlook.Step); first == nil || l.maxBatch() > 1 || l.outlook.Latest.Before(by) {
			by = l.outlook.Latest
		}
		first = l
	}
	return first, by
}

// hasSpare reports whether the worker has that long before any step needs it.
func (s *scheduler) hasSpare(now time.Time, length time.Duration) bool {
	end := now.Add(length)
	if first, by := s.nextStep(); first != nil && by.Before(end) {
		return false
	}
	return !slices.ContainsFunc(s.lanes, func(l *Lane) bool {
		return l.request != nil && l.request.step != nil || !l.outlook.Due.IsZero() && l.outlook.Due.Before(end)
	})
}

func (s *scheduler) invite(l *Lane, to Invitation) bool {
	if !l.listener.Invite(to) {
		return false
	}
	s.holds++
	return true
}

// awaitsOutlooks holds the choice for lanes whose outlook changes just now.
func (s *scheduler) awaitsOutlooks(now time.Time) bool {
	for _, l := range s.lanes {
		if at := l.outlook.Earliest; !at.IsZero() && !at.After(now) {
			s.invite(l, ToCatchUp)
		}
	}
	return s.holds > 0
}

// inviteAhead asks for a step before it is due, if the steps would otherwise collide.
func (s *scheduler) inviteAhead(now time.Time) bool {
	first, at := s.nextStep()
	if first == nil || first.asked {
		return false
	}
	if at.Before(first.outlook.Earliest) {
		at = first.outlook.Earliest
	}
	if !at.Before(first.outlook.Due) || !now.Before(first.outlook.Due) {
		return false
	}
	if at.After(now) {
		s.wakeBy(at)
		return false
	}
	markAhead.Hit()
	first.asked = true
	return s.invite(first, ToStep)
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
	for _, l := range s.coming(func(o *Outlook) time.Time { return o.Due }) {
		due := l.outlook.Due
		joins := steps > 0 && steps < l.maxBatch() && !due.After(now.Add(s.stepTook)) && l.outlook.Earliest.IsZero()
		if (joins || !due.After(now)) && s.invite(l, ToStep) {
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
		case s.hasSpare(now, l.outlook.Remake):
			chosen = l
		default:
			markNoSpareTime.Hit()
		}
	}
	if chosen != nil {
		s.invite(chosen, ToRemake)
	}
}
