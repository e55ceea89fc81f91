package stack

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/inspect"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
)

// core runs the sessions over links in memory, with no HTTP, WebRTC or codec.
type core struct {
	*session.Manager
	audit *audit.Auditor
	door  *audit.Door
	loop  *loop.Loop

	mu sync.Mutex
	// travelling are the pictures on a link, which a blackout may keep there for good.
	travelling map[session.Picture]bool
	// unclosed counts the connections that sessions have taken and not hung up on.
	unclosed atomic.Int64
}

// NewCore returns the server in core fidelity.
func NewCore(options Options) (Stack, error) {
	door := options.Audit.Door()
	options.Observers = append(options.Observers, door.Observe)
	manager, err := session.NewManager(options.Options)
	return &core{Manager: manager, audit: options.Audit, door: door, loop: options.Loop, travelling: map[session.Picture]bool{}}, err
}

func (s *core) Close() {
	if left := s.unclosed.Load(); left > 0 {
		s.audit.Broke(audit.OneClose, "%d connections were never closed", left)
	}
	for picture := range s.travelling {
		picture.Release()
	}
}

func (*core) Knock(Caller, *scenario.Action, func(Answer))    {}
func (*core) Roam(int)                                        {}
func (*core) Doctor(*scenario.Network, func(inspect.Finding)) {}

func (s *core) setTravelling(picture session.Picture, travels bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if travels {
		s.travelling[picture] = true
	} else {
		delete(s.travelling, picture)
	}
}

// Post has no SDP parser, so it takes what looks like an offer of video for one.
func (s *core) Post(caller Caller, body []byte, answered func(Answer)) {
	up, down := caller.streams()
	up.Send(func() {
		var offer struct{ Type, SDP string }
		answer := Answer{Refusal: reply.Malformed}
		if json.Unmarshal(body, &offer) == nil && offer.Type == "offer" && strings.Contains(offer.SDP, "m=video") {
			_, answer = s.admit(session.Request{Transport: &coreTransport{line: &coreLine{core: s, down: down, over: true}}, Label: caller.Name, Visitor: caller.visitor()})
		}
		down.Send(func() { answered(answer) })
	})
}

func (s *core) admit(request session.Request) (*session.Conn, Answer) {
	conn, err := s.door.Admit(s.Manager, request)
	switch {
	case err == nil:
		s.unclosed.Add(1)
		return conn, Answer{Session: conn.Session(), ResumeToken: conn.ResumeToken(), PlaceToken: conn.PlaceToken()}
	case errors.Is(err, session.ErrFull):
		s.audit.Refused(request.Label, s.Status())
		return nil, Answer{Refusal: reply.Full}
	case errors.Is(err, session.ErrUnknownResume):
		return nil, Answer{Refusal: reply.UnknownResume}
	case errors.Is(err, session.ErrVisitorLimit):
		return nil, Answer{Refusal: reply.VisitorLimit}
	case errors.Is(err, session.ErrBadInputs):
		return nil, Answer{Refusal: reply.BadInputs}
	}
	return nil, Answer{Refusal: reply.NotReady}
}

func (s *core) Dial(call Call) (Line, error) {
	inputs, err := startinput.FromJSON(call.Inputs)
	if err != nil {
		return nil, err
	}
	line := &coreLine{core: s, page: call.Page, hears: call.Sound}
	line.up, line.down = call.streams()
	line.transport.line = line
	line.up.Send(func() {
		conn, answer := s.admit(session.Request{
			Transport: &line.transport, Label: call.Name, Visitor: call.visitor(), Resume: call.Resume, Place: call.Place, Seed: call.Seed, Inputs: inputs,
		})
		line.toPage(func() { line.answered(conn, answer) })
	})
	return line, nil
}

// coreLine is a client's end. Its fields belong to the loop.
type coreLine struct {
	*core
	page      Page
	up, down  *link.Stream
	transport coreTransport
	mono      []float32
	// conn is set once the channel is open.
	conn        *session.Conn
	hears, over bool
}

func (l *coreLine) answered(conn *session.Conn, answer Answer) {
	if l.page.Answered(answer); l.over {
		return
	}
	l.conn = conn
	l.up.Send(func() {
		l.transport.open.Store(true)
		conn.Opened()
	})
	l.page.Opened()
}

// toPage may be called from any goroutine.
func (l *coreLine) toPage(arrive func()) {
	l.down.Send(func() {
		if !l.over {
			arrive()
		}
	})
}

// hear plays a frame's first channel as it arrives.
func (l *coreLine) hear(frame session.Frame) {
	samples := frame.Audio()
	if len(samples) == 0 || !l.hears {
		return
	}
	info, loaded := l.Info()
	if !loaded {
		return
	}
	l.mono = l.mono[:0]
	for i := 0; i < len(samples); i += info.Audio.Channels {
		l.mono = append(l.mono, samples[i])
	}
	l.page.Hear(frame.RTP, l.loop.Now(), l.mono, info.Audio.Rate)
}

func (l *coreLine) Send(text []byte) { l.up.Send(func() { l.conn.Message(text) }) }

func (l *coreLine) RequestKeyframe() {}

func (l *coreLine) Close() {
	if l.over = true; l.conn != nil {
		l.up.Send(func() {
			l.transport.open.Store(false)
			l.conn.Lost()
		})
	}
}

func (l *coreLine) Vanish() { l.over = true }

// coreTransport is the session's end. It holds the session to the contract of a Transport.
type coreTransport struct {
	line         *coreLine
	open, closed atomic.Bool
}

func (t *coreTransport) checkOpen(call string) {
	if t.closed.Load() {
		t.line.audit.Broke(audit.OneClose, "a session called %s on a connection that it had closed", call)
	}
}

func (t *coreTransport) Send(message []byte) {
	t.checkOpen("Send")
	t.line.toPage(func() { t.line.page.Message(message) })
}

func (t *coreTransport) Play(frame session.Frame) bool {
	t.checkOpen("Play")
	picture, err := frame.I420()
	if err != nil || !t.open.Load() {
		frame.Release()
		return false
	}
	t.line.setTravelling(frame.Picture, true)
	t.line.down.Send(func() {
		defer frame.Release()
		t.line.setTravelling(frame.Picture, false)
		if !t.line.over {
			t.line.hear(frame)
			t.line.audit.Hear(t.line.conn.Session(), frame.RTP, frame.Audio())
			t.line.page.Show(frame.RTP, picture, false)
		}
	})
	return true
}

func (t *coreTransport) Close() {
	t.checkOpen("Close")
	t.closed.Store(true)
	t.line.unclosed.Add(-1)
	t.line.toPage(func() { t.line.page.Ended() })
}
