package stream

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/base/event"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol"
)

const (
	// queueLength is how many frames may wait for the encoder.
	queueLength = 2
	// maxCarried bounds the dropped frames whose sound waits for the next frame.
	maxCarried = 32
)

var markReplaced = mark.New("stream: the sender queue replaced its oldest frame")

// Stream is one session's video and sound. It lives as long as the session, so
// spectators stay through a resume.
type Stream struct {
	hub    *Hub
	owner  Session
	number int
	wake   event.Wake
	ended  *event.Once
	// seats counts spectators, connected or not, under the Hub's lock.
	seats int

	mu     sync.Mutex
	format Format
	queue  []queued
	// ticks is the time of the latest frame, which unlike its RTP timestamp does not wrap.
	ticks                     int64
	encoding, played, stopped bool
	player                    Player
	// spectators is replaced, never changed, since the encoder reads it unlocked.
	spectators []Viewer
	encodeTime time.Duration
}

// queued is a frame with its sound, after that of any frames that it replaced.
type queued struct {
	session.Picture
	ticks  int64
	sounds []share
}

// share is the sound of the frame that plays at ticks.
type share struct {
	ticks   int64
	samples []float32
}

// Number returns the session's number.
func (s *Stream) Number() int { return s.number }

// Reason says why the stream has ended, as the session's last message does.
func (s *Stream) Reason() string { return cmp.Or(s.owner.Reason(), protocol.ReasonShutdown) }

// Ended is closed after the last frame has gone to the viewers.
func (s *Stream) Ended() <-chan struct{} { return s.ended.Done() }

// Format is final once the first frame is on its way.
func (s *Stream) Format() Format {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.format
}

// Push queues a frame and takes over its release. It reports false once the stream has ended.
func (s *Stream) Push(frame session.Frame) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		frame.Release()
		return false
	}
	s.ticks += int64(frame.RTP - uint32(s.ticks))
	next := queued{Picture: frame.Picture, ticks: s.ticks}
	if samples := frame.Audio(); len(samples) > 0 {
		next.sounds = []share{{s.ticks, slices.Clone(samples)}} // they may outlive the picture
	}
	s.queue, s.played = append(s.queue, next), true
	if len(s.queue) > queueLength {
		markReplaced.Hit()
		s.hub.Counts.FramesDropped.Add(1)
		s.queue[0].Release()
		carried := s.queue[0].sounds
		s.queue[1].sounds = append(carried[max(len(carried)-maxCarried, 0):], s.queue[1].sounds...)
		s.queue = slices.Delete(s.queue, 0, 1)
	}
	s.wake.Signal()
	return true
}

func (s *Stream) run() {
	encoder := &encoder{hub: s.hub}
	defer encoder.close()
	for running := true; running; {
		select {
		case <-s.wake:
		case <-s.owner.Done():
			running = false
		case <-s.hub.Closing():
			running = false
		}
		s.mu.Lock()
		s.stopped = !running
		s.mu.Unlock()
		for s.sendNext(encoder) {
		}
	}
	s.hub.mu.Lock()
	delete(s.hub.streams, s.number)
	s.hub.mu.Unlock()
	s.ended.Fire()
}

// sendNext encodes and sends the oldest frame, and reports whether there was one.
func (s *Stream) sendNext(encoder *encoder) bool {
	s.mu.Lock()
	s.encodeTime = encoder.meanTime()
	if s.encoding = len(s.queue) > 0; !s.encoding {
		s.mu.Unlock()
		return false
	}
	frame, player, spectators := s.queue[0], s.player, s.spectators
	s.queue = slices.Delete(s.queue, 0, 1)
	s.mu.Unlock()

	defer frame.Release()
	if player == nil || player.Gone() {
		return true
	}
	if encoder.format == (Format{}) {
		encoder.format = s.fixFormat()
	}
	if err := encoder.send(frame, player, spectators); err != nil {
		s.hub.Logger.Error("cannot send video", "session", s.number, "error", err)
		s.RemovePlayer(player)
		player.Fail(err)
	}
	return true
}

// fixFormat asks again at the first frame, since the model may have been restarted while the player waited.
func (s *Stream) fixFormat() Format {
	format, ok := s.hub.Format()
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok {
		s.format = format
	}
	return s.format
}

// Idle reports whether no frame for that player is waiting or in the encoder.
func (s *Stream) Idle(p Player) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.player != p || len(s.queue) == 0 && !s.encoding
}

func (s *Stream) hasPlayed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.played
}

// SetPlayer sends the stream to p in place of any earlier player.
func (s *Stream) SetPlayer(p Player) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.player = p
}

// RemovePlayer does nothing if another has taken p's place.
func (s *Stream) RemovePlayer(p Player) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.player == p {
		s.player = nil
	}
}

// AddSpectator starts sending to a viewer that holds a seat.
func (s *Stream) AddSpectator(v Viewer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spectators = append(slices.Clip(s.spectators), v)
}

// RemoveSpectator stops sending to it. A frame that is being encoded may still reach it.
func (s *Stream) RemoveSpectator(v Viewer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spectators = slices.DeleteFunc(slices.Clone(s.spectators), func(other Viewer) bool { return other == v })
}
