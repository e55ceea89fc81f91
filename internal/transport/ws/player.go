package ws

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/protocol"
	"github.com/worldtick/worldtick/internal/stream"
)

// Play makes the socket a player's, and does not wait. admit returns the session
// and the body of the answer. After an error, which is admit's unchanged, call Refuse.
func (s *Socket) Play(admit func(session.Transport) (stream.Session, any, error)) error {
	if !s.hub.Enter() {
		return stream.ErrClosed
	}
	defer s.hub.Leave()
	p := &player{link: newLink(s, true)}
	owner, body, err := admit(p)
	if err != nil {
		return err
	}
	answer, err := json.Marshal(body)
	if err != nil {
		owner.Lost()
		return err
	}
	video := s.hub.Of(owner)
	p.mu.Lock()
	p.stream = video
	p.mu.Unlock()
	s.hub.Go(func() {
		if !p.hungUp.Fired() {
			video.SetPlayer(p)
			owner.Opened()
		}
		p.run(answer, owner.Message, func() { p.awaitFrames(video) })
		video.RemovePlayer(p)
		owner.Lost()
	})
	return nil
}

// player is a session.Transport and a stream.Player.
type player struct{ *link }

// awaitFrames lets the last frames through the encoder.
func (p *player) awaitFrames(video *stream.Stream) {
	for !p.lost.Fired() && !video.Idle(p) {
		p.hub.Clock.Sleep(p.hub.Period(2 * time.Millisecond))
	}
}

func (p *player) Play(frame session.Frame) bool {
	p.mu.Lock()
	video := p.stream
	p.mu.Unlock()
	if video == nil || p.lost.Fired() {
		frame.Release()
		return false
	}
	return video.Push(frame)
}

func (p *player) Close() { p.hungUp.Fire() }

func (p *player) Gone() bool { return p.lost.Fired() }

func (p *player) Fail(err error) {
	if !p.hungUp.Fired() { // or else the session has sent its last message
		p.Send(protocol.Encode(protocol.Error{Message: err.Error()}))
		p.Close()
	}
}

func (p *player) Target() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.acks.Target()
}

func (p *player) Congested() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.acks.Congested(p.now())
}

func (p *player) Stats() stream.LinkStats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return stream.LinkStats{RTT: p.acks.RTT(), Bitrate: int(p.meter.Bitrate(p.now())), Target: p.acks.Target(), Capacity: p.acks.Capacity()}
}

// Watch makes the socket a spectator's, of the session of that number or, given
// 0, the oldest one playing. It does not wait. stop hangs up, and tells the
// spectator a reason. After an error, call Refuse.
func (s *Socket) Watch(session int) (stop func(reason string), err error) {
	if !s.hub.Enter() {
		return nil, stream.ErrClosed
	}
	defer s.hub.Leave()
	l := newLink(s, false)
	if l.stream, err = s.hub.Seat(session); err != nil {
		return nil, err
	}
	var once sync.Once
	stop = func(reason string) {
		once.Do(func() {
			l.stream.RemoveSpectator(l)
			l.Send(protocol.Encode(protocol.Closed{Reason: reason}))
			l.hungUp.Fire()
		})
	}
	l.stream.AddSpectator(l)
	s.hub.Go(func() {
		select {
		case <-l.stream.Ended():
			stop(l.stream.Reason())
		case <-l.lost.Done():
			stop("")
		}
		l.stream.Unseat()
	})
	s.hub.Go(func() { l.run([]byte(`{"type":"answer"}`), func([]byte) {}, l.awaitEnd) })
	return stop, nil
}

// awaitEnd lets a spectator of a server that is stopping learn so.
func (l *link) awaitEnd() { <-l.hungUp.Done() }
