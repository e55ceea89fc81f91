package host

import (
	"context"
	"errors"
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
	// Invite asks for something now. If it returns true, the lane is held until
	// its Release. It must not block or call the lane.
	Invite(Invitation) bool
}

// Invitation is what the scheduler asks of a lane's caller, who may decline.
type Invitation int

// The invitations: to bring its Outlook up to date, or to ask for the step or the remake in it.
const (
	ToCatchUp Invitation = iota
	ToStep
	ToRemake
)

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
	// served is the lane's virtual time as its turn began.
	served time.Duration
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

// WithdrawStart takes back a start that is still waiting for its turn, and answers it with an error.
func (l *Lane) WithdrawStart() {
	var waiting bool
	l.host.scheduler.change(func() {
		if waiting = l.request != nil && l.request.start != nil; waiting {
			l.request = nil
		}
	})
	if waiting {
		l.listener.Started(Started{Err: errEnded})
	}
}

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
