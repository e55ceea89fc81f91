package host

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/model"
)

// runSteps takes the turn of one step or of a batch: the call that makes the
// frames, and then each rollout's work after them.
func runSteps(requests []*request, done func()) {
	first := requests[0].lane
	clk, limit := first.host.Clock, first.limits.Step
	var began atomic.Pointer[time.Time]
	var answered atomic.Int32
	answer := func(i int, stepped Stepped, shared bool) {
		// Whoever comes second, the call or the end of its limit, has nothing to say.
		if !answered.CompareAndSwap(int32(i), int32(i+1)) {
			stepped.Last.Discard()
			return
		}
		r := requests[i]
		if at := began.Load(); at != nil {
			stepped.Waited = at.Sub(r.queued)
		}
		stepped.Together = len(requests)
		r.lane.failed("the step", stepped.Err)
		if shared && len(requests) > 1 && !errors.Is(stepped.Err, model.ErrOverrun) {
			stepped.Err = batchError{stepped.Err}
		}
		r.lane.listener.Stepped(stepped)
	}
	first.host.queue("the step", limit, func(ctx context.Context) error {
		now := clk.Now()
		began.Store(&now)
		results := stepTogether(ctx, requests)
		took := clk.Since(now)
		for i, stepped := range results {
			if requests[i].lane.stepErr, stepped.Took = stepped.Err, took; ctx.Err() == nil {
				answer(i, stepped, sharesError(results, i))
			} else {
				stepped.Last.Discard()
			}
		}
		return nil
	}, func(err error) {
		if err == nil {
			return
		}
		stepped := Stepped{Took: limit, Err: err}
		if errors.Is(err, model.ErrOverrun) {
			stepped.Err = fmt.Errorf("%w; a model that compiles as it goes needs more warmup_chunks or a longer step_timeout", err)
		} else if at := began.Load(); at != nil {
			stepped.Took = clk.Since(*at)
			for _, r := range requests {
				r.lane.stepErr = err
			}
		}
		for i := range requests {
			answer(i, stepped, true)
		}
	})
	for i, r := range requests {
		queueAnswer(r.lane, "the work after the step", limit, r.lane.finishStep, func(answer Readied, err error) {
			answer.Err = err
			if r.lane.listener.Readied(answer); i == len(requests)-1 {
				done()
			}
		})
	}
}

// batchError keeps the text of a whole batch's failure from its players, since it may quote any one's input.
type batchError struct{ cause error }

func (batchError) Error() string {
	return "the model failed on a batch of steps; the server's log has the cause"
}
func (e batchError) Unwrap() error { return e.cause }

func sharesError(results []Stepped, own int) bool {
	err := results[own].Err
	for i, other := range results {
		if i != own && err != nil && other.Err != nil && other.Err.Error() == err.Error() {
			return true
		}
	}
	return false
}

// stepTogether makes one call for the lanes that are still open.
func stepTogether(ctx context.Context, requests []*request) []Stepped {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make([]Stepped, len(requests))
	var rollouts []model.Rollout
	var steps []*model.Step
	var finish []func(model.Result)
	for i, r := range requests {
		l, answer := r.lane, &answers[i]
		if l.interrupt.Store(&cancel); l.ended.Load() {
			answer.Err = errEnded
		} else if r.remake {
			answer.Err = l.rollout.rewind(ctx)
		}
		if answer.Err == nil {
			check := l.rollout.prepare(r.step, l.listener.Made)
			rollouts, steps = append(rollouts, l.rollout.Rollout), append(steps, r.step)
			finish = append(finish, func(result model.Result) { answer.Report, answer.Last, answer.Err = check(result) })
		}
	}
	if len(steps) > 0 {
		for i, result := range StepBatch(ctx, requests[0].lane.host.Model, rollouts, steps) {
			finish[i](result)
		}
	}
	return answers
}

func (l *Lane) finishStep(ctx context.Context, answer *Readied) error {
	if model.IsFatal(l.stepErr) {
		return errEnded
	}
	var afterErr error
	if l.stepErr == nil {
		began := l.host.Clock.Now()
		afterErr = l.rollout.AfterFrames(ctx)
		answer.After = l.host.Clock.Since(began)
	}
	if model.IsFatal(afterErr) {
		return afterErr
	}
	shape, err := l.rollout.shape()
	if err == nil && shape.Complete {
		answer.Flushed, err = l.rollout.flush(ctx, l.listener.Made)
	}
	if err == nil {
		answer.Shape = &shape
	}
	return errors.Join(afterErr, err)
}
