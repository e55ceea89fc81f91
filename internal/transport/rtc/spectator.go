package rtc

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"
)

// spectatorTimeout is how long a spectator's offer may take to connect.
const spectatorTimeout = 15*time.Second + 1039

// The reasons for which Watch refuses a sound offer.
var (
	ErrNoSession         = errors.New("no such session is playing")
	ErrTooManySpectators = errors.New("the session has all the spectators that max_spectators allows")
)

// spectator is a connection that only receives a session's video.
type spectator struct {
	*peer
	id     string
	stream *stream
}

// Watch answers a spectator's offer, for the session of that number or, given 0,
// the oldest one playing. It returns an id that cannot be guessed, for StopWatching.
func (e *Endpoint) Watch(ctx context.Context, offer Offer, session int) (Answer, string, error) {
	if !e.enter() {
		return Answer{}, "", ErrClosed
	}
	defer e.running.Done()
	peer, err := e.newPeer(offer, false)
	if err != nil {
		return Answer{}, "", err
	}
	s := &spectator{peer: peer}
	if err := e.seat(s, session); err != nil {
		peer.close()
		return Answer{}, "", err
	}
	answer, err := peer.answer(ctx)
	if err != nil {
		peer.lost.fire()
	}
	e.running.Go(s.run)
	return answer, s.id, err
}

// StopWatching hangs up on a spectator, and reports whether there was one.
func (e *Endpoint) StopWatching(id string) bool {
	s := e.unseat(id)
	if s != nil {
		s.lost.fire()
	}
	return s != nil
}

func (e *Endpoint) seat(s *spectator, session int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	s.stream = e.streams[session]
	for number, stream := range e.streams {
		if session == 0 && stream.hasPlayed() && (s.stream == nil || number < s.stream.number) {
			s.stream = stream
		}
	}
	if s.stream == nil {
		return ErrNoSession
	}
	if s.stream.seats >= e.config.MaxSpectators {
		return ErrTooManySpectators
	}
	var id [16]byte
	if _, err := io.ReadFull(e.Random, id[:]); err != nil {
		return fmt.Errorf("making a spectator's id: %w", err)
	}
	s.id = hex.EncodeToString(id[:])
	s.stream.seats++
	e.spectators[s.id] = s
	return nil
}

func (e *Endpoint) unseat(id string) *spectator {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.spectators[id]
	if s != nil {
		delete(e.spectators, id)
		s.stream.seats--
	}
	return s
}

func (s *spectator) run() {
	defer s.close()
	defer s.endpoint.unseat(s.id)
	timeout := s.endpoint.Clock.Timer(spectatorTimeout)
	defer timeout.Stop()
	select {
	case <-s.connected.done:
	case <-timeout.C:
		s.logFailure("spectator_of", s.stream.number)
		return
	case <-s.lost.done:
		return
	case <-s.stream.ended.done:
		return
	}
	s.stream.addSpectator(s.link)
	defer s.stream.removeSpectator(s.link)
	select {
	case <-s.lost.done:
	case <-s.stream.ended.done:
		s.await(s.link.idle)
	}
}
