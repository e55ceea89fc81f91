// Package spec is docs/reference/protocol.md as a program. It follows one session from
// the raw messages that reach it, works out what the client must be told and
// the model given, and says where the session did otherwise.
//
// It uses the runtime's types and none of its functions, so that the two cannot
// share a mistake.
package spec

import (
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

// The rules, by the names that failures carry.
const (
	Protocol      = "protocol"
	Places        = "places"
	InputKept     = "input-kept"
	NoReleaseLost = "no-release-lost"
)

const never = time.Duration(math.MaxInt64)

// World is what a session runs in.
type World struct {
	Config *session.Config
	// Info is the model's, once it has described itself.
	Info *model.Info
	// Lateness is how late the server's timers fire.
	Lateness time.Duration
	// Full is set while no place and no spot in line is free, and Stopping once the server stops.
	Full, Stopping bool
	// Stay is how long a place has lately been kept, 0 if nothing says, or -1 if that is in doubt.
	Stay time.Duration
}

// Session is one session as it should be. Its times count from its admission.
type Session struct {
	*World
	// Reloading is set while its worker has been told to load the model again.
	Reloading bool

	broke func(rule, format string, args ...any)
	now   time.Duration
	// unsettled is set while the present instant has yet to be checked.
	unsettled bool

	dialogue
	lifetime
	player
	generation
}

// New follows a session from its admission, and calls broke for each fault.
func New(world *World, broke func(rule, format string, args ...any)) *Session {
	s := &Session{World: world, broke: broke}
	s.player = newPlayer(world.Info)
	return s
}

// Observe takes each of the session's notes, in order.
func (s *Session) Observe(note *session.Note) {
	s.Advance(note.At)
	s.unsettled = true
	switch note.Kind {
	case session.Waiting:
		s.queue(note.Position)
	case session.Placed:
		s.takePlace()
	case session.Connected:
		s.connect()
	case session.Detached:
		s.detach()
	case session.Closed:
		s.close(note.Text)
	case session.Received:
		s.hear(note.Message, false)
	case session.Ignored:
		s.hear(note.Message, true)
	case session.Accepted:
		s.claimedDown = note.Held
	case session.Displayed:
		s.checkDisplay(note.Display)
	case session.Sent:
		s.tell(note.Message)
	default:
		s.observeRollout(note)
	}
}

// Advance moves the clock on, and checks that all that was due before then has happened.
func (s *Session) Advance(now time.Duration) {
	if now <= s.now || s.closed {
		return
	}
	if s.unsettled {
		s.settle()
	}
	s.now = now
	s.checkDeadlines()
}

// settle checks an instant once it is over, since the order within one is the session's own affair.
func (s *Session) settle() {
	s.unsettled = false
	if down := slices.Sorted(slices.Values(s.latest.down)); !slices.Equal(s.claimedDown, down) {
		s.broke(NoReleaseLost, "took %v to be down at %.3fs of its life, and its player's messages leave %v", s.claimedDown, s.now.Seconds(), down)
	}
	if s.leaving && !s.closed {
		s.broke(Protocol, "went on after a disconnect")
	}
	if s.report.owed {
		s.broke(Protocol, "left its player's report of input %d out of the latency metric", s.report.Seq)
	}
	s.report = report{}
	s.settleRollout()
	s.settleDialogue()
}

// Asked reports whether the model should be making frames.
func (s *Session) Asked() bool { return s.asked }

// Tailor gives the inputs that the rollout which is starting asks for.
func (s *Session) Tailor(wanted input.Spec) { s.tailored = &wanted }
