package rtc

import (
	"slices"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/base/mark"
)

// queueLength is how many frames may wait for the encoder.
const queueLength = 2

var markReplaced = mark.New("rtc: the sender queue replaced its oldest frame")

// stream is one session's video. It lives as long as the session, so
// spectators stay through a resume.
type stream struct {
	endpoint *Endpoint
	number   int
	wake     chan struct{}
	ended    *event
	// seats counts spectators, connected or not, under the Endpoint's lock.
	seats int

	mu         sync.Mutex
	queue      []session.Frame
	encoding   bool
	played     bool
	stopped    bool
	player     *player
	spectators []*link
	encodeTime time.Duration
}

func (e *Endpoint) streamOf(owner Session) *stream {
	number, done := owner.Session(), owner.Done()
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.streams[number]
	if s == nil {
		s = &stream{endpoint: e, number: number, wake: make(chan struct{}, 1), ended: newEvent()}
		e.streams[number] = s
		e.running.Go(func() { s.run(done) })
	}
	return s
}

func (s *stream) push(frame session.Frame) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		frame.Release()
		return false
	}
	if len(s.queue) == queueLength {
		markReplaced.Hit()
		s.endpoint.totals.framesDropped.Add(1)
		s.queue[0].Release()
		s.queue = slices.Delete(s.queue, 0, 1)
	}
	s.queue, s.played = append(s.queue, frame), true
	signal(s.wake)
	return true
}

func (s *stream) run(done <-chan struct{}) {
	video := newVideo(s.endpoint)
	defer video.close()
	for running := true; running; {
		select {
		case <-s.wake:
		case <-done:
			running = false
		case <-s.endpoint.closing:
			running = false
		}
		s.mu.Lock()
		s.stopped = !running
		s.mu.Unlock()
		for s.sendNext(video) {
		}
	}
	s.endpoint.mu.Lock()
	delete(s.endpoint.streams, s.number)
	s.endpoint.mu.Unlock()
	s.ended.fire()
}

// sendNext encodes and sends the oldest frame, and reports whether there was one.
func (s *stream) sendNext(video *video) bool {
	s.mu.Lock()
	s.encodeTime = video.meanEncodeTime()
	if s.encoding = len(s.queue) > 0; !s.encoding {
		s.mu.Unlock()
		return false
	}
	frame, player, spectators := s.queue[0], s.player, s.spectators
	s.queue = slices.Delete(s.queue, 0, 1)
	s.mu.Unlock()

	defer frame.Release()
	if player == nil || player.lost.fired() {
		return true
	}
	if err := video.send(frame, player.link, spectators); err != nil {
		s.endpoint.Logger.Error("cannot send video", "session", s.number, "error", err)
		s.removePlayer(player)
		player.fail(err)
	}
	return true
}

// idle reports whether no frame for that player is waiting or in the encoder.
func (s *stream) idle(p *player) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.player != p || len(s.queue) == 0 && !s.encoding
}

func (s *stream) hasPlayed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.played
}

func (s *stream) setPlayer(p *player) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.player = p
}

func (s *stream) removePlayer(p *player) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.player == p {
		s.player = nil
	}
}

// The list of spectators is replaced, never changed, since sendNext reads it unlocked.

func (s *stream) addSpectator(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spectators = append(slices.Clip(s.spectators), l)
}

func (s *stream) removeSpectator(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spectators = slices.DeleteFunc(slices.Clone(s.spectators), func(other *link) bool { return other == l })
}
