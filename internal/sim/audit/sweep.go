package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/base/mark"
)

// slack is how long a session may rest beyond its chunk and its window.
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
	case waiting > a.config.MaxWaiting && !slices.ContainsFunc(a.live, func(b *book) bool { return b.cameBack }):
		a.Broke(QueueBounds, "%d sessions are waiting, and max_waiting is %d", waiting, a.config.MaxWaiting)
	case waiting > 0 && active < a.config.MaxSessions && a.allUp(status):
		a.Broke(Places, "%d sessions are waiting while a place is free", waiting)
	}
	// In full fidelity the status is that of /readyz, which has no phase and none of these counts.
	if remade, batches := a.sheet["rewinds"].Value, a.sheet["batches"].Value; status.Phase != "" && (float64(status.Rewinds) < remade || float64(status.Batches) < batches) {
		a.Broke(Turns, "the manager counts %d rewinds and %d batches, and there were %v and %v", status.Rewinds, status.Batches, remade, batches)
	}
	for _, w := range a.workers {
		w.checkSlowWarnings()
		sessions := 0
		for _, b := range a.live {
			if b.worker == w {
				sessions++
			}
		}
		if w.rollouts > sessions && !w.running && (w.lostAt == 0 || sessions > 0) {
			a.Broke(OneClose, "a worker holds %d rollouts for %d sessions", w.rollouts, sessions)
		}
	}
	a.checkWorkers(status)
	a.checkDrained()
	a.checkLine()
	for _, b := range a.live {
		b.spec.Advance(a.loop.Now() - b.origin)
		b.checkProgress()
	}
}

func (a *Auditor) checkDrained() {
	select {
	case <-a.drained:
		if len(a.live) > 0 {
			a.live[0].broke(OneClose, "goes on, and the server says that it has drained")
		}
	default:
		if a.drained != nil && len(a.live) == 0 {
			a.Broke(OneClose, "the last session has ended, and the server does not say that it has drained")
		}
	}
}

// allUp reports whether every worker can take players.
func (a *Auditor) allUp(status session.Status) bool {
	return !a.hasLostAWorker() || status.Workers > 0 && status.WorkersReady == status.Workers
}

// checkLine checks that the line is in order of arrival, and that each in it knows its position.
func (a *Auditor) checkLine() {
	var first, ahead *book
	var positions []int
	for _, b := range a.live {
		switch {
		case b.waiting:
			if ahead != nil && !b.cameBack && ahead.position > b.position {
				b.broke(Places, "stands ahead of %s, which came first", ahead.name)
			}
			first, ahead, positions = cmp.Or(first, b), b, append(positions, b.position)
		case first != nil && !b.cameBack:
			b.broke(Places, "has a place while %s, which came first, is waiting", first.name)
		}
	}
	slices.Sort(positions)
	for i, position := range positions {
		if position != i+1 {
			a.Broke(Places, "those in line have been told the positions %v", positions)
		}
	}
}

// checkProgress notices a session that has a player and an idle model, and does nothing.
func (b *book) checkProgress() {
	if !b.placed || !b.connected || !b.spec.Asked() || b.resting || b.worker.running {
		return
	}
	limit := b.lateness + slack
	if r := b.rollouts[b.generation]; r != nil && r.inputRate.Valid() {
		limit += r.inputRate.Duration(int64(r.inputFrames)) + b.info.Rate.Duration(int64(r.frames+1))
	}
	if idle := b.loop.Now() - max(b.activeAt, b.worker.idleAt, b.resetAfter); idle > limit {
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
	case a.lent.Load() != 0:
		a.Broke(NoLeak, "%d chunks were never released", a.lent.Load())
	}
	for _, w := range a.workers {
		if w.closes != 1 {
			a.Broke(OneClose, "the model was closed %d times", w.closes)
		}
	}
	for _, gauge := range mark.Gauges() {
		if left := gauge.Load() - a.gauges[gauge]; left != 0 {
			a.Broke(NoLeak, "%d %s were never given back", left, gauge.Name())
		}
	}
}
