package session

import (
	"context"
	"fmt"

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
	// Detail is the warm-up's progress, or the cause of a restart or stop.
	Detail string
	// Stuck means that the model is ignoring the end of a call's time limit.
	Stuck bool
	// Active of the Places are taken, and Waiting sessions are in line.
	Active, Waiting, Places int
}

// Status returns what the manager is doing now.
func (m *Manager) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status()
}

func (m *Manager) status() Status {
	status := Status{Phase: m.phase, Detail: m.detail, Active: len(m.placed), Waiting: len(m.line), Places: m.config.MaxSessions}
	status.Stuck = m.host != nil && m.host.Worker.Stuck()
	if m.draining && m.phase != Stopped {
		status.Phase = Draining
	}
	return status
}

// Info returns the model's declaration, once it has made one. Do not change it.
func (m *Manager) Info() (*model.Info, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.loaded == nil {
		return nil, false
	}
	return m.loaded.info, true
}

// WaitReady waits until the model is loaded and warm. It fails if Run stops first.
func (m *Manager) WaitReady(ctx context.Context) error {
	for {
		m.mu.Lock()
		phase, detail, changed := m.phase, m.detail, m.changed
		m.mu.Unlock()
		switch phase {
		case Ready:
			return nil
		case Stopped:
			return fmt.Errorf("%w: %s", ErrNotReady, detail)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *Manager) setPhase(phase Phase, detail string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.phase, m.detail = phase, detail
	close(m.changed)
	m.changed = make(chan struct{})
}
