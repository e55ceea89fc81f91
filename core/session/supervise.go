package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// steadyAfter is how long a model must have lived for the back-off to start over.
	steadyAfter = time.Minute
	// stuckGrace is how long a model may take to notice that its time is up.
	stuckGrace = 5 * time.Second
)

// loadedModel is what one load of the model shares among its sessions.
type loadedModel struct {
	info     *model.Info
	pictures *picturePool
	// converting counts batches that still read the model's memory.
	converting sync.WaitGroup
}

// Run loads and warms the model, and loads it again whenever it is lost. When
// ctx ends it closes every session and the model. It returns early, with the
// cause, only if the first load fails. Call it once.
func (m *Manager) Run(ctx context.Context) error {
	m.mu.Lock()
	if m.host != nil {
		m.mu.Unlock()
		return errors.New("session: Run was called twice")
	}
	m.host = host.NewHost(m.model, m.clock, m.config.limits())
	m.mu.Unlock()

	err := m.load(ctx)
	if err == nil {
		m.supervise(ctx)
	}
	detail := "the server has stopped"
	if ctx.Err() != nil {
		err = nil
	} else {
		detail = err.Error()
	}
	m.setPhase(Stopped, detail)
	m.endAll(reasonShutdown, nil)
	return errors.Join(err, m.host.Close())
}

func (m *Manager) supervise(ctx context.Context) {
	backoff := firstBackoff
	for {
		readyAt := m.clock.Now()
		cause := m.watch(ctx)
		if m.clock.Since(readyAt) > steadyAfter {
			backoff = firstBackoff
		}
		for ; cause != nil && ctx.Err() == nil; backoff = min(2*backoff, maxBackoff) {
			m.logger.Error("the model is lost, and will be started again", "error", cause.Error(), "in", backoff)
			m.setPhase(Restarting, playerText(cause))
			m.endAll(reasonModelFailed, cause)
			if m.pause(ctx, backoff) {
				cause = m.load(ctx)
			}
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// watch returns why the model was lost, or nil when ctx ends.
func (m *Manager) watch(ctx context.Context) error {
	var lost <-chan error
	if watched, ok := m.model.(model.Watched); ok {
		lost = watched.Lost()
	}
	var graceOver <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case cause := <-lost:
			if cause == nil {
				cause = errors.New("the model is gone")
			}
			return cause
		case <-m.overran:
			graceOver = m.clock.After(stuckGrace)
		case <-graceOver:
			// Other sessions' steps are queued behind the stuck call, and would freeze in silence.
			if m.host.Worker.Stuck() {
				m.logger.Error("the model ignores its time limit; no session can go on until it returns")
				m.mu.Lock()
				m.tellAll(stopped{reasonModelFailed, errors.New("the model is stuck in a call")})
				m.mu.Unlock()
			}
		}
	}
}

func (m *Manager) noteOverrun() {
	select {
	case m.overran <- struct{}{}:
	default:
	}
}

// endAll returns when no session is left and nothing reads the model's memory.
// The phase must not be Ready, or more would come.
func (m *Manager) endAll(reason string, cause error) {
	m.mu.Lock()
	m.tellAll(stopped{reason, cause})
	loaded := m.loaded
	m.mu.Unlock()
	m.runners.Wait()
	if loaded != nil {
		// On the worker, since a step that is under way may yet begin a conversion.
		_ = m.host.Worker.Go(model.Call{Name: "waiting for conversions", Run: func(context.Context) error {
			loaded.converting.Wait()
			return nil
		}}, nil)
	}
}

func (m *Manager) pause(ctx context.Context, length time.Duration) bool {
	timer := m.clock.Timer(length)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

func (m *Manager) load(parent context.Context) error {
	began := m.clock.Now()
	ctx, cancel := m.clock.WithTimeout(parent, m.config.LoadTimeout)
	defer cancel()
	err := m.loadAndWarm(ctx)
	if err != nil && ctx.Err() != nil && parent.Err() == nil {
		return fmt.Errorf("loading and warm-up took longer than load_timeout, which is %v", m.config.LoadTimeout)
	}
	if err == nil {
		m.setPhase(Ready, "")
		m.logger.Info("the model is ready", "after", m.clock.Since(began).Round(time.Millisecond))
	}
	return err
}

func (m *Manager) loadAndWarm(ctx context.Context) error {
	info, err := m.host.Describe(ctx, host.AllDevices...)
	if err != nil {
		return err
	}
	if capacity := max(info.MaxRollouts, 1); m.config.MaxSessions > capacity {
		return fmt.Errorf("max_sessions is %d, and model %q can hold %d at once", m.config.MaxSessions, info.Name, capacity)
	}
	m.mu.Lock()
	m.loaded = &loadedModel{info: info, pictures: newPicturePool(info.Width, info.Height)}
	m.mu.Unlock()
	if err := m.host.Load(ctx); err != nil {
		return fmt.Errorf("loading model %q: %w", info.Name, err)
	}
	if err := m.warm(ctx, info); err != nil {
		return fmt.Errorf("warming up model %q: %w", info.Name, err)
	}
	return nil
}

func (m *Manager) warm(ctx context.Context, info *model.Info) error {
	chunks := m.config.WarmupChunks
	if chunks < 0 {
		chunks = info.WarmupChunks
	}
	if chunks == 0 {
		return nil
	}
	inputs, err := startinput.WithStandIns(info, nil)
	if err != nil {
		m.logger.Warn("no warm-up: nothing stands in for a player's start inputs", "error", err.Error())
		return nil
	}
	// A first step may compile for minutes, so the load's limit is the only one.
	host := *m.host
	host.Limits.Start, host.Limits.Step = host.Limits.Load, host.Limits.Load
	player, err := host.Play(ctx, info, inputs, input.Options{})
	if err != nil && ctx.Err() == nil && len(inputs) > 0 {
		m.logger.Warn("no warm-up: the model does not start from made-up start inputs", "error", err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	for chunk := 0; chunk < chunks && err == nil && !player.Shape().Complete; chunk++ {
		m.setPhase(Warming, fmt.Sprintf("chunk %d of %d", chunk+1, chunks))
		_, err = player.Step(ctx, func(frames media.Frames) error {
			return frames.ToI420(frames.Len()-1, media.NewI420(frames.Size()))
		})
	}
	return errors.Join(err, player.Close(ctx))
}
