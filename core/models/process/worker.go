package process

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process/internal/launch"
	"github.com/worldtick/worldtick/core/models/process/internal/shm"
)

const (
	// exitGrace is how long to wait for an exit status, or for the last of the output.
	exitGrace = 2 * time.Second
	// stackGrace is how long a worker gets to print where it is stuck.
	stackGrace = 300 * time.Millisecond
	// pingsPerTimeout missed in a row end a worker. Counting them instead of
	// reading the clock forgives a pause of the server itself.
	pingsPerTimeout = 4
)

var errClosed = errors.New("the model's process was closed")

// loss is why a worker ended. It may quote the worker's output, so players get model.ErrLost's text.
type loss struct{ error }

func (l loss) Unwrap() []error { return []error{l.error, model.ErrLost} }

// worker is one life of the model's process, with all its ranks.
type worker struct {
	options *Options
	process *launch.Process
	output  *output
	buffers shm.Pool

	// connected is closed once leader, rank 0, is set.
	connected chan struct{}
	leader    *peer
	// busy is set during a call into the model, which has a limit of its own.
	busy    atomic.Bool
	closing atomic.Bool
	stuck   atomic.Bool

	mutex   sync.Mutex
	peers   []*peer
	pending map[uint64]*inbox
	lastID  uint64
	// fills has a channel for each buffer's latest lease, which "filled" closes.
	fills map[int]chan struct{}

	endOnce sync.Once
	// ending is closed when the worker is given up, and ended when it is gone and cause is set.
	ending, ended chan struct{}
	cause         error
	lost          chan error
}

func watch(process *launch.Process, options *Options) *worker {
	w := &worker{
		options: options, process: process, output: logOutput(process.Output, options),
		pending: map[uint64]*inbox{}, fills: map[int]chan struct{}{},
		connected: make(chan struct{}), ending: make(chan struct{}), ended: make(chan struct{}),
		lost: make(chan error, 1),
	}
	options.Logger.Info("started the model's process", "pid", process.PID())
	go w.accept()
	go w.supervise()
	return w
}

func (w *worker) alive() bool { return !isClosed(w.ending) }

func (w *worker) supervise() {
	ticker := w.options.Clock.Ticker(max(w.options.LivenessTimeout/pingsPerTimeout, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-w.ending:
			return
		case <-w.process.Exited:
			w.end(w.exitError)
		case <-ticker.C:
			for _, p := range w.allPeers() {
				if w.busy.Load() {
					p.missed.Store(0)
				} else if p.ping() > pingsPerTimeout {
					w.hung(fmt.Errorf("%v has not answered for %v (the liveness limit), and was killed", p, w.options.LivenessTimeout))
				}
			}
		}
	}
}

// end kills the worker, and returns once cause is set. The first caller's
// explain gives it, when all that the worker printed is in the log.
func (w *worker) end(explain func() error) {
	w.endOnce.Do(func() {
		close(w.ending)
		if w.stuck.Load() {
			w.printStacks()
		}
		w.process.Kill()
		for _, p := range w.allPeers() {
			_ = p.conn.Close()
		}
		// A process that is stuck in a driver may not die at once.
		w.await(w.process.Exited, w.options.LivenessTimeout)
		w.await(w.output.drained, exitGrace)
		w.output.close()
		w.buffers.Close()
		w.cause = loss{explain()}
		if !w.closing.Load() {
			w.lost <- w.cause
		}
		close(w.ended)
	})
}

func (w *worker) fail(cause error) {
	w.end(func() error { return cause })
}

func (w *worker) brokeProtocol(err error) {
	w.fail(fmt.Errorf("the model's process broke the protocol, and was killed: %w", err))
}

// hung is fail for a worker that no longer answers. The log gets each rank's stack.
func (w *worker) hung(cause error) {
	w.stuck.Store(true)
	w.fail(cause)
}

func (w *worker) printStacks() {
	for _, p := range w.allPeers() {
		if p.pid > 1 {
			_ = syscall.Kill(p.pid, syscall.SIGUSR1)
		}
	}
	w.await(w.process.Exited, stackGrace)
}

// hungUp handles a connection's end. A lone process is then about to exit, and
// its status says more; with ranks it is torchrun's, and says less.
func (w *worker) hungUp(p *peer) {
	switch {
	case w.closing.Load() && p.Rank != 0:
	case (p.Ranks <= 1 || w.closing.Load()) && w.await(w.process.Exited, exitGrace):
		w.end(w.exitError)
	default:
		w.fail(fmt.Errorf("%v was lost; its output is in the log", p))
	}
}

func (w *worker) exitError() error {
	state := w.process.State()
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		hint := ""
		if status.Signal() == syscall.SIGKILL {
			hint = ", perhaps for want of memory"
		}
		return fmt.Errorf("the model's process died (%v)%s", state, hint)
	}
	text := fmt.Sprintf("the model's process exited with status %d", state.ExitCode())
	select {
	case <-w.connected:
	default:
		text += " before it called worldtick.serve"
	}
	if line := w.output.lastWords(); line != "" {
		text += fmt.Sprintf("; it printed: %.300s", line)
	}
	return errors.New(text)
}

func (w *worker) await(event <-chan struct{}, limit time.Duration) bool {
	timer := w.options.Clock.Timer(limit)
	defer timer.Stop()
	select {
	case <-event:
		return true
	case <-timer.C:
		return false
	}
}

// closeContext bounds the calls that the model interface gives no context.
func (w *worker) closeContext() (context.Context, context.CancelFunc) {
	return w.options.Clock.WithTimeout(context.Background(), w.options.LivenessTimeout)
}

func (w *worker) close() (err error) {
	if w.alive() {
		w.closing.Store(true)
		ctx, cancel := w.closeContext()
		defer cancel()
		err = w.call(ctx, call{kind: "close"})
		w.await(w.ending, exitGrace)
	}
	w.fail(errClosed)
	return err
}
