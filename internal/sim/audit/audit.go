// Package audit checks the invariants of a run, and measures the server. It
// keeps books of its own, from the calls that the model gets and the messages
// that clients send, and holds the sessions' notes to them and to package spec.
package audit

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/meter"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/spec"
	"github.com/worldtick/worldtick/internal/sim/trace"
)

// The invariants, by the names that failures carry.
const (
	FramesInOrder  = "frames-in-order"
	QueueBounds    = "queue-bounds"
	OneClose       = "one-close"
	NoStepAfterEnd = "no-step-after-end"
	InputKept      = spec.InputKept
	Windows        = "windows"
	RTPTime        = "rtp-time"
	Pacing         = "pacing"
	CacheOracle    = "cache-oracle"
	Places         = spec.Places
	Progress       = "progress"
	Protocol       = spec.Protocol
	Turns          = "turns"
	Restarts       = "restarts"
	Figures        = "figures"
	Sound          = "sound"
	NoPanic        = "no-panic"
	NoLeak         = "no-leak"
)

// Auditor watches one run. It is safe for concurrent use.
type Auditor struct {
	loop   *loop.Loop
	log    *trace.Log
	config session.Config
	// lateness is how late the server's timers fire.
	lateness time.Duration

	failuresMu sync.Mutex
	failures   []outcome.Failure

	mu      sync.Mutex
	info    model.Info
	world   spec.World
	workers []*worker
	clients map[string]*scenario.Client
	books   map[int]*book
	// live are the sessions that have not closed, oldest first.
	live     []*book
	sheet    meter.Sheet
	displays []meter.Sample
	// placesChangedAt is when a session last came or went.
	placesChangedAt time.Duration
	draining        bool
	// drained is the server's word that its last session has ended.
	drained <-chan struct{}
	// stays are how long the latest players kept their places.
	stays []time.Duration
	// leftLine is when each client last left the line.
	leftLine map[string]time.Duration
	// rolls of the cache have yet to be counted, which they are when a step ends.
	rolls int
	// lent counts the chunks whose memory has not been given back.
	lent atomic.Int64
	// gauges are the readings from before the run.
	gauges map[*mark.Gauge]int64
}

// New returns an Auditor for a server's settings.
func New(l *loop.Loop, log *trace.Log, server *scenario.Server) *Auditor {
	a := &Auditor{
		loop: l, log: log, config: server.Config, lateness: server.TimerLateness,
		books: map[int]*book{}, sheet: meter.NewSheet(scenario.ServerMetrics),
		leftLine: map[string]time.Duration{}, gauges: map[*mark.Gauge]int64{},
	}
	a.config.MaxSessions = max(a.config.MaxSessions, server.Workers)
	a.world = spec.World{Config: &a.config, Info: &a.info, Lateness: a.lateness, Stay: a.config.TimeLimit}
	for _, gauge := range mark.Gauges() {
		a.gauges[gauge] = gauge.Load()
	}
	return a
}

// Expect introduces the clients, before any connects.
func (a *Auditor) Expect(clients []scenario.Client) {
	a.clients = map[string]*scenario.Client{}
	for i := range clients {
		a.clients[clients[i].Name] = &clients[i]
	}
}

// Broke records a failure. Only the first of each rule is kept, since the rest tend to follow from it.
func (a *Auditor) Broke(rule, format string, args ...any) {
	a.failuresMu.Lock()
	defer a.failuresMu.Unlock()
	if !slices.ContainsFunc(a.failures, func(f outcome.Failure) bool { return f.Rule == rule }) {
		a.failures = append(a.failures, outcome.Failure{Rule: rule, Message: fmt.Sprintf(format, args...), At: a.loop.Now()})
	}
}

// Failures returns what has broken so far, in order of time.
func (a *Auditor) Failures() []outcome.Failure {
	a.failuresMu.Lock()
	defer a.failuresMu.Unlock()
	return slices.Clone(a.failures)
}

// Info returns what the model declared.
func (a *Auditor) Info() model.Info {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.info
}

// OldestSession returns the oldest session that has a place, or 0.
func (a *Auditor) OldestSession() int {
	return a.oldest(func(b *book) bool { return b.placed })
}

// OldestAnswered returns the oldest session that has a place and whose player has had its answer, or 0.
func (a *Auditor) OldestAnswered() int {
	return a.oldest(func(b *book) bool { return b.placed && b.outbox != nil })
}

func (a *Auditor) oldest(fits func(*book) bool) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.live, fits); i >= 0 {
		return a.live[i].id
	}
	return 0
}

// SessionsOf returns the names under which a client's sessions are in the trace.
func (a *Auditor) SessionsOf(client string) (names []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, b := range a.books {
		if b.client == client {
			names = append(names, b.name)
		}
	}
	return names
}

// Read returns the server's metrics as they stand.
func (a *Auditor) Read() meter.Sheet {
	a.mu.Lock()
	defer a.mu.Unlock()
	sheet := maps.Clone(a.sheet)
	sheet.Summarize("input_to_display", a.displays)
	return sheet
}

// Cached is the pattern model's hook of that name.
func (a *Auditor) Cached(_ int, rolled, mismatch bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if rolled {
		a.rolls++
	}
	if mismatch {
		a.count("cache_mismatches", 1)
		a.Broke(CacheOracle, "after a step the cache showed other tokens than a plain list kept beside it")
	}
}

// Drain tells the server to shut down, by a call that returns what is closed when it has no session left.
func (a *Auditor) Drain(drain func() <-chan struct{}) {
	a.locked(func() {
		a.draining = true
		for _, b := range a.live {
			b.spec.Drain(a.loop.Now() - b.origin)
		}
	})
	drained := drain()
	a.locked(func() { a.drained = drained })
}

// Stop says that the server is being stopped.
func (a *Auditor) Stop() { a.locked(func() { a.world.Stopping = true }) }

func (a *Auditor) count(metric string, amount int) { a.sheet.Add(metric, amount, a.loop.Now()) }

func (a *Auditor) locked(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
}
