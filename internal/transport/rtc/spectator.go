package rtc

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"time"

	"github.com/worldtick/worldtick/internal/stream"
)

// spectatorTimeout is how long a spectator's offer may take to connect.
const spectatorTimeout = 15 * time.Second

// spectator is a connection that only receives a session's video and sound.
type spectator struct {
	*peer
	id     string
	stream *stream.Stream
}

// Watch answers a spectator's offer, for the session of that number or, given 0,
// the oldest one playing. It returns an id that cannot be guessed, for StopWatching.
func (e *Endpoint) Watch(ctx context.Context, offer Offer, session int) (Answer, string, error) {
	if !e.Streams.Enter() {
		return Answer{}, "", ErrClosed
	}
	defer e.Streams.Leave()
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
		peer.lost.Fire()
	}
	e.Streams.Go(s.run)
	return answer, s.id, err
}

// StopWatching hangs up on a spectator, and reports whether there was one.
func (e *Endpoint) StopWatching(id string) bool {
	s := e.unseat(id)
	if s != nil {
		s.lost.Fire()
	}
	return s != nil
}

func (e *Endpoint) seat(s *spectator, session int) (err error) {
	var id [16]byte
	if _, err := io.ReadFull(e.Random, id[:]); err != nil {
		return fmt.Errorf("making a spectator's id: %w", err)
	}
	s.id = hex.EncodeToString(id[:])
	if s.stream, err = e.Streams.Seat(session); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.spectators[s.id] = s
	return nil
}

func (e *Endpoint) unseat(id string) *spectator {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.spectators[id]
	if s != nil {
		delete(e.spectators, id)
		s.stream.Unseat()
	}
	return s
}

func (s *spectator) run() {
	defer s.close()
	defer s.endpoint.unseat(s.id)
	select {
	case <-s.connected.Done():
	case <-s.endpoint.Clock.After(s.hub.Period(spectatorTimeout)):
		s.logFailure("spectator_of", s.stream.Number())
		return
	case <-s.lost.Done():
		return
	case <-s.stream.Ended():
		return
	}
	s.stream.AddSpectator(s.link)
	defer s.stream.RemoveSpectator(s.link)
	select {
	case <-s.lost.Done():
	case <-s.stream.Ended():
		s.await(s.idle)
	}
}
