package scripted

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
)

// ErrCrashed is the cause of the loss that Crash reports.
var ErrCrashed = fmt.Errorf("the worker crashed: %w", model.ErrLost)

// Model is another model, with the times and faults of a script.
type Model struct {
	// EveryRollout applies the script to rollouts with no session too: those of a warm-up or a render.
	EveryRollout bool

	inner  model.Model
	calls  Calls
	faults map[occasion]Fault
	clock  clock.Clock
	random *rand.Rand
	info   model.Info

	mu sync.Mutex
	// life is the latest load's.
	life *life
	// downUntil is when a crashed model can load again.
	downUntil time.Time
}

// life lasts from a load to the loss or the closing of the model.
type life struct {
	lost  chan error
	ended chan struct{}
	once  sync.Once
}

func newLife() *life { return &life{lost: make(chan error, 1), ended: make(chan struct{})} }

// end reports a loss, unless cause is nil.
func (l *life) end(cause error) {
	l.once.Do(func() {
		if cause != nil {
			l.lost <- cause
		}
		close(l.ended)
	})
}

// Wrap returns a model whose calls go to inner at once, and then wait out the
// rest of their time. The source draws the step jitter.
func Wrap(inner model.Model, calls Calls, clk clock.Clock, source rand.Source) *Model {
	return &Model{inner: inner, calls: calls, faults: mergeFaults(calls.Faults), clock: clk, random: rand.New(source), life: newLife()}
}

// Describe implements model.Model.
func (m *Model) Describe(ctx context.Context) (model.Info, error) {
	info, err := m.inner.Describe(ctx)
	info.MaxBatch = host.MaxBatch(m.inner, &info)
	m.info = info
	return info, err
}

// Load implements model.Model. After a crash it waits until the model is up again.
func (m *Model) Load(ctx context.Context) error {
	for left := m.revive(); left > 0; left = m.revive() {
		if err := m.wait(ctx, newLife(), m.clock.Now().Add(left)); err != nil {
			return err
		}
	}
	if err := m.inner.Load(ctx); err != nil {
		return err
	}
	if watched, ok := m.inner.(model.Watched); ok {
		go passOnLoss(watched.Lost(), m.present())
	}
	return nil
}

// revive begins a new life, or else returns how much longer the model is down.
func (m *Model) revive() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	left := m.downUntil.Sub(m.clock.Now())
	if left <= 0 {
		m.life.end(nil)
		m.life = newLife()
	}
	return left
}

func passOnLoss(lost <-chan error, to *life) {
	select {
	case cause := <-lost:
		if cause == nil {
			cause = errors.New("the model is gone")
		}
		to.end(cause)
	case <-to.ended:
	}
}

func (m *Model) present() *life {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.life
}

// Lost implements model.Watched.
func (m *Model) Lost() <-chan error { return m.present().lost }

// Crash loses the model as if its process had died: calls fail, and the next
// Load returns no sooner than down from now. Any goroutine may call it.
func (m *Model) Crash(down time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if until := m.clock.Now().Add(down); until.After(m.downUntil) {
		m.downUntil = until
	}
	m.life.end(ErrCrashed)
}

// Start implements model.Model.
func (m *Model) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	if start.Session == 0 && !m.EveryRollout {
		return m.inner.Start(ctx, start)
	}
	life, fault := m.present(), m.faults[occasion{start.Generation, Start}]
	deadline := m.clock.Now().Add(m.calls.StartTime + fault.Stall)
	if err := life.check(); err != nil {
		return nil, err
	}
	if fault.fails() {
		if err := m.wait(ctx, life, deadline); err != nil {
			return nil, err
		}
		return nil, fault.strike()
	}
	inner, err := m.inner.Start(ctx, start)
	if err != nil || inner == nil {
		return inner, err
	}
	if err := m.wait(ctx, life, deadline); err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return &rollout{Hooks: host.WithDefaults(&m.info, inner), model: m, life: life}, nil
}

// Close implements model.Model.
func (m *Model) Close() error {
	m.present().end(nil)
	return m.inner.Close()
}

func (l *life) check() error {
	select {
	case <-l.ended:
		return model.Fatal(ErrCrashed)
	default:
		return nil
	}
}

// wait returns at a deadline, or sooner with the reason why the call cannot go on.
func (m *Model) wait(ctx context.Context, life *life, deadline time.Time) error {
	if left := m.clock.Until(deadline); left > 0 {
		timer := m.clock.Timer(left)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		case <-life.ended:
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return life.check()
}
