package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// Listener is told what a lane's calls come to: on the worker's thread, or from
// another goroutine when a call passes its limit. A start is answered by one
// Started. A step is answered by any number of Made, one Stepped, perhaps a
// flush's Made, and one Readied.
type Listener interface {
	Started(Started)
	Made(Batch) error
	Stepped(Stepped)
	Readied(Readied)
	// Invite asks for the step or the remake of the lane's Outlook now. If it
	// returns true, the lane is held until its Release. It must not block or call the lane.
	Invite(remake bool) bool
}

// Started answers a start.
type Started struct {
	Spec  input.Spec
	Shape model.Shape
	Err   error
}

// Stepped answers a step.
type Stepped struct {
	Report
	// Last has the frames that the step returned, or is zero.
	Last Batch
	// Took is the time inside the model, and Waited the time in line for it.
	Took, Waited time.Duration
	// Together counts the steps that were made in the same call, this one included.
	Together int
	Err      error
}

// Readied ends the work after a step.
type Readied struct {
	// Shape is nil if the call failed before it could ask.
	Shape   *model.Shape
	After   time.Duration
	Flushed int
	Err     error
}

// Lane is one caller's way to the model. It holds one rollout, and takes one
// request at a time: the next comes after the last answer to the previous.
type Lane struct {
	host     *Host
	info     *model.Info
	limits   Limits
	listener Listener
	logger   *slog.Logger
	// ended stops calls that are queued and have not begun.
	ended atomic.Bool
	// interrupt ends the latest call's context.
	interrupt atomic.Pointer[context.CancelFunc]

	// These belong to the worker's thread.
	rollout *rollout
	stepErr error

	standing
}

// request is a lane's start or step, waiting for its turn.
type request struct {
	lane             *Lane
	start            *model.Start
	step             *model.Step
	remake           bool
	queued, deadline time.Time
}

var errEnded = model.Fatal(errors.New("the session has ended"))

// NewLane opens a lane, which lasts until its Close. Failures go to the logger.
func (h *Host) NewLane(info *model.Info, listener Listener, logger *slog.Logger) *Lane {
	l := &Lane{host: h, info: info, limits: h.Limits, listener: listener, logger: logger}
	h.scheduler.add(l)
	return l
}

// Start asks for a rollout, in place of the one that the lane holds.
func (l *Lane) Start(start model.Start) { l.host.scheduler.submit(&request{lane: l, start: &start}) }

// Step asks for a chunk, whose first frame is needed by the deadline.
func (l *Lane) Step(step *model.Step, deadline time.Time) {
	l.host.scheduler.submit(&request{lane: l, step: step, deadline: deadline})
}

// Remake undoes the latest step, and makes it again.
func (l *Lane) Remake(step *model.Step) {
	l.host.scheduler.submit(&request{lane: l, step: step, remake: true})
}

// Close closes the rollout, behind any call that is under way, and tells done.
func (l *Lane) Close(done func(error)) {
	const name = "closing the rollout"
	l.ended.Store(true)
	l.host.queue(name, l.limits.Step, func(context.Context) error { return l.closeRollout() }, func(err error) {
		l.logFailure(name, err)
		done(err)
	})
	l.host.scheduler.remove(l)
}

// queue calls done once, even if the worker is closed.
func (h *Host) queue(name string, limit time.Duration, run func(context.Context) error, done func(error)) {
	if err := h.Worker.Go(model.Call{Name: name, Limit: limit, Run: run}, done); err != nil {
		done(model.Fatal(err))
	}
}

// queueAnswer queues run, which fills in an answer. Past its limit it may be
// running still, so then done gets an empty answer.
func queueAnswer[Answer any](l *Lane, name string, limit time.Duration, run func(context.Context, *Answer) error, done func(Answer, error)) {
	var answer, none Answer
	l.host.queue(name, limit, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if l.interrupt.Store(&cancel); l.ended.Load() {
			return errEnded
		}
		return run(ctx, &answer)
	}, func(err error) {
		if l.failed(name, err); errors.Is(err, model.ErrOverrun) {
			done(none, err)
			return
		}
		done(answer, err)
	})
}

// runStart takes a start's turn.
func (l *Lane) runStart(start model.Start, done func()) {
	queueAnswer(l, "the start of the rollout", l.limits.Start, func(ctx context.Context, answer *Started) (err error) {
		l.logFailure("closing the rollout", l.closeRollout())
		if l.rollout, err = startRollout(ctx, l.host.Model, l.info, start, l.limits); err != nil {
			return err
		}
		answer.Spec = l.rollout.Tailor(l.info.Input)
		answer.Shape, err = l.rollout.shape()
		return err
	}, func(answer Started, err error) {
		answer.Err = err
		l.listener.Started(answer)
		done()
	})
}

// runSteps takes the turn of one step or of a batch: the call that makes the
// frames, and then each rollout's work after them.
func runSteps(requests []*request, done func()) {
	first := requests[0].lane
	clk, limit := first.host.Clock, first.limits.Step
	var began atomic.Pointer[time.Time]
	var answered atomic.Int32
	answer := func(i int, stepped Stepped) {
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
		r.lane.listener.Stepped(stepped)
	}
	first.host.queue("the step", limit, func(ctx context.Context) error {
		now := clk.Now()
		began.Store(&now)
		results := stepTogether(ctx, requests)
		took := clk.Since(now)
		for i, stepped := range results {
			if requests[i].lane.stepErr, stepped.Took = stepped.Err, took; ctx.Err() == nil {
				answer(i, stepped)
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
			answer(i, stepped)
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

func (l *Lane) closeRollout() error {
	rollout := l.rollout
	if l.rollout = nil; rollout == nil {
		return nil
	}
	return rollout.Close()
}

func (l *Lane) failed(call string, err error) {
	if l.logFailure(call, err); errors.Is(err, model.ErrOverrun) {
		l.ended.Store(true)
		signal(l.host.overran, struct{}{})
	}
}

func (l *Lane) logFailure(call string, err error) {
	if err == nil || errors.Is(err, errEnded) {
		return
	}
	attributes := []any{"call", call, "error", err.Error()}
	if panicked := new(model.PanicError); errors.As(err, &panicked) {
		attributes = append(attributes, "stack", string(panicked.Stack))
	}
	l.logger.Error("the model failed", attributes...)
}

// signal sends unless the channel is full already.
func signal[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
