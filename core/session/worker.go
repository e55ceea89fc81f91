package session

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol"
)

// loadedModel is what one load of a model shares among its sessions.
type loadedModel struct {
	info     *model.Info
	pictures *picturePool
	// converting counts batches that still read the model's memory.
	converting            sync.WaitGroup
	warnedNaN, warnedSlow atomic.Bool
}

// worker is one replica of the model, and the sessions on it. It is the
// replica's host.Watcher. The manager's lock guards its fields.
type worker struct {
	*host.Replica
	manager *Manager
	index   int

	phase  Phase
	detail string
	stuck  bool
	loaded *loadedModel
	placed []*runner
}

// Run loads and warms the models, and loads each again whenever it is lost. When
// ctx ends it closes every session and model. It returns early, with the cause,
// only if a first load fails. Call it once.
func (m *Manager) Run(ctx context.Context) error {
	if err := m.makeWorkers(); err != nil {
		return err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	m.eachWorker(func(w *worker) {
		if err := w.Run(running); err != nil && len(m.workers) > 1 {
			stop(fmt.Errorf("worker %d: %w", w.index, err))
		} else if err != nil {
			stop(err)
		}
	})
	errs, detail := make([]error, len(m.workers)+1), "the server has stopped"
	if ctx.Err() == nil {
		errs[0] = context.Cause(running)
		detail = errs[0].Error()
	}
	m.change(func() {
		m.stopped = detail
		tell(m.everyone(), stopped{reason: protocol.ReasonShutdown})
	})
	m.runners.Wait()
	m.eachWorker(func(w *worker) {
		w.awaitConversions()
		errs[w.index+1] = w.Close()
	})
	return errors.Join(errs...)
}

func (m *Manager) makeWorkers() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.workers != nil {
		return errors.New("session: Run was called twice")
	}
	for i, served := range m.models {
		w := &worker{Replica: host.NewReplica(host.NewHost(served, m.clock, m.config.limits())), manager: m, index: i, phase: Loading}
		w.WarmupChunks, w.Logger, w.Watcher = m.config.WarmupChunks, m.logger, w
		if len(m.models) > 1 {
			w.Logger = m.logger.With("worker", i)
		}
		m.workers = append(m.workers, w)
	}
	return nil
}

func (m *Manager) eachWorker(do func(*worker)) {
	var all sync.WaitGroup
	for _, w := range m.workers {
		all.Go(func() { do(w) })
	}
	all.Wait()
}

// Reload starts every model again at once, as after a change to its source.
// Players are closed with "shutdown", and those in line keep their order.
func (m *Manager) Reload() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.workers {
		w.Reload()
	}
}

func (w *worker) Described(info *model.Info) (err error) {
	m := w.manager
	if capacity := max(info.MaxRollouts, 1); m.placesPerWorker() > capacity {
		if len(m.models) > 1 {
			return fmt.Errorf("max_sessions is %d, and %d workers of model %q can hold %d each", m.config.MaxSessions, len(m.models), info.Name, capacity)
		}
		return fmt.Errorf("max_sessions is %d, and model %q can hold %d at once", m.config.MaxSessions, info.Name, capacity)
	}
	if m.config.policyFor(info) == input.Rewind {
		if err := host.CheckRewind(info); err != nil {
			return err
		}
	}
	m.change(func() {
		if m.info != nil && !sameToPlayers(m.info, info) {
			if !m.serving {
				err = fmt.Errorf("the workers declare different models: this one's %q is not the same as another's %q", info.Name, m.info.Name)
				return
			}
			// They gave their inputs to another model.
			tell(m.line, stopped{reason: protocol.ReasonShutdown})
			m.evict(m.line...)
		}
		m.info, w.loaded = info, &loadedModel{info: info, pictures: newPicturePool(info.Width, info.Height)}
		m.reloadOutdated()
	})
	return err
}

// sameToPlayers compares the parts of two declarations that a session depends on.
func sameToPlayers(a, b *model.Info) bool {
	visible := func(info model.Info) model.Info {
		info.Assets, info.Routes, info.Input.Converters, info.Unchecked = nil, nil, nil, nil
		info.Description, info.MaxRollouts, info.MaxBatch, info.WarmupChunks = "", 0, 0, 0
		return info
	}
	return reflect.DeepEqual(visible(*a), visible(*b))
}

// reloadOutdated restarts workers that still run what the model's source used to declare.
func (m *Manager) reloadOutdated() {
	for _, w := range m.workers {
		if w.phase == Ready && !sameToPlayers(w.loaded.info, m.info) {
			w.phase = Restarting
			w.Reload()
		}
	}
}

func (w *worker) Warming(progress string) {
	w.manager.change(func() { w.phase, w.detail = Warming, progress })
}

func (w *worker) Ready() {
	m := w.manager
	m.change(func() {
		w.phase, w.detail, w.stuck = Ready, "", false
		m.serving = m.serving || !slices.ContainsFunc(m.workers, func(other *worker) bool { return other.phase != Ready })
		m.reloadOutdated()
		m.moveLine(len(m.line))
	})
}

func (w *worker) Stuck() {
	w.manager.change(func() {
		w.stuck = true
		tell(w.placed, stopped{protocol.ReasonModelFailed, errors.New("the model is stuck in a call")})
	})
}

// Down keeps the cause from players, since it may quote what the model printed.
func (w *worker) Down(cause error) {
	end, detail := stopped{protocol.ReasonModelFailed, model.ErrLost}, model.ErrLost.Error()
	if errors.Is(cause, host.ErrReload) {
		end, detail = stopped{reason: protocol.ReasonShutdown}, cause.Error()
	}
	var leaving []*runner
	w.manager.change(func() {
		w.phase, w.detail, leaving = Restarting, detail, slices.Clone(w.placed)
		tell(leaving, end)
	})
	for _, r := range leaving {
		<-r.done
	}
	w.awaitConversions()
}

// awaitConversions holds back the model's next call until nothing reads its memory.
// It waits on the worker, since a step that is under way may yet begin a conversion.
func (w *worker) awaitConversions() {
	if loaded := w.loaded; loaded != nil {
		_ = w.Worker.Go(model.Call{Name: "waiting for conversions", Run: func(context.Context) error {
			loaded.converting.Wait()
			return nil
		}}, nil)
	}
}
