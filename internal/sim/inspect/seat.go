package inspect

import (
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
)

// Seat is a spectator's, from when it asks until the server must know that it has left.
type Seat struct {
	inspector   *Inspector
	asked, left time.Duration
	// oldest is the oldest session at its asking.
	oldest int
}

// AskForSeat notes a spectator's offer or hello.
func (i *Inspector) AskForSeat() *Seat {
	oldest := i.audit.OldestSession()
	i.mu.Lock()
	defer i.mu.Unlock()
	seat := &Seat{i, i.loop.Now(), scenario.MaxDuration, oldest}
	if i.on {
		i.seats = append(i.seats, seat)
	}
	return seat
}

// Replied takes the code of the refusal, or none.
func (s *Seat) Replied(code string) {
	i := s.inspector
	i.mu.Lock()
	defer i.mu.Unlock()
	most, taken := 8, 0
	if i.machine.MaxSpectators != nil {
		most = *i.machine.MaxSpectators
	}
	for _, other := range i.seats {
		if other != s && other.left >= s.asked {
			taken++
		}
	}
	i.require(code != "full" || taken >= most, Answer, "a spectator found no seat, with at most %d of %d taken", taken, most)
	if i.require(code != "" || most > 0, Answer, "a spectator was seated, and max_spectators is 0"); code != "" {
		s.left = -1
	}
}

// LeftWithin notes how soon the server must know that the spectator has gone.
func (s *Seat) LeftWithin(wait time.Duration) {
	s.inspector.mu.Lock()
	defer s.inspector.mu.Unlock()
	s.left = min(s.left, s.inspector.loop.Now()+wait)
}

// Delete has a spectator deleted twice, by a function that returns the status. Only the first must find it.
func (s *Seat) Delete(remove func() int) {
	first, second := remove(), remove()
	s.LeftWithin(0)
	isOver := s.oldest == 0 || s.inspector.audit.OldestSession() != s.oldest || first == 0 || second == 0
	s.inspector.require(first == 200 && second == 404 || isOver, Answer, "deleting a spectator gave the status %d, and then %d", first, second)
}
