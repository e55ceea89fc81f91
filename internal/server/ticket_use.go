package server

import (
	"maps"
	"time"

	"github.com/worldtick/worldtick/internal/protocol"
	"github.com/worldtick/worldtick/internal/server/ticket"
)

// ticketUse is what one ticket has spent and holds. The roster's lock guards it.
type ticketUse struct {
	*ticket.Ticket
	visit  *visit
	played time.Duration
	// spot is the place token of a session that left the line, and can come back until spotUntil.
	spot      string
	spotUntil time.Time
	// A spectator's time runs from the first connection.
	watchingSince time.Time
	stopWatching  func(reason string)
}

func (u *ticketUse) isHeld(now time.Time) bool { return u.visit != nil || now.Before(u.spotUntil) }

func (r *roster) useOf(t *ticket.Ticket) *ticketUse {
	if r.uses[t.ID] != nil {
		return r.uses[t.ID]
	}
	if now := r.clock.Now(); len(r.uses) >= r.sweepAt {
		maps.DeleteFunc(r.uses, func(_ string, use *ticketUse) bool { return !use.isHeld(now) && now.After(use.Expires) })
		r.sweepAt = 2 * len(r.uses)
	}
	r.uses[t.ID] = &ticketUse{Ticket: t}
	return r.uses[t.ID]
}

// isInUse reports whether a session that the caller's ticket began is still open, or can still have its spot back.
func (r *roster) isInUse(c caller) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	use := r.uses[c.ticket.ID]
	return use != nil && use.isHeld(r.clock.Now())
}

// sessionOf returns the open session of a ticket's holder, or 0.
func (r *roster) sessionOf(c caller) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if v := r.byHolder[c.visitor]; v != nil {
		return v.number
	}
	return 0
}

// whose says whether a resume token or a place token is that of a ticket's holder, or of someone else's open session.
func (r *roster) whose(c caller, secret string) (isOwn, isOthers bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if v := r.bySecret[secret]; v != nil {
		return v.holder == c.visitor, v.holder != c.visitor
	}
	use := r.uses[c.ticket.ID]
	return use != nil && secret != "" && secret == use.spot, false
}

// timeLeft returns what playing or watching has left of a ticket's time. It is 0 for no limit.
func (r *roster) timeLeft(c caller) (time.Duration, error) {
	if c.ticket == nil || c.ticket.TimeLimit == 0 {
		return 0, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	left := c.ticket.TimeLimit
	if use := r.uses[c.ticket.ID]; use != nil && use.watchingSince.IsZero() {
		left -= use.played
		if v := use.visit; v != nil && !v.placed.IsZero() {
			left -= r.clock.Since(v.placed)
		}
	} else if use != nil {
		left -= r.clock.Since(use.watchingSince)
	}
	if left <= 0 {
		return 0, errTimeUsed
	}
	return left, nil
}

// seat gives a ticket's one seat to a new spectator, and ends it when the ticket's time is up.
func (r *roster) seat(c caller, hangUp func(reason string)) {
	if c.ticket == nil {
		return
	}
	r.mu.Lock()
	use := r.useOf(c.ticket)
	previous := use.stopWatching
	if use.watchingSince.IsZero() {
		use.watchingSince = r.clock.Now()
	}
	use.stopWatching = hangUp
	if use.TimeLimit > 0 {
		limit := r.clock.AfterFunc(use.TimeLimit-r.clock.Since(use.watchingSince), func() { hangUp(protocol.ReasonTimeLimit) })
		use.stopWatching = func(reason string) { limit.Stop(); hangUp(reason) }
	}
	r.mu.Unlock()
	if previous != nil {
		previous(protocol.ReasonReplaced)
	}
}
