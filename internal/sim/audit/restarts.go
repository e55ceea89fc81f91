package audit

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/sim/loop"
)

const (
	firstPause, longestPause = 500 * time.Millisecond, 30 * time.Second
	// A model that has lived for steadyLife starts again from firstPause.
	steadyLife = time.Minute
	// stuckGrace is how long a call may ignore its limit before its worker's sessions are closed.
	stuckGrace = 5 * time.Second
)

// life follows a worker from load to load.
type life struct {
	loaded   bool
	loadedAt time.Duration
	// lostAt is when the model was last lost, stuck or told to reload, or 0.
	lostAt time.Duration
	// pause came before the latest restart, and restartAt is when the next is due, or 0 if that is unknown.
	pause, restartAt time.Duration
	// reloads have been asked for and not begun. With any, restarts may come at other times.
	reloads    int
	reloadedAt time.Duration
}

// Crashed says that a worker has been killed.
func (a *Auditor) Crashed(worker int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w, now := a.workers[worker], a.loop.Now()
	if w.lostAt = now + 1; !w.loaded {
		return
	}
	w.loaded, w.pause = false, min(max(2*w.pause, firstPause), longestPause)
	if now-w.loadedAt < steadyLife && w.reloadedAt == 0 {
		w.restartAt = now + w.pause
	} else {
		w.reloadedAt = max(w.reloadedAt, 1)
	}
}

// Reloading says that every worker is being told to load its model again.
func (a *Auditor) Reloading() {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.loop.Now()
	for _, w := range a.workers {
		w.lostAt, w.reloadedAt, w.restartAt = now+1, now+1, 0
		if w.reloads++; slices.ContainsFunc(a.live, func(b *book) bool { return b.worker == w }) {
			w.restartAt = now
		}
	}
}

// beginLoad holds a restart to its time. A call that is under way comes first.
func (w *worker) beginLoad() {
	a := w.auditor
	if due := max(w.restartAt, w.idleAt); w.restartAt > 0 && w.isPattern() && a.loop.Now() != due {
		a.Broke(Restarts, "a worker began to load again at %v, and that was due at %v", a.loop.Now(), due)
	}
	w.loaded, w.restartAt, w.reloads = false, 0, max(w.reloads-1, 0)
}

// awaitTurn puts workers that become ready at one instant in a fixed order.
func (w *worker) awaitTurn() {
	a, restarts := w.auditor, false
	if a.locked(func() { restarts = w.lostAt > 0 }); restarts && len(a.workers) > 1 {
		a.loop.Park(ParkLanes - 1 - loop.Lane(slices.Index(a.workers, w)))
	}
}

// overdue returns how far a step that is under way is past its limit.
func (w *worker) overdue() time.Duration {
	if !w.running || !w.turn.isSteps && w.remade == nil {
		return 0
	}
	return max(w.auditor.loop.Now()-w.calledAt-w.auditor.config.StepTimeout, 0)
}

func (a *Auditor) hasLostAWorker() bool {
	return slices.ContainsFunc(a.workers, func(w *worker) bool { return w.lostAt > 0 || w.overdue() > 0 })
}

// checkWorkers checks that a worker which cannot serve has no sessions, and that the status says so.
func (a *Auditor) checkWorkers(status session.Status) {
	ready, stuck, busy := 0, 0, time.Duration(0)
	for _, w := range a.workers {
		switch busy += w.busySoFar(); {
		case !w.isPattern():
			return // A real worker may be lost unseen.
		case w.overdue() > 0:
			stuck++
		case w.loaded && w.warmUp == nil:
			ready++
		}
		if w.restartAt > 0 && !w.running && a.loop.Now() > max(w.restartAt, w.idleAt) {
			a.Broke(Restarts, "a worker has not begun to load again, which was due at %v", w.restartAt)
		}
	}
	for _, b := range a.live {
		if w := b.worker; w != nil && (!w.loaded || w.overdue() > stuckGrace || w.reloadedAt > b.placedAt+1) {
			b.broke(Restarts, "keeps its place on a worker that is down, stuck or reloading")
		}
	}
	if !a.hasLostAWorker() && (status.ModelBusy-busy).Abs() > rounding {
		a.Broke(Figures, "the server says that the model has worked for %v, and its calls took %v", status.ModelBusy, busy)
	}
	// In full fidelity the status is that of /readyz, which has less.
	if status.Workers == 0 || a.world.Stopping || slices.ContainsFunc(a.workers, func(w *worker) bool { return w.reloads > 0 || w.lostAt > a.loop.Now() }) {
		return
	}
	up := status.Phase == session.Ready
	if status.WorkersReady != ready || status.Stuck != (stuck == len(a.workers)) || stuck == 0 && !a.draining && up != (ready > 0) ||
		a.draining != (status.Phase == session.Draining) || !up && !a.draining && status.Detail == "" {
		a.Broke(Restarts, "the server's status is %+v, with %d workers ready and %d stuck", status, ready, stuck)
	}
	if warming := a.workers[0].warmUp; warming != nil && !up && !a.draining {
		warming.checkProgress(status)
	}
}
