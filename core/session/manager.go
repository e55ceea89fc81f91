package session

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mailbox"
	"github.com/worldtick/worldtick/internal/base/mark"
)

// The reasons for which Admit refuses.
var (
	ErrFull          = errors.New("the server is busy: every place is taken")
	ErrNotReady      = errors.New("the server is not ready")
	ErrUnknownResume = errors.New("there is no session to resume with this token")
	ErrBadInputs     = errors.New("bad start inputs")
	ErrVisitorLimit  = errors.New("you have as many sessions open as one visitor may")
)

var markRefused = mark.New("manager: an offer is refused because all is full")

// Options configure a Manager. Only Config and Model or Models are required.
type Options struct {
	Config Config
	Model  model.Model
	// Models stands in for Model: replicas, each with a worker and restarts of its own.
	Models []model.Model
	// Clock defaults to the real one.
	Clock clock.Clock
	// Random makes tokens and seeds, and defaults to crypto/rand.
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
	// Place is a Conn.PlaceToken. If its session lives, this connection takes it
	// over, and any Inputs begin a new world there. If that session left the line
	// in the last 30 s, the new one gets its spot. An unknown token is ignored,
	// unless Resume is set too: such a request never begins a new session.
	Place string
	// Seed, which is below 2^32, is for the session's rollouts in place of Config.Seed.
	Seed *uint64
	// Visitor names who asks, such as an address, or is empty if unknown. When all
	// is full, a visitor's offers that have not connected give way to another's.
	Visitor string
	// MaxPerVisitor, if not 0, stands in for Config.MaxPerVisitor.
	MaxPerVisitor int
	// TimeLimit, if not 0, applies where it is shorter than Config.TimeLimit.
	TimeLimit time.Duration
	// LoadFiles, if set, fills in the data of the files in Inputs. It is called
	// once the session has a place, so that those in line hold no memory.
	LoadFiles func() error
}

// Manager admits sessions, keeps the line for places, and runs the model that
// they share. Its methods are safe for concurrent use.
type Manager struct {
	config    Config
	clock     clock.Clock
	random    io.Reader
	logger    *slog.Logger
	observers []Observer
	models    []model.Model
	runners   sync.WaitGroup

	mu sync.Mutex
	// workers is set by Run, before any session exists.
	workers []*worker
	// info is the latest declaration.
	info *model.Info
	// serving is set once every worker has been ready.
	serving, draining bool
	// stopped says why Run has ended.
	stopped  string
	admitted int
	line     []*runner
	kept     []keptSpot
	stays    []time.Duration
	strikes  strikes
	// changed is closed and replaced when the phase changes.
	changed chan struct{}
	drained chan struct{}
}

// NewManager returns a manager that admits nobody until Run has loaded the model.
func NewManager(options Options) (*Manager, error) {
	models := slices.Clone(options.Models)
	if len(models) == 0 {
		models = []model.Model{options.Model}
	} else if options.Model != nil {
		return nil, errors.New("session: both Options.Model and Options.Models are set")
	}
	if slices.Contains(models, nil) {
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
		models:    models,
		changed:   make(chan struct{}),
		drained:   make(chan struct{}),
	}, nil
}

// Admit gives a connection a place, a spot in the line, or the session that it takes over.
func (m *Manager) Admit(request Request) (*Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.status()
	var notReady error
	if status.Phase != Ready {
		notReady = fmt.Errorf("%w: it is %s", ErrNotReady, status.Phase)
	} else if status.Stuck {
		notReady = fmt.Errorf("%w: the model is stuck in a call", ErrNotReady)
	}
	// The line outlives a restart, so those in it may come back during one.
	if notReady != nil && (request.Place == "" || !m.serving || m.draining || m.stopped != "") {
		return nil, notReady
	}
	if conn, err := m.takeOver(request); conn != nil || err != nil {
		return conn, err
	}
	inputs, err := m.resolve(request)
	if err != nil {
		return nil, err
	}
	if limit := cmp.Or(request.MaxPerVisitor, m.config.MaxPerVisitor); limit > 0 && request.Visitor != "" && m.sessionsOf(request.Visitor) >= limit {
		return nil, ErrVisitorLimit
	}
	order, cameBack := m.takeKeptSpot(request.Place)
	if !cameBack && notReady != nil {
		return nil, notReady
	}
	if !cameBack && m.freeWorker() == nil && len(m.line) >= m.config.MaxWaiting && !m.makeRoom(request.Visitor) {
		markRefused.Hit()
		return nil, ErrFull
	}
	r, err := m.newRunner(request, inputs)
	if err != nil {
		return nil, err
	}
	r.order = cmp.Or(order, r.id)
	m.join(r)
	conn := r.conn
	m.runners.Go(r.run)
	return conn, nil
}

