package audit

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/host"
)

// rollout wraps one of the model's. The Auditor's lock guards its fields.
type rollout struct {
	*host.Hooks
	book   *book
	worker *worker

	// The next step's shape, with the fallbacks worked out apart from the runtime.
	frames, inputFrames, capacity int
	inputRate                     timeline.Rate

	// announced is the step that the session has asked for and the model has not begun.
	announced *announcement
	// step is the latest.
	step      making
	rewoundAt time.Duration
	failures  int
	// rewound is set between a rewind and its step.
	rewound, complete, ruined, closed bool
	// remade are the latest making's frames that an earlier one has made too, and most counts the step's others.
	unplayed, remade []drawn
	most             int
	// soundBefore is sound as the latest step found it.
	sound, soundBefore soundLedger
	replayer           *input.Pipeline
}

type announcement struct {
	step, remade, frames int
	at                   time.Duration
}

// making is one call of Step. remade counts the earlier ones with its index.
type making struct {
	index, remade int
	// frames counts those handed over so far.
	frames       int
	waited       time.Duration
	began, ended time.Duration
	// lead is how long before its first frame's slot it had to be asked for, for none to be late.
	lead   time.Duration
	blame  blame
	stages []model.Stage
	// hasNaN and hasBadField are set if the script says so of a chunk.
	hasNaN, hasBadField bool
}

func (r *rollout) Next() (int, bool) {
	frames, more := r.Hooks.Next()
	info := &r.worker.declared
	inputFrames, inputRate, capacity := frames, info.Rate, info.Frames
	if own, ok := r.Rollout.(model.InputCounter); ok && more {
		inputFrames = own.NextInputFrames()
	}
	if own, ok := r.Rollout.(model.InputRater); ok {
		inputRate = own.InputRate()
	}
	if own, ok := r.Rollout.(model.OutputCounter); ok {
		capacity = own.SteadyOutputFrames()
	}
	r.book.locked(func() {
		r.frames, r.inputFrames, r.inputRate, r.capacity, r.complete = frames, inputFrames, inputRate, capacity, !more
	})
	return frames, more
}

func (r *rollout) Tailor(declared input.Spec) input.Spec {
	wanted := r.Hooks.Tailor(declared)
	r.book.locked(func() {
		r.book.spec.Tailor(wanted)
		r.beginReplay(wanted)
	})
	return wanted
}

func (r *rollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	result := r.worker.StepBatch(ctx, []model.Rollout{r}, []*model.Step{step})[0]
	return result.Chunk, result.Err
}

func (r *rollout) beginStep(step *model.Step) {
	b, asked, now := r.book, r.announced, r.book.loop.Now()
	switch {
	case r.closed || r.complete && !r.rewound:
		b.broke(NoStepAfterEnd, "stepped a rollout that was complete or closed")
	case r.ruined:
		b.broke(NoStepAfterEnd, "stepped a rollout again after a fatal error")
	case r.failures >= b.config.MaxStepFailures:
		b.broke(NoStepAfterEnd, "stepped again after %d failures in a row", r.failures)
	case asked == nil || asked.step != step.Index || asked.frames != step.Frames || r.rewound != (asked.remade > 0):
		b.broke(NoStepAfterEnd, "made a step that it had not announced, or left out a rewind")
	}
	if r.step = (making{index: step.Index, began: now}); r.rewound {
		r.step.began = r.rewoundAt
	}
	if asked != nil {
		r.step.remade, r.step.waited = asked.remade, r.step.began-asked.at
	}
	if r.remade = r.remade[:0]; !r.rewound {
		r.most = 0
	}
	r.replay(step)
	r.announced, r.rewound, r.soundBefore = nil, false, r.sound
	r.failures++ // until it returns, since it may panic
	b.failures++
}

func (r *rollout) endStep(err error) {
	r.step.ended = r.book.loop.Now()
	if r.fails(err) {
		if r.replayer != nil {
			r.replayer.StepFailed()
		}
		return
	}
	r.book.failures--
	if a := r.book.Auditor; a.rolls > 0 {
		a.count("cache_rolls", a.rolls)
		a.rolls = 0
	}
}

// fails notes a call's error, and reports whether there was one.
func (r *rollout) fails(err error) bool {
	if r.ruined = r.ruined || model.IsFatal(err); errors.Is(err, model.ErrLost) {
		r.worker.lostAt = r.book.loop.Now() + 1
	}
	return err != nil
}

// handOver books a chunk's frames, and watches for its release.
func (r *rollout) handOver(chunk model.Chunk) model.Chunk {
	a := r.book.Auditor
	var drawings []Drawing
	breach, now := r.breachIn(&chunk), a.loop.Now()
	if breach == "" {
		drawings = r.worker.oracle.Drawings(&chunk)
	}
	a.locked(func() {
		if breach != "" {
			r.ruined, r.step.blame = true, blame{words: breach, unsure: true}
			r.book.failures++
		}
		r.noteFlaws(&chunk)
		if step := &r.step; len(drawings) > 0 && !r.complete {
			step.lead = max(step.lead, now-step.began+step.waited-a.info.Rate.Duration(int64(step.frames)))
		}
		r.unplayed = slices.Grow(r.unplayed, len(drawings))
		sounds := r.sound.share(&r.worker.declared, chunk.Audio, len(drawings))
		for i, drawing := range drawings {
			r.add(drawn{drawing, sounds[i], now, r.step.index, r.step.remade, r.step.frames})
			r.step.frames++
		}
	})
	if release := chunk.Release; release != nil {
		a.lent.Add(1)
		var released atomic.Bool
		chunk.Release = func() {
			if released.Swap(true) {
				r.book.broke(OneClose, "released a chunk twice")
				return
			}
			a.lent.Add(-1)
			release()
		}
	}
	return chunk
}

// guard makes a call that has no result but its error.
func (r *rollout) guard(call func() error) error {
	defer r.worker.call()()
	r.book.locked(func() { r.book.failures++ })
	err := call()
	r.book.locked(func() {
		if !r.fails(err) {
			r.book.failures--
		}
	})
	return err
}

func (r *rollout) AfterFrames(ctx context.Context) error {
	err := r.guard(func() error { return r.Hooks.AfterFrames(ctx) })
	if err == nil {
		r.book.locked(func() { r.failures = 0 })
	}
	return err
}

func (r *rollout) Rewind(ctx context.Context) error {
	r.book.locked(func() {
		if r.rewound || r.failures > 0 {
			r.book.broke(NoStepAfterEnd, "rewound twice, or rewound a step that had failed")
		}
		r.rewound, r.rewoundAt, r.sound = true, r.book.loop.Now(), r.soundBefore
		r.book.count("rewinds", 1)
		r.worker.beginTurn(r.book)
	})
	return r.guard(func() error { return r.Hooks.Rewind(ctx) })
}

func (r *rollout) Flush(ctx context.Context) (chunk model.Chunk, err error) {
	err = r.guard(func() error {
		chunk, err = r.Hooks.Flush(ctx)
		return err
	})
	if err == nil {
		chunk = r.handOver(chunk)
	}
	return chunk, err
}

func (r *rollout) Close() error {
	defer r.worker.call()()
	r.book.locked(func() {
		if r.closed {
			r.book.broke(OneClose, "closed its rollout twice")
			return
		}
		r.closed = true
		r.worker.rollouts--
	})
	return r.Rollout.Close()
}
