package audit

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/session"
)

// slack covers what the Auditor cannot see, such as messages dropped in a flood.
const slack = 1100 * time.Millisecond

// Sweep looks for what should have happened by now and has not. Call it from
// time to time, when the world is at rest.
func (a *Auditor) Sweep(status session.Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	active, waiting := int(a.sheet["sessions_active"].Value), int(a.sheet["sessions_waiting"].Value)
	switch {
	case status.Active != active || status.Waiting != waiting:
		a.Broke(Places, "the manager counts %d places in use and %d waiting, and there are %d and %d", status.Active, status.Waiting, active, waiting)
	case waiting > a.config.MaxWaiting:
		a.Broke(QueueBounds, "%d sessions are waiting, and max_waiting is %d", waiting, a.config.MaxWaiting)
	case waiting > 0 && active < a.config.MaxSessions:
		a.Broke(Places, "%d sessions are waiting while a place is free", waiting)
	case a.calls.rollouts > active && !a.calls.running:
		a.Broke(OneClose, "the model holds %d rollouts for %d sessions", a.calls.rollouts, active)
	}
	if first := slices.IndexFunc(a.live, func(b *book) bool { return b.waiting }); first >= 0 {
		if jumper := slices.IndexFunc(a.live[first:], func(b *book) bool { return b.placed }); jumper >= 0 {
			a.live[first+jumper].broke(Places, "has a place while %s, which came first, is waiting", a.live[first].name)
		}
	}
	for _, b := range a.live {
		b.checkReleases()
		b.checkTimeouts()
		b.checkProgress()
	}
}

func (b *book) checkTimeouts() {
	limit, name := b.config.ConnectTimeout, "connect_timeout"
	switch {
	case b.connected:
		limit, name = b.config.SilenceTimeout, "silence_timeout"
	case b.resumable:
		return // each attempt to resume starts the wait again
	case b.everConnected:
		limit, name = b.config.ResumeGrace, "resume_grace"
	}
	if quiet := b.loop.Now() - b.heardAt; quiet > limit+b.lateness+slack {
		b.broke(Places, "has not heard from its player for %v, and %s is %v", rounded(quiet), name, limit)
	}
}

// checkProgress notices a session that has a player and an idle model, and does nothing.
func (b *book) checkProgress() {
	if !b.placed || !b.connected || !b.asked || b.resting || b.calls.running {
		return
	}
	limit := b.lateness + slack
	if r := b.rollouts[b.generation]; r != nil && r.inputRate.Valid() {
		limit += r.inputRate.Duration(int64(r.inputFrames)) + b.info.Rate.Duration(int64(r.frames+1))
	}
	if idle := b.loop.Now() - max(b.activeAt, b.calls.idleAt); idle > limit {
		b.broke(Progress, "has neither stepped nor played for %v, though the model is idle", rounded(idle))
	}
}

// Finish checks that a server that has stopped left nothing open.
func (a *Auditor) Finish() {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case len(a.live) > 0:
		a.live[0].broke(OneClose, "never closed")
	case a.calls.closes != 1:
		a.Broke(OneClose, "the model was closed %d times", a.calls.closes)
	case a.calls.lent.Load() != 0:
		a.Broke(NoLeak, "%d chunks were never released", a.calls.lent.Load())
	}
}
