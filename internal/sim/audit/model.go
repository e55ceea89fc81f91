package audit

import (
	"context"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/optional"
)

// callLedger follows the calls into the model.
type callLedger struct {
	running bool
	// idleAt is when the latest call returned.
	idleAt           time.Duration
	rollouts, closes int
	// rolls of the cache count once their step has ended.
	rolls int
	// lent counts the chunks whose memory has not been given back.
	lent atomic.Int64
}

// Watch returns the model with every call to it checked.
func (a *Auditor) Watch(inner model.Model, oracle Oracle) model.Model {
	a.oracle = oracle
	return watchedModel{inner, a}
}

type watchedModel struct {
	model.Model
	auditor *Auditor
}

// call marks the start of a call into the model, and returns what to defer to mark its end.
func (a *Auditor) call() (end func()) {
	a.locked(func() {
		if a.calls.running || a.calls.closes > 0 {
			a.Broke(NoStepAfterEnd, "the model was called during another call, or after its Close")
		}
		a.calls.running, a.calls.rolls = true, 0
	})
	return func() {
		a.locked(func() { a.calls.running, a.calls.idleAt = false, a.loop.Now() })
		// The runtime survives a panic, but only the pattern's are part of a script.
		if _, scripted := a.oracle.(*PatternOracle); scripted {
			return
		}
		if value := recover(); value != nil {
			a.Broke(NoPanic, "the model panicked: %v\n%s", value, panicSite())
			panic(value)
		}
	}
}

// panicSite returns the calls between the Auditor and a panic that is being recovered.
func panicSite() string {
	_, stack, _ := strings.Cut(string(debug.Stack()), "\npanic(")
	lines := strings.Split(stack, "\n")[2:]
	ours := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "/internal/sim/audit.") })
	return strings.Join(lines[:max(ours, 0)], "\n")
}

func (m watchedModel) Describe(ctx context.Context) (model.Info, error) {
	info, err := m.Model.Describe(ctx)
	m.auditor.locked(func() { m.auditor.info = info })
	return info, err
}

func (m watchedModel) Close() error {
	a := m.auditor
	a.locked(func() {
		if a.calls.closes++; a.calls.rollouts > 0 {
			a.Broke(OneClose, "the model was closed with %d rollouts still open", a.calls.rollouts)
		}
	})
	return m.Model.Close()
}

func (m watchedModel) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	a := m.auditor
	if start.Session == 0 {
		return m.Model.Start(ctx, start) // a warm-up, before the run begins
	}
	defer a.call()()
	inner, err := m.Model.Start(ctx, start)
	if err != nil || inner == nil {
		return inner, err
	}
	parts := optional.PartsOf(inner)
	r := &rollout{inner: inner, parts: parts, tailored: parts.Tailor != nil}
	a.locked(func() {
		r.book, r.prompt = a.books[start.Session], a.info.Input.BasePrompt
		r.book.rollouts[start.Generation] = r
		if a.calls.rollouts++; a.calls.rollouts > a.config.MaxSessions {
			a.Broke(Places, "the model holds %d rollouts, and max_sessions is %d", a.calls.rollouts, a.config.MaxSessions)
		}
	})
	if parts.Finisher != nil {
		parts.Finisher = r
	}
	if parts.Flusher != nil {
		parts.Flusher = r
	}
	return optional.Combine(r, parts), nil
}

// rollout wraps one of the model's. The Auditor's lock guards its fields.
type rollout struct {
	book     *book
	inner    model.Rollout
	parts    optional.Parts
	tailored bool

	// The next step's shape, with the fallbacks worked out apart from the runtime.
	frames, inputFrames, capacity int
	inputRate                     timeline.Rate

	// requested counts the steps that the session has announced, and attempts those that came.
	requested, attempts      int
	failures                 int
	complete, ruined, closed bool
	// prompt is the latest that a step took without failing.
	prompt   string
	unplayed []drawn
}

