// Package inspect holds both transports to what docs/reference and docs/guides/networking.md
// promise: the reply to each offer and hello, the announced routes, the form of each packet,
// and what the operator is told. It reads only what crosses the network or reaches the log.
package inspect

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
)

// The rules, by the names that failures carry.
const (
	Answer    = "transport-answer"
	Routes    = "transport-routes"
	Wire      = "transport-wire"
	Diagnosis = "transport-diagnosis"
)

// Inspector watches one server. It is safe for concurrent use.
type Inspector struct {
	loop    *loop.Loop
	audit   *audit.Auditor
	on      bool
	network *network.Network
	machine machine
	// messageBytes is the longest message that a session takes.
	messageBytes int

	mu sync.Mutex
	// answers are by session, and peers counts each client's WebRTC connections.
	answers map[int][]answered
	peers   map[int]int
	// udpClients have the names of those that do not use ICE-TCP.
	udpClients map[int]string
	// named are the addresses in offers that the server may send to.
	named map[netip.AddrPort]bool
	// neverConnect counts the answered offers that are sure to fail, and failures the log's lines about any.
	neverConnect, failures int
	seats                  []*Seat
}

type answered struct {
	Offer
	hint string
}

// New returns an Inspector, which finds no fault unless the scenario asks for floors.
func New(l *loop.Loop, auditor *audit.Auditor, s *scenario.Scenario, n *network.Network) *Inspector {
	return &Inspector{
		loop: l, audit: auditor, on: s.Checks.Floors, network: n, machine: newMachine(&s.Server.Network), messageBytes: s.Server.MaxMessageBytes,
		answers: map[int][]answered{}, peers: map[int]int{}, udpClients: map[int]string{}, named: map[netip.AddrPort]bool{},
	}
}

func (i *Inspector) require(ok bool, rule, format string, args ...any) bool {
	if !ok && i.on {
		i.audit.Broke(rule, format, args...)
	}
	return ok
}

// Logger returns the server's logger, with its warnings read on the way.
func (i *Inspector) Logger(inner *slog.Logger) *slog.Logger {
	return slog.New(logReader{inner.Handler(), i})
}

type logReader struct {
	slog.Handler
	inspector *Inspector
}

func (r logReader) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelWarn }

func (r logReader) Handle(_ context.Context, record slog.Record) error {
	if record.Message == "a client did not connect" {
		values := map[string]slog.Value{"session": slog.IntValue(0)}
		for attribute := range record.Attrs {
			values[attribute.Key] = attribute.Value
		}
		r.inspector.failed(int(values["session"].Int64()), values["cause"].String())
	}
	return nil
}

// failed compares the cause in the log with how far the packets came.
func (i *Inspector) failed(session int, cause string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.failures++
	if len(i.answers[session]) != 1 {
		return // It is not known which offer is meant.
	}
	offer := i.answers[session][0]
	sent := func(class string) bool { return !offer.Raw && i.network.Answered(offer.Client, class) > 0 }
	want := "No packet came from the client. " + offer.hint
	switch {
	case !offer.Raw && (i.peers[offer.Client] != 1 || strings.Contains(offer.SDP, "a=setup:active")):
		return
	case sent("data"):
		want = "opened no data channel"
	case sent("handshake"):
		want = "DTLS handshake did not finish"
	case sent("stun-response"):
		want = "chose no route"
	}
	i.require(strings.Contains(cause, want), Diagnosis, "the log says of session %d %q, and its packets say %q", session, cause, want)
}

// Finish takes a server that has stopped, and a function that reads its metrics.
func (i *Inspector) Finish(metrics func() string) {
	if !i.on {
		return
	}
	_, counted, _ := strings.Cut(metrics(), "\nworldtick_connections_failed_total ")
	counted, _, _ = strings.Cut(counted, "\n")
	i.mu.Lock()
	defer i.mu.Unlock()
	const first = 10
	i.require(i.failures >= min(i.neverConnect, first) && i.failures <= first+1+int(i.loop.Now()/time.Minute), Diagnosis,
		"at least %d clients did not connect, and the log has %d warnings; it should have the first ten, and then one a minute", i.neverConnect, i.failures)
	i.require(number(counted) >= max(i.neverConnect, i.failures) && (number(counted) == i.failures || i.failures >= first), Diagnosis,
		"the metrics count %q failed connections, the log has %d, and there were at least %d", counted, i.failures, i.neverConnect)
	i.requireClosed(i.network, "the server")
	for client, name := range i.udpClients {
		i.require(!i.machine.forItself() || i.network.Answered(client, "stun-response") == 0, Routes, "a server for its own machine answered %s by UDP", name)
	}
	for _, address := range i.network.Strangers() {
		isServer := slices.ContainsFunc(i.machine.ICEServers, func(url string) bool { return strings.Contains(url, address.Addr().String()) })
		i.require(i.machine.usesServers() && (isServer || i.named[address]), Routes, "the server sent a packet to %v, which never asked", address)
	}
}

func (i *Inspector) requireClosed(n *network.Network, who string) {
	i.require(len(n.ServerSockets()) == 0 && n.OpenListeners() == 0, audit.NoLeak,
		"%s left the UDP sockets %v and %d TCP ports open", who, n.ServerSockets(), n.OpenListeners())
}
