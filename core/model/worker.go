package model

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/internal/base/mailbox"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/base/osthread"
)

var (
	// ErrWorkerClosed refuses a call that came after Close.
	ErrWorkerClosed = errors.New("the model's worker is closed")
	// ErrOverrun is in the error of a call that passed its limit.
	ErrOverrun = errors.New("passed its time limit")

	markPanic   = mark.New("worker: a call panics")
	markOverrun = mark.New("worker: a call passes its limit")
)

// Call is one piece of work for the Worker.
type Call struct {
	// Name is for errors, such as "the step".
	Name string
	// Limit counts from when the call begins, and ends its context. 0 is no limit.
	Limit time.Duration
	Run   func(ctx context.Context) error
}

// PanicError is a panic, as the error of the call that raised it.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("the model panicked: %v", e.Value) }

// Worker runs calls in order on one operating-system thread, as GPU contexts
// and many libraries require. Its methods are safe for concurrent use.
type Worker struct {
	clock   clock.Clock
	jobs    *mailbox.Mailbox[job]
	running atomic.Pointer[context.Context]
	stopped chan struct{}
}

type job struct {
	Call
	done func(error)
}

// NewWorker starts a worker, which runs until Close.
func NewWorker(clk clock.Clock) *Worker {
	w := &Worker{clock: clk, jobs: mailbox.New[job](), stopped: make(chan struct{})}
	go w.serve()
	return w
}

// Go queues a call and returns at once. Unless it returns an error, done is
// called once: on the worker's thread before the next call begins, or from
// another goroutine when the call passes its limit, though it may be running
// still. done may be nil.
func (w *Worker) Go(call Call, done func(error)) error {
	if done == nil {
		done = func(error) {}
	}
	if !w.jobs.Post(job{call, done}) {
		return ErrWorkerClosed
	}
	return nil
}

// Do queues a call and waits for its result. When ctx ends, the wait is given
// up and the call goes on.
func (w *Worker) Do(ctx context.Context, call Call) error {
	result := make(chan error, 1)
	if err := w.Go(call, func(err error) { result <- err }); err != nil {
		return err
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Stuck reports whether a call is still running past its limit.
func (w *Worker) Stuck() bool {
	ctx := w.running.Load()
	return ctx != nil && (*ctx).Err() != nil
}

// Close refuses later calls and waits, until ctx ends, for the queued ones.
// It can be called twice.
func (w *Worker) Close(ctx context.Context) error {
	w.jobs.Close()
	select {
	case <-w.stopped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *Worker) serve() {
	unlock := osthread.Lock()
	// The thread is handed back, not ended: a child process that was told to
	// die with its parent would take the thread's end for that.
	defer unlock()
	defer close(w.stopped)
	for {
		next, ok := w.jobs.Wait()
		if !ok {
			return
		}
		w.run(next)
	}
}

func (w *Worker) run(j job) {
	if j.Limit == 0 {
		j.done(runProtected(context.Background(), j.Run))
		return
	}
	ctx, cancel := w.clock.WithTimeout(context.Background(), j.Limit)
	defer cancel()
	var once sync.Once
	overrun := func() {
		markOverrun.Hit()
		j.done(Fatal(fmt.Errorf("%s %w of %v", j.Name, ErrOverrun, j.Limit)))
	}
	stopWatching := context.AfterFunc(ctx, func() { once.Do(overrun) })
	w.running.Store(&ctx)
	err := runProtected(ctx, j.Run)
	w.running.Store(nil)
	if stopWatching() && ctx.Err() == nil {
		j.done(err)
		return
	}
	once.Do(overrun)
}

func runProtected(ctx context.Context, run func(context.Context) error) (err error) {
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		markPanic.Hit()
		err = &PanicError{value, debug.Stack()}
		if cause, ok := value.(error); !ok || !errors.As(cause, new(retryableError)) {
			err = Fatal(err)
		}
	}()
	return run(ctx)
}
