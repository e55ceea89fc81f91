package audit

import (
	"slices"
	"time"
)

// checkTurn holds the choice of a worker's next steps to the rules of scheduling.
func (w *worker) checkTurn(turn []*rollout) {
	a, first := w.auditor, turn[0]
	now, after := a.loop.Now(), w.remade
	if w.remade = nil; first.rewound {
		w.remade = first
	}
	if len(turn) > 1 {
		a.count("batches", 1)
	}
	if len(turn) > a.info.MaxBatch {
		a.Broke(Turns, "a batch has %d steps, and the model takes %d", len(turn), a.info.MaxBatch)
	}
	asked := first.announced
	if asked == nil || first.rewound {
		return
	}
	if idle := now - max(asked.at, w.idleAt); idle > 0 {
		first.book.broke(Turns, "waited %v for a worker that was idle", idle)
	}
	if after != nil && after != first && a.isForeseeable(after) && asked.step > 1 && asked.at > after.step.began && asked.at < after.step.ended && first.book.connectedAt < after.step.began {
		first.book.broke(Turns, "waited %v for a remake of %s", now-asked.at, after.book.name)
	}
	for _, b := range a.live {
		other := b.rollouts[b.generation]
		if b.worker != w || other == nil || other.announced == nil || other.announced.at == now || slices.Contains(turn, other) {
			continue
		}
		switch {
		case len(turn) < a.info.MaxBatch && other.announced.remade == 0:
			b.broke(Turns, "was left out of a batch that had room")
		case len(first.unplayed) > len(other.unplayed)+1 && first.book.rollouts[first.book.generation] == first && a.lateness == 0:
			b.broke(Turns, "has %d frames left, and waits for %s, which has %d", len(other.unplayed), first.book.name, len(first.unplayed))
		}
	}
}

// isForeseeable reports whether a remake took no longer than the session had reason to think.
func (a *Auditor) isForeseeable(r *rollout) bool {
	return a.lateness == 0 && r.step.ended > 0 && r.step.ended-r.step.began-time.Microsecond <= r.quickest
}

// checkWorkerChoice checks that a session which takes a place goes to the worker with the fewest.
func (b *book) checkWorkerChoice() {
	if b.placesChangedAt == b.loop.Now() || b.hasLostAWorker() {
		return // Others may have come or gone first, or a worker may be down.
	}
	loads := map[*worker]int{}
	for _, other := range b.live {
		if other.placed {
			loads[other.worker]++
		}
	}
	if slices.ContainsFunc(b.workers, func(w *worker) bool { return loads[w] < loads[b.worker] }) {
		b.broke(Turns, "went to a worker with %d sessions while another had fewer", loads[b.worker])
	}
}