func (m *Manager) resolve(request Request) (map[string]model.Value, error) {
	inputs, err := m.info.ResolveInputs(request.Inputs)
	if request.Seed != nil && *request.Seed > math.MaxUint32 {
		err = fmt.Errorf("the seed is %d; it must be below 2^32", *request.Seed)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadInputs, err)
	}
	return inputs, nil
}

// takeOver attaches a connection to the session that its token names, if there is one.
func (m *Manager) takeOver(request Request) (_ *Conn, err error) {
	if request.Place == "" && request.Resume == "" {
		return nil, nil
	}
	for _, r := range m.everyone() {
		var attach attached
		switch {
		case r.evicted:
			continue
		case r.seat.answers != nil && sameToken(request.Resume, r.token):
		case !sameToken(request.Place, r.placeToken):
			continue
		case len(request.Inputs) > 0:
			attach = attached{seed: request.Seed, loadFiles: request.LoadFiles}
			if attach.inputs, err = m.resolve(request); err != nil {
				return nil, err
			}
		}
		if inLine := r.seat.answers == nil; r.newest == nil && (inLine || m.config.ResumeGrace == 0 || !r.connected.Load()) {
			// The loss of its connection will end it before it sees this one.
			if m.evict(r); inLine {
				m.keepSpot(r)
			}
		} else if conn := newConn(r, request.Transport); conn.post(attach) {
			r.newest = conn
			return conn, nil
		}
	}
	if request.Resume != "" {
		return nil, ErrUnknownResume
	}
	return nil, nil
}

func (m *Manager) newRunner(request Request, inputs map[string]model.Value) (*runner, error) {
	machine, err := newMachine(&m.config, m.info, inputs)
	if err != nil {
		return nil, err
	}
	var secrets struct {
		Resume, Place [16]byte
		Seeds         [2]uint64
	}
	if err := binary.Read(m.random, binary.LittleEndian, &secrets); err != nil {
		return nil, fmt.Errorf("making a session's tokens: %w", err)
	}
	machine.seeds.Seed(secrets.Seeds[0], secrets.Seeds[1])
	machine.givenSeed = cmp.Or(request.Seed, machine.givenSeed)
	if limit := request.TimeLimit; limit > 0 && (machine.timeLimit == 0 || limit < machine.timeLimit) {
		machine.timeLimit = limit
	}
	m.admitted++
	r := &runner{
		manager: m, id: m.admitted, label: request.Label, origin: m.clock.Now(), loadFiles: request.LoadFiles,
		logger: m.logger.With("session", m.admitted), inbox: mailbox.New[letter](), done: make(chan struct{}), machine: machine,
		seat: seat{visitor: request.Visitor, placeToken: hex.EncodeToString(secrets.Place[:])},
	}
	if m.config.ResumeGrace > 0 {
		r.token = hex.EncodeToString(secrets.Resume[:])
	}
	r.conn = newConn(r, request.Transport)
	r.newest = r.conn
	r.perf = perfLog{logger: r.logger, every: m.config.PerfLogEvery}
	return r, nil
}

// Drain admits nobody from now on, sends away those who wait, and tells the
// players. The channel is closed when the last session has ended.
func (m *Manager) Drain() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.draining {
		m.draining = true
		tell(m.everyone(), draining{})
		m.checkDrained()
	}
	return m.drained
}

func (m *Manager) checkDrained() {
	select {
	case <-m.drained:
	default:
		if m.draining && m.active()+len(m.line) == 0 {
			close(m.drained)
		}
	}
}
