package audit

import (
	"cmp"
	"slices"
	"time"
)

// The rules of scheduling are those of docs/design/architecture.md.
const (
	resetPenalty    = 15
	maxResetPenalty = 30 * time.Second
	// rounding covers the sharing of a call's time among a batch.
	rounding = time.Microsecond
)

// request is a start or a step that a session has asked for, and the model has not begun.
type request struct {
	isStart bool
	// dryAt is when the session's queue runs dry, or at if it has by then.
	at, dryAt time.Duration
}

// share is a session's standing with its worker.
type share struct {
	request *request
	// served is its part of the worker's time. It starts level with the others', and earns nothing while it asks for none.
	served time.Duration
	// servedBefore is what it had when its latest turn began.
	servedBefore time.Duration
	// Until resetAfter a reset may run in spare time only, as judged by resetTook.
	resetAfter, resetTook time.Duration
}

// turn is what a worker is doing, or did last.
type turn struct {
	books []*book
	began time.Duration
	// took counts its calls so far.
	took    time.Duration
	isSteps bool
	// spareUntil is set if it may hold up no step until then.
	spareUntil time.Duration
}

func (b *book) ask(isStart bool, dryAt time.Duration) {
	now := b.loop.Now()
	b.request, b.served = &request{isStart, now, max(now, dryAt)}, max(b.served, b.worker.served)
}

// neighbours returns the other sessions on a session's worker.
func (b *book) neighbours() (others []*book) {
	for _, other := range b.live {
		if other != b && other.worker == b.worker {
			others = append(others, other)
		}
	}
	return others
}

// beginTurn checks that nobody had a better claim than the first of these sessions.
func (w *worker) beginTurn(books ...*book) {
	first, now := books[0], w.auditor.loop.Now()
	asked := first.request
	for _, b := range books {
		b.request, b.servedBefore = nil, b.served
	}
	if w.turn.isSteps {
		w.stepsTook = w.turn.took
	}
	w.turn, w.served = turn{books: books, began: now}, max(w.served, first.served)
	if asked == nil {
		return
	}
	for _, other := range first.neighbours() {
		rival := other.request
		switch {
		case rival == nil || rival.at == now || rival.isStart && now < other.resetAfter:
		case rival.dryAt <= now && asked.dryAt <= now:
			if other.served < first.served-rounding {
				other.broke(Turns, "has run dry, and waits for %s, which has had %v more of the worker's time", first.name, first.served-other.served)
			}
		case rival.dryAt < asked.dryAt-tick && w.auditor.lateness == 0:
			other.broke(Turns, "runs dry at %v, and waits for %s, which has until %v", rival.dryAt, first.name, asked.dryAt)
		}
	}
}

// charge shares a call's time among the sessions whose turn it is.
func (w *worker) charge(took time.Duration) {
	w.turn.took += took
	for _, b := range w.turn.books {
		b.served = max(b.served, b.servedBefore+w.turn.took/time.Duration(len(w.turn.books)))
	}
}

func (b *book) beginStart() {
	w, asked, now := b.worker, b.request, b.loop.Now()
	if w.beginTurn(b); asked == nil {
		return
	}
	others, free := b.neighbours(), max(asked.at, w.idleAt)
	if len(others) > 0 || b.placesChangedAt >= asked.at {
		free = max(free, b.resetAfter+b.lateness)
	}
	if now > free {
		b.broke(Turns, "waited %v to start on a worker that was idle", now-free)
	}
	if now >= b.resetAfter {
		return
	}
	w.turn.spareUntil = now + b.resetTook
	if i := slices.IndexFunc(others, (*book).waitsToStep); i >= 0 {
		b.broke(Turns, "reset again ahead of a step of %s, and its last reset had kept others waiting", others[i].name)
	}
}

func (b *book) waitsToStep() bool {
	return b.request != nil && !b.request.isStart && b.request.at < b.loop.Now()
}

// endReset works out how long the session's next reset gives way to others.
func (b *book) endReset() {
	now := b.loop.Now()
	b.resetTook = now - b.worker.turn.began
	for _, other := range b.neighbours() {
		if other.waitsToStep() {
			heldUp := min(now-other.request.at, b.resetTook)
			b.resetAfter = max(b.resetAfter, now+min(resetPenalty*heldUp, maxResetPenalty))
		}
	}
}

