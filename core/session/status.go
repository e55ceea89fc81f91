package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/model"
)

// Phase is what the Manager is busy with. It admits sessions only when Ready.
type Phase string

// The phases.
const (
	Loading    Phase = "loading"
	Warming    Phase = "warming"
	Ready      Phase = "ready"
	Restarting Phase = "restarting"
	Draining   Phase = "draining"
	Stopped    Phase = "stopped"
)

// Status is a snapshot of the Manager.
type Status struct {
	Phase Phase
	// Detail is the warm-up's progress, a sentence about a restart, or the cause of a stop.
	Detail string
	// Stuck means that every worker's model is ignoring the end of a call's time limit.
	Stuck bool
	// Active of the Places are taken, and Waiting sessions are in line.
	Active, Waiting, Places int
	// WorkersReady of the Workers can take players.
	Workers, WorkersReady int
	// Rewinds counts remade steps, and Batches calls that made several.
	Rewinds, Batches int64
	// ModelBusy is the time that all workers together have spent in starts and steps.
	ModelBusy time.Duration
}

// Status returns what the manager is doing now.
func (m *Manager) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status()
}

func (m *Manager) status() Status {
	status := Status{Phase: Loading, Active: m.active(), Waiting: len(m.line), Places: m.places(), Workers: len(m.models)}
	status.Stuck = len(m.workers) > 0
	for _, w := range slices.Backward(m.workers) {
		stuck, usage := w.Worker.Stuck(), w.Usage()
		status.Stuck = status.Stuck && stuck
		status.Rewinds, status.Batches, status.ModelBusy = status.Rewinds+usage.Remakes, status.Batches+usage.Batches, status.ModelBusy+usage.Busy
		if w.phase != Ready {
			status.Phase, status.Detail = w.phase, w.detail
		} else if !stuck {
			status.WorkersReady++
		}
	}
	switch {
	case m.stopped != "":
		status.Phase, status.Detail = Stopped, m.stopped
	case m.draining:
		status.Phase = Draining
	case m.ready():
		status.Phase, status.Detail = Ready, ""
	}
	return status
}

// ready needs every worker at first, so that a failure shows before anyone plays, and then any one.
func (m *Manager) ready() bool {
	return m.serving && slices.ContainsFunc(m.workers, func(w *worker) bool { return w.phase == Ready })
}

// Info returns the model's declaration, once it has made one. Do not change it.
func (m *Manager) Info() (*model.Info, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.workers {
		if w.phase == Ready { // its routes answer
			return w.loaded.info, true
		}
	}
	return m.info, m.info != nil
}

// WaitReady waits until the model is loaded and warm. It fails if Run stops first.
func (m *Manager) WaitReady(ctx context.Context) error {
	for {
		m.mu.Lock()
		ready, stopped, changed := m.ready(), m.stopped, m.changed
		m.mu.Unlock()
		if stopped != "" {
			return fmt.Errorf("%w: %s", ErrNotReady, stopped)
		} else if ready {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// change applies a change of phase under the lock, and wakes those who wait for one.
func (m *Manager) change(apply func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	apply()
	close(m.changed)
	m.changed = make(chan struct{})
}
