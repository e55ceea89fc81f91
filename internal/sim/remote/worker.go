// Package remote puts a model in another process under virtual time. A goroutine
// that waits on a socket would keep a bubble's clock from ever moving, so the
// process is served from outside the bubble. A call from inside blocks in real
// time while virtual time stands still.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
)

// outputLag is how long the traceback of an exception may take to follow it.
const outputLag = 20 * time.Millisecond

// Hung is in the error of a call that passed its limit.
const Hung = "hung: it took over"

// Options say which program to run.
type Options struct {
	Command []string
	Env     []string
	Limits
	// Context, if set, ends any call.
	Context context.Context
	// Echo, if set, gets each line that the process prints.
	Echo io.Writer
	// Waiting, if set, is called each second of a long call, outside any bubble.
	Waiting func()
}

// Limits are the real time that a call may take, and that starting and loading may.
type Limits struct{ CallLimit, LoadLimit time.Duration }

// Worker is a model's process, kept from run to run. It starts when it is first needed.
type Worker struct {
	options Options
	output  *tail
	// The channels were made outside every bubble, which is what stops the clock.
	jobs chan func()
	done chan struct{}
	turn sync.Mutex

	process model.Model
	// info is nil while no process runs.
	info   *model.Info
	loaded bool
	lost   error
}

// New returns a Worker. Call it outside any bubble.
func New(options Options) *Worker {
	w := &Worker{options: options, output: &tail{echo: options.Echo}, jobs: make(chan func()), done: make(chan struct{})}
	// torch keeps a record of its latest collectives, which looks like a leak until it is full.
	env := append([]string{"TORCH_FR_BUFFER_SIZE=0"}, options.Env...)
	w.process = process.New(process.Options{
		Command: options.Command, Env: env, LivenessTimeout: options.CallLimit, Logger: slog.New(w.output), RawFrames: true,
	})
	go w.serve()
	return w
}

func (w *Worker) serve() {
	for job := range w.jobs {
		job()
		w.done <- struct{}{}
	}
}

// outside runs a job outside the caller's bubble.
func (w *Worker) outside(job func()) {
	w.turn.Lock()
	defer w.turn.Unlock()
	w.jobs <- job
	<-w.done
}

// call makes a call into the process, and notes if that was the end of it.
func (w *Worker) call(name string, limit time.Duration, run func(context.Context) error) (err error) {
	w.outside(func() {
		if w.lost != nil {
			err = model.Fatal(w.lost)
			return
		}
		ctx, cancel := context.WithTimeout(cmp.Or(w.options.Context, context.Background()), limit)
		defer cancel()
		defer w.reportWaiting()()
		if err = run(ctx); !model.IsFatal(err) {
			return
		}
		select {
		case w.lost = <-w.process.(model.Watched).Lost():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				w.lost = fmt.Errorf("%s %s %v of real time, and the worker was killed. If it is only slow, raise --call-timeout", name, Hung, limit)
			} else {
				w.lost = fmt.Errorf("the worker was lost in %s: %w", name, w.lost)
			}
			err = model.Fatal(w.lost)
		default:
			time.Sleep(outputLag)
		}
	})
	return err
}

func (w *Worker) reportWaiting() (stop func()) {
	if w.options.Waiting == nil {
		return func() {}
	}
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(time.Second, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			w.options.Waiting()
			timer.Reset(time.Second)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

// SetLimits applies to later calls.
func (w *Worker) SetLimits(limits Limits) { w.options.Limits = limits }

// Loaded reports whether the latest process got as far as loading.
func (w *Worker) Loaded() bool { return w.loaded }

// Lost returns why the process died or was killed, or nil. Every call fails until Stop.
func (w *Worker) Lost() error {
	w.turn.Lock()
	defer w.turn.Unlock()
	return w.lost
}

// Output returns the last lines that the process has printed since the previous call.
func (w *Worker) Output() string { return w.output.take() }

// Memory returns the bytes that the process holds.
func (w *Worker) Memory() (bytes int64, err error) {
	measured, ok := w.process.(interface {
		Memory(context.Context) (int64, error)
	})
	if !ok {
		return 0, errors.ErrUnsupported
	}
	err = w.call("measuring memory", w.options.CallLimit, func(ctx context.Context) (err error) {
		bytes, err = measured.Memory(ctx)
		return err
	})
	return bytes, err
}

// Stop ends the process. The next use starts another.
func (w *Worker) Stop() {
	w.outside(func() {
		defer w.reportWaiting()()
		_ = w.process.Close() // It is gone either way.
		w.info, w.loaded, w.lost = nil, false, nil
	})
}

// Close ends the process for good.
func (w *Worker) Close() {
	w.Stop()
	close(w.jobs)
}
