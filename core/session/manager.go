package session

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mailbox"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/host"
)

// The reasons for which Admit refuses.
var (
	ErrFull          = errors.New("the server is busy: every place is taken")
	ErrNotReady      = errors.New("the server is not ready")
	ErrUnknownResume = errors.New("there is no session to resume with this token")
	ErrBadInputs     = errors.New("bad start inputs")
)

var markRefused = mark.New("manager: an offer is refused because all is full")

// Options configure a Manager. Only Config and Model are required.
type Options struct {
	Config Config
	Model  model.Model
	// Clock defaults to the real one.
	Clock clock.Clock
	// Random makes resume tokens, and defaults to crypto/rand.
	Random io.Reader
	// Logger defaults to none.
	Logger    *slog.Logger
	Observers []Observer
}

// Request asks for a session.
type Request struct {
	// Transport is closed by the session, unless Admit returns an error.
	Transport Transport
	// Label names the client in logs and notes.
	Label string
	// Resume is a token from an earlier Conn, or empty for a new session.
	Resume string
	Inputs map[string]model.Value
}

// Manager admits sessions, keeps the line for places, and runs the model that
// they share. Its methods are safe for concurrent use.
type Manager struct {
	config    Config
	clock     clock.Clock
	random    io.Reader
	logger    *slog.Logger
	observers []Observer
	model     model.Model
	// host is set by Run, before any session exists.
	host    *host.Host
	overran chan struct{}
	runners sync.WaitGroup

	mu       sync.Mutex
	phase    Phase
	detail   string
	draining bool
	loaded   *loadedModel
	admitted int
	placed   []*runner
	line     []*runner
	// changed is closed and replaced when the phase changes.
	changed chan struct{}
	drained chan struct{}
}

// NewManager returns a manager that admits nobody until Run has loaded the model.
func NewManager(options Options) (*Manager, error) {
	if options.Model == nil {
		return nil, errors.New("session: Options.Model is not set")
	}
	if err := options.Config.Validate(); err != nil {
		return nil, err
	}
	return &Manager{
		config:    options.Config,
		clock:     cmp.Or(options.Clock, clock.New()),
		random:    cmp.Or(options.Random, rand.Reader),
		logger:    cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		observers: slices.Clone(options.Observers),
		model:     options.Model,
		overran:   make(chan struct{}, 1),
		phase:     Loading,
		changed:   make(chan struct{}),
		drained:   make(chan struct{}),
	}, nil
}

// Admit gives a connection a place, a spot in the line, or the session that it resumes.
func (m *Manager) Admit(request Request) (*Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if status := m.status(); status.Phase != Ready {
		return nil, fmt.Errorf("%w: it is %s", ErrNotReady, status.Phase)
	} else if status.Stuck {
		return nil, fmt.Errorf("%w: the model is stuck in a call", ErrNotReady)
	}
	if request.Resume != "" {
		return m.resume(request)
	}
	inputs, err := m.loaded.info.ResolveInputs(request.Inputs)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadInputs, err)
	}
	hasPlace := len(m.placed) < m.config.MaxSessions
	if !hasPlace && len(m.line) >= m.config.MaxWaiting {
		markRefused.Hit()
		return nil, ErrFull
	}
	r, err := m.newRunner(request, inputs)
	if err != nil {
		return nil, err
	}
	if hasPlace {
		m.placed = append(m.placed, r)
		r.post(placed{})
	} else {
		m.line = append(m.line, r)
		r.post(lined{len(m.line)})
	}
	conn := r.conn
	m.runners.Go(r.run)
	return conn, nil
}

func (m *Manager) resume(request Request) (*Conn, error) {
	for _, r := range m.placed {
		if subtle.ConstantTimeCompare([]byte(r.token), []byte(request.Resume)) == 1 {
			if conn := newConn(r, request.Transport); conn.post(attached{}) {
				return conn, nil
			}
		}
	}
	return nil, ErrUnknownResume
}

func (m *Manager) newRunner(request Request, inputs map[string]model.Value) (*runner, error) {
	machine, err := newMachine(&m.config, m.loaded.info, inputs)
	if err != nil {
		return nil, err
	}
	var secret []byte
	if m.config.ResumeGrace > 0 {
		secret = make([]byte, 16)
		if _, err := io.ReadFull(m.random, secret); err != nil {
			return nil, fmt.Errorf("making a resume token: %w", err)
		}
	}
	m.admitted++
	r := &runner{
		manager: m, id: m.admitted, label: request.Label, token: hex.EncodeToString(secret), origin: m.clock.Now(),
		logger: m.logger.With("session", m.admitted), inbox: mailbox.New[letter](), done: make(chan struct{}), machine: machine,
	}
	r.conn = newConn(r, request.Transport)
	r.calls = calls{manager: m, loaded: m.loaded, logger: r.logger, post: r.post}
	r.perf = perfLog{logger: r.logger, every: m.config.PerfLogEvery}
	return r, nil
}

// leave frees a session's place or its spot, and moves the line up.
func (m *Manager) leave(r *runner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	moveFrom := len(m.line)
	if spot := slices.Index(m.line, r); spot >= 0 {
		m.line, moveFrom = slices.Delete(m.line, spot, spot+1), spot
	}
	m.placed = slices.DeleteFunc(m.placed, func(other *runner) bool { return other == r })
	if m.phase == Ready && !m.draining {
		if len(m.line) > 0 && len(m.placed) < m.config.MaxSessions {
			next := m.line[0]
			m.line, moveFrom = slices.Delete(m.line, 0, 1), 0
			m.placed = append(m.placed, next)
			next.post(placed{})
		}
		for spot := moveFrom; spot < len(m.line); spot++ {
			m.line[spot].post(lined{spot + 1})
		}
	}
	m.checkDrained()
}

// Drain admits nobody from now on, sends away those who wait, and tells the
// players. The channel is closed when the last session has ended.
func (m *Manager) Drain() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.draining {
		m.draining = true
		m.tellAll(draining{})
		m.checkDrained()
	}
	return m.drained
}

func (m *Manager) checkDrained() {
	if m.draining && len(m.placed)+len(m.line) == 0 {
		close(m.drained) // once: with nobody left, nobody can leave again
	}
}

func (m *Manager) tellAll(e event) {
	for _, r := range slices.Concat(m.line, m.placed) {
		r.post(e)
	}
}