func (r *rollout) Next() (int, bool) {
	frames, more := r.inner.Next()
	info := r.book.Info()
	inputFrames, inputRate, capacity := frames, info.Rate, info.Frames
	if r.parts.Counter != nil && more {
		inputFrames = r.parts.Counter.NextInputFrames()
	}
	if r.parts.Rater != nil {
		inputRate = r.parts.Rater.InputRate()
	}
	if r.parts.Sizer != nil {
		capacity = r.parts.Sizer.SteadyOutputFrames()
	}
	r.book.locked(func() {
		r.frames, r.inputFrames, r.inputRate, r.capacity, r.complete = frames, inputFrames, inputRate, capacity, !more
	})
	return frames, more
}

func (r *rollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	defer r.book.call()()
	r.book.locked(func() { r.beginStep(step) })
	watched := *step
	watched.Emit = func(early model.Chunk) error { return step.Emit(r.handOver(early)) }
	chunk, err := r.inner.Step(ctx, &watched)
	if err != nil {
		r.book.locked(func() { r.ruined = model.IsFatal(err) })
		return chunk, err
	}
	r.book.locked(func() {
		r.failures, r.prompt = 0, step.Input.Prompt
		if r.book.calls.rolls > 0 {
			r.book.count("cache_rolls", r.book.calls.rolls)
		}
	})
	return r.handOver(chunk), nil
}

func (r *rollout) beginStep(step *model.Step) {
	b := r.book
	r.attempts++
	switch {
	case r.closed || r.complete:
		b.broke(NoStepAfterEnd, "stepped a rollout that was complete or closed")
	case r.ruined:
		b.broke(NoStepAfterEnd, "stepped a rollout again after a fatal error")
	case r.failures >= b.config.MaxStepFailures:
		b.broke(NoStepAfterEnd, "stepped again after %d failures in a row", r.failures)
	case r.attempts > r.requested:
		b.broke(NoStepAfterEnd, "made a step that it had not announced")
	case step.Frames != r.frames:
		b.broke(Windows, "asked for %d frames, and the rollout's next step has %d", step.Frames, r.frames)
	case !r.tailored && step.Input.PromptChanged != (step.Input.Prompt != r.prompt):
		b.broke(InputKept, "gave step %d the prompt %q after %q, and PromptChanged is %v",
			step.Index, step.Input.Prompt, r.prompt, step.Input.PromptChanged)
	}
	r.failures++ // until it returns, since it may panic
}

// handOver books a chunk's frames, and watches for its release.
func (r *rollout) handOver(chunk model.Chunk) model.Chunk {
	a := r.book.Auditor
	drawings, now := a.oracle.Drawings(&chunk), a.loop.Now()
	a.locked(func() {
		r.unplayed = slices.Grow(r.unplayed, len(drawings))
		for _, drawing := range drawings {
			r.unplayed = append(r.unplayed, drawn{drawing, now})
		}
	})
	if release := chunk.Release; release != nil {
		a.calls.lent.Add(1)
		var released atomic.Bool
		chunk.Release = func() {
			if released.Swap(true) {
				r.book.broke(OneClose, "released a chunk twice")
				return
			}
			a.calls.lent.Add(-1)
			release()
		}
	}
	return chunk
}

func (r *rollout) AfterFrames(ctx context.Context) error {
	defer r.book.call()()
	return r.parts.Finisher.AfterFrames(ctx)
}

func (r *rollout) Flush(ctx context.Context) (model.Chunk, error) {
	defer r.book.call()()
	chunk, err := r.parts.Flusher.Flush(ctx)
	if err == nil {
		chunk = r.handOver(chunk)
	}
	return chunk, err
}

func (r *rollout) Close() error {
	defer r.book.call()()
	r.book.locked(func() {
		if r.closed {
			r.book.broke(OneClose, "closed its rollout twice")
			return
		}
		r.closed = true
		r.book.calls.rollouts--
	})
	return r.inner.Close()
}
