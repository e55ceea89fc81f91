// Package quality works out from each client's link what it must receive, and
// fails a run in which the media path delivers less. It stands between the
// clients and the server and around the video encoder, and reads the figures
// that the server reports.
package quality

import (
	"slices"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/sim/stack"
)

// The floors, by the names that failures carry.
const (
	Connection = "floor-connection"
	Messages   = "floor-messages"
	Frames     = "floor-frames"
	Bitrate    = "floor-bitrate"
	Repairs    = "floor-repairs"
	Keyframes  = "floor-keyframes"
	Estimate   = "floor-estimate"
	Pacing     = "floor-pacing"
	Picture    = "floor-picture"
	Sound      = "floor-sound"
	Film       = "floor-film"
)

// Monitor watches one run in full fidelity. It is safe for concurrent use.
type Monitor struct {
	loop                       *loop.Loop
	server                     linkReader
	served                     httpServer
	audit                      *audit.Auditor
	on                         bool
	encodeTime, silenceTimeout time.Duration
	// hummed is how many channels have the pattern's hum.
	hummed int

	mu sync.Mutex
	// viewers are the connections that have been answered and have not ended.
	viewers []*viewer
	// hungUpAt is when each client's latest connection ended.
	hungUpAt map[int]time.Duration
	feeds    map[int]*feed
	// dials counts each client's connections, and holdups are those of its WebSockets.
	dials            map[int]int
	holdups          map[int]holdups
	spectatorsDialed int
	scraped          bool
	totals           totals
	film             *film
}

// feed is one session, as its viewers know it.
type feed struct {
	// player is the connection that the session has open, and offered the latest that was answered.
	player, offered *viewer
	// early stand in for WebSockets, which a session has open before their clients have the answer.
	early    []*viewer
	closedAt time.Duration
	// wantedAt is the latest time at which the server may have had a reason to make a keyframe.
	wantedAt time.Duration
	// joinedAt is when a player last connected, whose first frame is a keyframe at once.
	joinedAt time.Duration
	// joins and spectators count connections, and playerAsked is set once a player has asked for a keyframe.
	joins, spectators int
	departures        []departure
	playerAsked       bool
}

// New returns a Monitor, which does nothing unless the scenario is in full fidelity and asks for floors.
func New(l *loop.Loop, auditor *audit.Auditor, s *scenario.Scenario) *Monitor {
	m := &Monitor{
		loop: l, audit: auditor, on: s.Checks.Floors && s.Fidelity == scenario.Full, encodeTime: s.Server.EncodeTime, silenceTimeout: s.Server.SilenceTimeout,
		feeds: map[int]*feed{}, hungUpAt: map[int]time.Duration{}, dials: map[int]int{}, holdups: map[int]holdups{}, film: newFilm(s.Seed),
	}
	if s.Model.Hum && s.Model.Audio != nil {
		m.hummed = s.Model.Audio.Channels
	}
	return m
}

func (m *Monitor) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *Monitor) feed(session int) *feed {
	if m.feeds[session] == nil {
		m.feeds[session] = new(feed)
	}
	return m.feeds[session]
}

// Watch returns the server with every connection to it watched.
func (m *Monitor) Watch(server stack.Stack) stack.Stack {
	if !m.on {
		return server
	}
	m.server, _ = server.(linkReader)
	m.served, _ = server.(httpServer)
	if tap, ok := server.(encoderTap); ok {
		tap.WrapEncoders(m.watchEncoder)
	}
	return watchedStack{server, m}
}

type watchedStack struct {
	stack.Stack
	monitor *Monitor
}

func (s watchedStack) Dial(call stack.Call) (stack.Line, error) {
	v := newViewer(s.monitor, &call)
	v.locked(func() { v.dial(call.Watch) })
	call.Page = watchedPage{call.Page, v}
	line, err := s.Stack.Dial(call)
	return watchedLine{line, v}, err
}

// Close makes the checks that need the whole run.
func (s watchedStack) Close() {
	m := s.monitor
	if m.served != nil {
		m.locked(m.checkTotals)
	}
	if err := m.film.check(); err != nil {
		m.audit.Broke(Film, "what %s saw was written as an MP4 file, and %v", m.film.viewer.name, err)
	}
	s.Stack.Close()
}

// Observe is a session.Observer.
func (m *Monitor) Observe(note *session.Note) {
	if !m.on {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	f, now := m.feed(note.Session), m.loop.Now()
	switch note.Kind {
	case session.Connected:
		if f.offered == nil {
			f.offered = &viewer{Monitor: m, feed: f, client: -1}
			f.early = append(f.early, f.offered)
		}
		f.player, f.offered, f.joinedAt = f.offered, nil, now
		f.player.connectedAt = now
		f.joins++
	case session.Detached:
		f.player = nil
	case session.Closed:
		f.player, f.closedAt = nil, now
	case session.Sent:
		if f.player != nil {
			f.player.down = append(f.player.down, message{now, string(note.Message)})
		}
	case session.Received, session.Ignored:
		if f.player != nil && len(f.player.up) > 0 {
			f.player.up = f.player.up[1:]
		}
	case session.Played:
		if note.Delivered {
			m.totals.delivered++
		}
		if f.player != nil {
			f.player.expect(note.RTP)
			if note.Delivered {
				f.player.expectSound(note.RTP)
			}
		}
		for _, v := range m.viewers {
			if v.feed == f && v.watching && v.openedAt > 0 && note.Delivered {
				v.expect(note.RTP)
			}
		}
	}
}

// Packet takes each packet's fate.
func (m *Monitor) Packet(packet network.Packet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch class := packet.Class.String(); {
	case class == "tcp" && packet.Dropped != "":
		m.holdups[packet.Client] = m.holdups[packet.Client].with(&packet)
	case class == "rtx":
		m.totals.repairs++
	}
	for _, v := range slices.Backward(m.viewers) {
		if v.client == packet.Client {
			v.countPacket(&packet)
			return
		}
	}
}

// Sweep looks for what should have arrived by now. Call it each second.
func (m *Monitor) Sweep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, v := range m.viewers {
		v.sweep()
	}
	m.viewers = slices.DeleteFunc(m.viewers, func(v *viewer) bool { return v.endedAt > 0 && m.loop.Now() > v.endedAt+hangUpTime+time.Second })
}