// checkForeseen is for a step that has come due as planned. If the worker is busy, it knew of the step when it began.
func (b *book) checkForeseen() {
	w, now := b.worker, b.loop.Now()
	switch t := &w.turn; {
	case !w.running || b.clock.readyAt >= t.began || now == t.began:
	case now < t.spareUntil:
		b.broke(Turns, "came due during a reset of %s that had only spare time", t.books[0].name)
	case t.isSteps && len(t.books) < b.info.MaxBatch && now < t.began+w.stepsTook:
		b.broke(Turns, "came due %v into a batch that had room for it", now-t.began)
	}
}

// checkCollision checks that a step begins early if it must for the steps behind it to be on time, and no sooner.
func (b *book) checkCollision(early bool) {
	w, now := b.worker, b.loop.Now()
	type coming struct {
		*book
		latest, takes time.Duration
	}
	var steps []coming
	for _, other := range append(b.neighbours(), b) {
		r, p := other.rollouts[other.generation], other.steps.plan
		if other.clock.readyAt < now && (!other.connected || r != nil && r.complete) {
			continue
		}
		if r == nil || p == nil || other.steps.busy || len(r.unplayed) > r.capacity || other.clock.readyAt >= min(now, p.needed) {
			return // Its plans are not known, or only just.
		}
		takes := other.clock.stepTimes.allowing(b.config.PlayoutMargin, other.halfChunk(r))
		steps = append(steps, coming{other, max(p.needed, other.slot(len(r.unplayed))-takes), takes + other.clock.after})
	}
	if b.info.MaxBatch > 1 || w.running || w.idleAt == now || b.placesChangedAt == now || len(steps) < 2 {
		return
	}
	slices.SortFunc(steps, func(x, y coming) int { return cmp.Compare(x.latest, y.latest) })
	by, ahead := steps[0].latest, time.Duration(0)
	for i, step := range steps {
		if i > 0 && step.latest == steps[i-1].latest {
			return
		}
		by, ahead = min(by, step.latest-ahead), ahead+step.takes
	}
	if isFirst := steps[0].book == b; isFirst && by < now-tick || early && (!isFirst || by > now+tick) {
		b.broke(Turns, "began a step at %v, and for all to be on time %s had to begin at %v", now, steps[0].name, by)
	}
}

// checkSteps holds the choice of a worker's next steps to the rules of scheduling.
func (w *worker) checkSteps(turn []*rollout) {
	a, first := w.auditor, turn[0]
	now, after := a.loop.Now(), w.remade
	if w.remade = nil; first.rewound {
		w.remade = first
		return // Its turn began with the rewind.
	}
	books := make([]*book, len(turn))
	for i, r := range turn {
		books[i] = r.book
	}
	w.beginTurn(books...)
	if w.turn.isSteps = true; len(turn) > 1 {
		a.count("batches", 1)
	}
	if len(turn) > a.info.MaxBatch {
		a.Broke(Turns, "a batch has %d steps, and the model takes %d", len(turn), a.info.MaxBatch)
	}
	asked := first.announced
	if asked == nil {
		return
	}
	if idle := now - max(asked.at, w.idleAt); idle > 0 {
		first.book.broke(Turns, "waited %v for a worker that was idle", idle)
	}
	if after != nil && after != first && after.isForeseeable() && asked.step > 1 && asked.at > after.step.began && asked.at < after.step.ended && first.book.connectedAt < after.step.began {
		first.book.broke(Turns, "waited %v for a remake of %s", now-asked.at, after.book.name)
	}
	for _, b := range first.book.neighbours() {
		if other := b.rollouts[b.generation]; len(turn) < a.info.MaxBatch && b.waitsToStep() && other != nil && other.announced != nil && other.announced.remade == 0 {
			b.broke(Turns, "was left out of a batch that had room")
		}
	}
}

// isForeseeable reports whether a remake took no longer than the session had reason to think.
func (r *rollout) isForeseeable() bool {
	return r.book.clock.remakeTakes > 0 && r.step.ended > 0 && r.step.ended-r.step.began <= r.book.clock.remakeTakes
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
