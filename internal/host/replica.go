package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mark"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// steadyAfter is how long a model must have lived for the back-off to start over.
	steadyAfter = time.Minute
	// stuckGrace is how long a model may take to notice that its time is up.
	stuckGrace = 5 * time.Second
)

var (
	// ErrReload is the cause of a restart that Reload asked for.
	ErrReload = errors.New("the model is being loaded again")

	markLost = mark.New("host: the model is lost")
)

// Watcher follows a Replica through its life, from the goroutine of its Run.
type Watcher interface {
	// Described may refuse a declaration, before the model loads.
	Described(*model.Info) error
	Warming(progress string)
	// Ready follows a load, or the return of a call that was Stuck.
	Ready()
	// Stuck says that the model ignores the end of a call's time limit.
	Stuck()
	// Down says that the model is gone. It returns when no lane is left.
	Down(cause error)
}

// Replica is a Host that loads and warms its model, and does so again whenever it is lost.
type Replica struct {
	*Host
	// WarmupChunks overrides the model's own number, unless it is negative.
	WarmupChunks int
	Logger       *slog.Logger
	Watcher      Watcher

	lost   chan error
	reload chan struct{}
}

// NewReplica returns a replica, whose fields are to be set before Run.
func NewReplica(h *Host) *Replica {
	return &Replica{Host: h, lost: make(chan error, 1), reload: make(chan struct{}, 1)}
}

// Reload starts the model again at once, cutting any back-off short.
func (r *Replica) Reload() { signal(r.reload, struct{}{}) }

// Lose takes a call's error for the loss of the model, if it is one. A call may
// fail before the model's own report comes.
func (r *Replica) Lose(err error) bool {
	if _, watched := r.Model.(model.Watched); !watched || !errors.Is(err, model.ErrLost) {
		return false
	}
	signal(r.lost, err)
	return true
}

// Run keeps the model loaded until ctx ends. It returns early, with the cause,
// only if the first load fails. The caller closes the Host.
func (r *Replica) Run(ctx context.Context) error {
	if err := r.load(ctx); err != nil {
		return err
	}
	for backoff := firstBackoff; ctx.Err() == nil; {
		readyAt := r.Clock.Now()
		cause := r.watch(ctx)
		if r.Clock.Since(readyAt) > steadyAfter {
			backoff = firstBackoff
		}
		for cause != nil && ctx.Err() == nil {
			pause := backoff
			if backoff = min(2*backoff, maxBackoff); errors.Is(cause, ErrReload) {
				pause, backoff = 0, firstBackoff
			} else {
				markLost.Hit()
				r.Logger.Error("the model is lost, and will be started again", "error", cause.Error(), "in", pause)
			}
			if r.Watcher.Down(cause); r.pause(ctx, pause) {
				cause = r.load(ctx)
			}
		}
	}
	return nil
}

// watch returns why the model was lost, or nil when ctx ends.
func (r *Replica) watch(ctx context.Context) error {
	var reported <-chan error
	if watched, ok := r.Model.(model.Watched); ok {
		reported = watched.Lost()
	}
	var graceOver <-chan time.Time
	returned := make(chan struct{}, 1)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-r.reload:
			return ErrReload
		case cause := <-r.lost:
			return cause
		case cause := <-reported:
			if cause == nil {
				cause = errors.New("the model is gone")
			}
			return cause
		case <-r.overran:
			graceOver = r.Clock.After(stuckGrace)
		case <-graceOver:
			// Other sessions' steps are queued behind the stuck call, and would freeze in silence.
			if r.Worker.Stuck() {
				r.Logger.Error("the model ignores its time limit; no session can go on until it returns")
				r.Watcher.Stuck()
				r.queue("waiting for the stuck call", 0, func(context.Context) error { return nil }, func(error) { signal(returned, struct{}{}) })
			}
		case <-returned:
			r.Watcher.Ready()
		}
	}
}

func (r *Replica) pause(ctx context.Context, length time.Duration) bool {
	timer := r.Clock.Timer(length)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-r.reload:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (r *Replica) load(parent context.Context) error {
	began := r.Clock.Now()
	ctx, cancel := r.Clock.WithTimeout(parent, r.Limits.Load)
	defer cancel()
	err := r.loadAndWarm(ctx)
	if err != nil && ctx.Err() != nil && parent.Err() == nil {
		return fmt.Errorf("loading and warm-up took longer than load_timeout, which is %v", r.Limits.Load)
	}
	if err != nil {
		return err
	}
	select {
	case <-r.lost: // from the previous load
	default:
	}
	r.Watcher.Ready()
	r.Logger.Info("the model is ready", "after", r.Clock.Since(began).Round(time.Millisecond))
	return nil
}

func (r *Replica) loadAndWarm(ctx context.Context) error {
	info, err := r.Describe(ctx, AllDevices...)
	if err != nil {
		return err
	}
	if err := r.Watcher.Described(info); err != nil {
		return err
	}
	if err := r.Load(ctx); err != nil {
		return fmt.Errorf("loading model %q: %w", info.Name, err)
	}
	if err := r.warm(ctx, info); err != nil {
		return fmt.Errorf("warming up model %q: %w", info.Name, err)
	}
	return nil
}
