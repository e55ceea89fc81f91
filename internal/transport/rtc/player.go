package rtc

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/base/event"
	"github.com/worldtick/worldtick/internal/protocol"
	"github.com/worldtick/worldtick/internal/stream"
)

// maxUnsent bounds the bytes of messages that a player has yet to take.
const maxUnsent = 4 << 20

// Session is the server's side of one player's connection.
type Session = stream.Session

// Answer answers a player's offer. It calls admit only for a sound offer, and
// returns admit's error unchanged.
func (e *Endpoint) Answer(ctx context.Context, offer Offer, admit func(session.Transport) (Session, error)) (Answer, error) {
	if !e.Streams.Enter() {
		return Answer{}, ErrClosed
	}
	defer e.Streams.Leave()
	peer, err := e.newPeer(offer, true)
	if err != nil {
		return Answer{}, err
	}
	p := &player{peer: peer, wake: event.NewWake(), calls: make(chan struct{}, 1), opened: event.New(), hungUp: event.New()}
	if p.session, err = admit(p); err != nil {
		peer.close()
		return Answer{}, err
	}
	p.stream = e.Streams.Of(p.session)
	peer.connection.OnDataChannel(p.takeChannel)
	answer, err := peer.answer(ctx)
	if err != nil {
		peer.lost.Fire()
	}
	e.Streams.Go(p.run)
	return answer, err
}

// player is a session.Transport and a stream.Player.
type player struct {
	*peer
	session Session
	stream  *stream.Stream

	channel        atomic.Pointer[webrtc.DataChannel]
	opened, hungUp *event.Once
	wake           event.Wake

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
	channel.OnClose(p.lost.Fire)
}

// receive opens the session if need be, since pion may report a message before the opening.
func (p *player) receive(message *webrtc.DataChannelMessage) {
	p.calls <- struct{}{}
	defer func() { <-p.calls }()
	if p.ended || p.hungUp.Fired() && message != nil {
		return
	}
	if !p.opened.Fired() {
		p.opened.Fire()
		p.wake.Signal()
		if !p.hungUp.Fired() {
			p.stream.SetPlayer(p)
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
		p.lost.Fire()
		return
	}
	p.outbox = append(p.outbox, message)
	p.wake.Signal()
}

func (p *player) Play(frame session.Frame) bool {
	if !p.opened.Fired() || p.lost.Fired() {
		frame.Release()
		return false
	}
	return p.stream.Push(frame)
}

func (p *player) Close() { p.hungUp.Fire() }

func (p *player) Gone() bool { return p.lost.Fired() }

func (p *player) Fail(err error) {
	if p.hungUp.Fired() {
		return // The session has sent its last message.
	}
	p.Send(protocol.Encode(protocol.Error{Message: err.Error()}))
	p.Close()
}

// run sends messages until the connection ends, and then takes it down.
func (p *player) run() {
	for running := true; running; {
		select {
		case <-p.wake:
			p.sendQueued()
		case <-p.hungUp.Done():
			running = false
		case <-p.lost.Done():
			running = false
		case <-p.endpoint.Streams.Closing():
			running = false
		}
	}
	if p.opened.Fired() {
		p.sendQueued()
		p.await(func() bool { return p.channel.Load().BufferedAmount() == 0 && p.stream.Idle(p) && p.idle() })
	} else {
		p.logFailure("session", p.session.Session())
	}
	p.calls <- struct{}{}
	p.ended = true
	<-p.calls
	p.lost.Fire()
	p.stream.RemovePlayer(p)
	p.session.Lost()
	p.close()
}

func (p *player) sendQueued() {
	p.mu.Lock()
	empty := len(p.outbox) == 0
	p.mu.Unlock()
	if empty || !p.opened.Fired() {
		return
	}
	p.endpoint.Streams.Settle()
	p.mu.Lock()
	messages := p.outbox
	p.outbox, p.outboxBytes = nil, 0
	p.mu.Unlock()
	channel := p.channel.Load()
	for i, message := range messages {
		if i > 0 {
			p.endpoint.Streams.Settle()
		}
		if channel.BufferedAmount() > maxUnsent {
			p.endpoint.Logger.Warn("hanging up on a player that does not read its messages", "session", p.session.Session())
			p.lost.Fire()
			return
		}
		// A channel that has closed is reported through OnClose. A message over
		// the client's own size limit is the only one lost.
		if err := channel.SendText(string(message)); err != nil {
			p.endpoint.Logger.Debug("a message was not sent", "session", p.session.Session(), "error", err)
		}
	}
}
