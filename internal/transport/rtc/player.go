package rtc

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/core/session"
)

const (
	// maxUnsent bounds the bytes of messages that a player has yet to take.
	maxUnsent = 4 << 20
	// settleTime lets pion finish with the packet that caused a message, so that
	// the message and that packet's acknowledgement always leave in one order.
	settleTime = 1009 * time.Nanosecond
)

// Session is the server's side of one player's connection. *session.Conn is one.
type Session interface {
	// Opened comes before any Message, and Lost after the last.
	Opened()
	Message(data []byte)
	Lost()
	// Session is a number that stays the same when the player resumes.
	Session() int
	// Done is closed when the session has ended.
	Done() <-chan struct{}
}

// Answer answers a player's offer. It calls admit only for a sound offer, and
// returns admit's error unchanged.
func (e *Endpoint) Answer(ctx context.Context, offer Offer, admit func(session.Transport) (Session, error)) (Answer, error) {
	if !e.enter() {
		return Answer{}, ErrClosed
	}
	defer e.running.Done()
	peer, err := e.newPeer(offer, true)
	if err != nil {
		return Answer{}, err
	}
	p := &player{peer: peer, wake: make(chan struct{}, 1), calls: make(chan struct{}, 1), opened: newEvent(), hungUp: newEvent()}
	if p.session, err = admit(p); err != nil {
		peer.close()
		return Answer{}, err
	}
	p.stream = e.streamOf(p.session)
	peer.connection.OnDataChannel(p.takeChannel)
	answer, err := peer.answer(ctx)
	if err != nil {
		peer.lost.fire()
	}
	e.running.Go(p.run)
	return answer, err
}

// player is a session.Transport.
type player struct {
	*peer
	session Session
	stream  *stream

	channel        atomic.Pointer[webrtc.DataChannel]
	opened, hungUp *event
	wake           chan struct{}

	// calls keeps the calls into the session in order. It is a lock that may be
	// held while the session waits, which a mutex must not be on virtual time.
	calls chan struct{}
	ended bool

	mu          sync.Mutex
	outbox      [][]byte
	outboxBytes int
}

// takeChannel uses the first channel, and closes any other.
func (p *player) takeChannel(channel *webrtc.DataChannel) {
	if !p.channel.CompareAndSwap(nil, channel) {
		channel.OnOpen(func() { _ = channel.Close() })
		return
	}
	channel.OnOpen(func() { p.receive(nil) })
	channel.OnMessage(func(message webrtc.DataChannelMessage) { p.receive(&message) })
	channel.OnClose(p.lost.fire)
}

// receive opens the session if need be, since pion may report a message before the opening.
func (p *player) receive(message *webrtc.DataChannelMessage) {
	p.calls <- struct{}{}
	defer func() { <-p.calls }()
	if p.ended || p.hungUp.fired() && message != nil {
		return
	}
	if !p.opened.fired() {
		p.opened.fire()
		signal(p.wake)
		if !p.hungUp.fired() {
			p.stream.setPlayer(p)
			p.session.Opened()
		}
	}
	if message != nil {
		p.session.Message(message.Data)
	}
}

func (p *player) Send(message []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outboxBytes += len(message); p.outboxBytes > maxUnsent {
		p.lost.fire()
		return
	}
	p.outbox = append(p.outbox, message)
	signal(p.wake)
}

func (p *player) Play(frame session.Frame) bool {
	if !p.opened.fired() || p.lost.fired() {
		frame.Release()
		return false
	}
	return p.stream.push(frame)
}

func (p *player) Close() { p.hungUp.fire() }

// fail tells the player why there will be no video, and hangs up.
func (p *player) fail(err error) {
	if p.hungUp.fired() {
		return // The session has sent its last message.
	}
	message, _ := json.Marshal(map[string]string{"type": "error", "message": err.Error()})
	p.Send(message)
	p.Close()
}

// run sends messages until the connection ends, and then takes it down.
func (p *player) run() {
	for running := true; running; {
		select {
		case <-p.wake:
			p.sendQueued()
		case <-p.hungUp.done:
			running = false
		case <-p.lost.done:
			running = false
		case <-p.endpoint.closing:
			running = false
		}
	}
	if p.opened.fired() {
		p.sendQueued()
		p.await(func() bool { return p.channel.Load().BufferedAmount() == 0 && p.stream.idle(p) && p.link.idle() })
	} else {
		p.logFailure("session", p.session.Session())
	}
	p.calls <- struct{}{}
	p.ended = true
	<-p.calls
	p.lost.fire()
	p.stream.removePlayer(p)
	p.session.Lost()
	p.close()
}

func (p *player) sendQueued() {
	p.mu.Lock()
	empty := len(p.outbox) == 0
	p.mu.Unlock()
	if empty || !p.opened.fired() {
		return
	}
	p.endpoint.Clock.Sleep(settleTime)
	p.mu.Lock()
	messages := p.outbox
	p.outbox, p.outboxBytes = nil, 0
	p.mu.Unlock()
	channel := p.channel.Load()
	for i, message := range messages {
		if i > 0 {
			p.endpoint.Clock.Sleep(settleTime) // or it is chance which messages share a packet
		}
		if channel.BufferedAmount() > maxUnsent {
			p.endpoint.Logger.Warn("hanging up on a player that does not read its messages", "session", p.session.Session())
			p.lost.fire()
			return
		}
		// A channel that has closed is reported through OnClose. A message over
		// the client's own size limit is the only one lost.
		if err := channel.SendText(string(message)); err != nil {
			p.endpoint.Logger.Debug("a message was not sent", "session", p.session.Session(), "error", err)
		}
	}
}
