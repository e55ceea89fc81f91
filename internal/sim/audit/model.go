package audit

import (
	"cmp"
	"context"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/models/scripted"
)

// worker wraps one replica of the model, and follows the calls into it. The Auditor's lock guards it.
type worker struct {
	model.Model
	auditor *Auditor
	oracle  Oracle
	// declared belongs to the worker's thread.
	declared model.Info

	running bool
	// calledAt is when the latest call began, and idleAt when the latest returned. busy adds them all up.
	calledAt, idleAt, busy time.Duration
	rollouts, closes       int
	life
	// warmUp is the one under way, and warmed is set once one has ended.
	warmUp                         *warmUp
	warmed                         bool
	slowWarnings, slowWarningsOwed int
	nanWarning                     warning

	turn turn
	// served is the most that any session had been served when its turn began.
	served time.Duration
	// stepsTook is the length of the latest turn of steps before this one.
	stepsTook time.Duration
	// remade is the rollout of the latest turn, if that was a remake.
	remade *rollout
}

// Watch returns the model with every call to it checked. Call it once for each worker, in order.
func (a *Auditor) Watch(inner model.Model, oracle Oracle) model.Model {
	w := &worker{Model: inner, auditor: a, oracle: oracle}
	if !w.isPattern() {
		delete(a.sheet, "cache_rolls")
		delete(a.sheet, "cache_mismatches")
	}
	a.workers = append(a.workers, w)
	return w
}

// call marks the start of a call into the model, and returns what to defer to mark its end.
func (w *worker) call() (end func()) {
	a := w.auditor
	a.locked(func() {
		if w.running || w.closes > 0 {
			a.Broke(NoStepAfterEnd, "the model was called during another call, or after its Close")
		}
		w.running, w.calledAt = true, a.loop.Now()
	})
	return func() {
		a.locked(func() {
			if w.overdue() > 0 {
				w.lostAt = a.loop.Now()
			}
			w.running, w.idleAt, w.busy = false, a.loop.Now(), w.busySoFar()
			w.charge(w.idleAt - w.calledAt)
		})
		if value := recover(); value != nil {
			if _, planned := value.(scripted.Panic); !planned {
				a.Broke(NoPanic, "the model panicked: %v\n%s", value, panicSite())
			}
			panic(value)
		}
	}
}

func (w *worker) busySoFar() time.Duration {
	switch {
	case w.warmUp != nil:
		return w.busy + time.Since(w.warmUp.since)
	case w.running:
		return w.busy + w.auditor.loop.Now() - w.calledAt
	}
	return w.busy
}

// panicSite returns the calls between the runtime and a panic that is being recovered.
func panicSite() string {
	_, stack, _ := strings.Cut(string(debug.Stack()), "\npanic(")
	lines := strings.Split(stack, "\n")[2:]
	ours := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "github.com/worldtick/worldtick/internal/") })
	return strings.Join(lines[:max(ours, 0)], "\n")
}

func (w *worker) Describe(ctx context.Context) (model.Info, error) {
	w.auditor.locked(w.beginLoad)
	info, err := w.Model.Describe(ctx)
	info.MaxBatch = host.MaxBatch(w.Model, &info)
	if w.declared = info; err == nil {
		w.auditor.locked(func() { w.auditor.info = info })
	}
	return info, err
}

func (w *worker) Load(ctx context.Context) error {
	w.auditor.locked(func() {
		if w.rollouts > 0 {
			w.auditor.Broke(OneClose, "the model was loaded again with %d rollouts still open", w.rollouts)
		}
		w.checkSlowWarnings()
		w.slowWarnings, w.slowWarningsOwed, w.warmed = 0, 0, false
		w.nanWarning = warning{}
	})
	err := w.Model.Load(ctx)
	w.awaitTurn()
	w.auditor.locked(func() { w.loaded, w.loadedAt = err == nil, w.auditor.loop.Now() })
	return err
}

// Lost implements model.Watched.
func (w *worker) Lost() <-chan error {
	if watched, ok := w.Model.(model.Watched); ok {
		return watched.Lost()
	}
	return nil
}

func (w *worker) Close() error {
	w.auditor.locked(func() {
		if w.closes++; w.rollouts > 0 {
			w.auditor.Broke(OneClose, "the model was closed with %d rollouts still open", w.rollouts)
		}
	})
	return w.Model.Close()
}

func (w *worker) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	a := w.auditor
	if start.Session == 0 {
		return w.startWarmUp(ctx, start)
	}
	defer w.call()()
	var b *book
	a.locked(func() {
		if b, w.remade = a.books[start.Session], nil; b.worker != w {
			b.broke(Places, "started a rollout on another worker than its own")
		}
		if !w.warmed && w.isPattern() && w.wantedWarmUp() != 0 && w.declared.StartInputs == nil {
			b.broke(Windows, "started on a model that had not warmed up")
		}
		b.spec.Starts(&start)
		b.beginStart()
		a.rolls = 0  // those of a warm-up
		b.failures++ // until it returns, since it may panic
	})
	inner, err := w.Model.Start(ctx, start)
	if start.Generation > 0 {
		a.locked(b.endReset)
	}
	if err != nil || inner == nil {
		return inner, err
	}
	r := &rollout{Hooks: host.WithDefaults(&w.declared, inner), book: b, worker: w}
	a.locked(func() {
		b.rollouts[start.Generation] = r
		b.failures--
		if w.rollouts++; w.rollouts > min(a.config.MaxSessions, max(a.info.MaxRollouts, 1)) {
			a.Broke(Places, "a worker holds %d rollouts, with max_sessions %d and max_rollouts %d", w.rollouts, a.config.MaxSessions, a.info.MaxRollouts)
		}
	})
	return r, nil
}

func (w *worker) isPattern() bool {
	_, is := w.oracle.(*PatternOracle)
	return is
}

// StepBatch implements model.Batcher. A step on its own comes this way too.
func (w *worker) StepBatch(ctx context.Context, rollouts []model.Rollout, steps []*model.Step) []model.Result {
	defer w.call()()
	a := w.auditor
	turn, inner, watched := make([]*rollout, len(steps)), make([]model.Rollout, len(steps)), make([]*model.Step, len(steps))
	for i, step := range steps {
		r := rollouts[i].(*rollout)
		turn[i], inner[i], watched[i] = r, r.Rollout, new(*step)
		watched[i].Emit = func(early model.Chunk) error { return step.Emit(r.handOver(early)) }
	}
	a.locked(func() {
		w.checkSteps(turn)
		for i, r := range turn {
			r.beginStep(steps[i])
		}
	})
	results := host.StepBatch(ctx, w.Model, inner, watched)
	for i, r := range turn {
		a.locked(func() {
			r.endStep(results[i].Err)
			r.step.blame, r.step.stages = cmp.Or(r.step.blame, blameFor(i, results)), slices.Clone(results[i].Chunk.Stages)
		})
		if results[i].Err == nil {
			results[i].Chunk = r.handOver(results[i].Chunk)
		}
	}
	return results
}
