package audit

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/meter"
)

// ParkLanes is the first of the lanes in which sessions wait for their turn.
const ParkLanes = loop.Lane(1 << 16)

// book is what the Auditor knows of one session. Its times count from the start of the run.
type book struct {
	*Auditor
	id int
	// name is the session's in the trace, and client its player's.
	name, client string
	origin       time.Duration

	waiting, placed, connected, everConnected, closed bool
	// asked is set once the player has asked for frames, and resting once they have all played.
	asked, resting bool
	// resumable is set once a client has offered the session's token.
	resumable bool
	// heardAt is the latest sign of the player, and activeAt of the session.
	heardAt, activeAt time.Duration

	generation int
	// rollouts are by generation.
	rollouts map[int]*rollout
	steps    stepLedger
	inputs   inputLedger
	frames   frameLedger
}

// Observe is a session.Observer.
func (a *Auditor) Observe(note *session.Note) {
	switch note.Kind {
	case session.Starting, session.Stepping, session.Closed:
		// Each of these comes just before a call to the worker or the manager,
		// which sessions that wake at one instant must reach in a fixed order.
		a.loop.Park(ParkLanes + loop.Lane(note.Session))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	b := a.books[note.Session]
	if b == nil {
		b = a.open(note)
	}
	b.narrate(note)
	if b.closed {
		b.broke(OneClose, "went on after it had closed, with %q", note.Kind)
		return
	}
	b.checkReleases()
	b.enter(note)
}

func (a *Auditor) open(note *session.Note) *book {
	origin := a.loop.Since(note.Origin)
	b := &book{
		Auditor: a, id: note.Session, name: fmt.Sprintf("session %d", note.Session), client: note.Label,
		origin: origin, heardAt: origin, rollouts: map[int]*rollout{},
	}
	a.books[b.id], a.live = b, append(a.live, b)
	return b
}

func (b *book) broke(rule, format string, args ...any) {
	b.Broke(rule, "%s %s", b.name, fmt.Sprintf(format, args...))
}

func (b *book) enter(note *session.Note) {
	switch note.Kind {
	case session.Received:
		b.receive(note.Message)
	case session.Accepted:
		b.accept(note)
	case session.Rejected:
		b.reject(note.Text)
	case session.Displayed:
		b.displays = append(b.displays, meter.Sample{Took: note.Display.Latency, At: b.loop.Now()})
	default:
		b.activeAt = b.loop.Now()
		b.enterActivity(note)
	}
}

func (b *book) enterActivity(note *session.Note) {
	switch note.Kind {
	case session.Waiting:
		b.setWaiting(true)
	case session.Placed:
		b.takePlace()
	case session.Connected:
		b.connected, b.everConnected, b.heardAt = true, true, b.activeAt
	case session.Detached:
		b.connected, b.heardAt = false, b.activeAt
		b.checkAllReleased("lost its player")
	case session.Played:
		b.play(note)
	case session.Reset:
		b.count("resets", 1)
		delete(b.rollouts, b.generation)
		b.generation, b.asked, b.resting, b.steps = b.generation+1, true, false, stepLedger{}
	case session.Completed:
		b.complete()
	case session.Closed:
		b.close(note)
	default:
		b.enterStep(note)
	}
}

func (b *book) setWaiting(waiting bool) {
	if waiting && !b.waiting {
		b.count("sessions_waiting", 1)
	} else if !waiting && b.waiting {
		b.count("sessions_waiting", -1)
	}
	b.waiting = waiting
}

func (b *book) takePlace() {
	b.setWaiting(false)
	b.placed = true
	b.count("sessions_opened", 1)
	b.count("sessions_active", 1)
	if active := int(b.sheet["sessions_active"].Value); active > b.config.MaxSessions {
		b.broke(Places, "took place %d, and max_sessions is %d", active, b.config.MaxSessions)
	}
}

func (b *book) complete() {
	b.resting = true
	b.inputs.takeBefore(math.MaxInt64)
	switch r := b.rollouts[b.generation]; {
	case r == nil || !r.complete:
		b.broke(OneClose, "completed while its rollout had more to make")
	case len(r.unplayed) > 0:
		b.broke(FramesInOrder, "completed with %d frames unplayed", len(r.unplayed))
	}
}

func (b *book) close(note *session.Note) {
	b.checkAllReleased("closed")
	b.setHeld(note.Held)
	if quiet := b.loop.Now() - b.heardAt; note.Text == "timeout" && b.connected && quiet < b.config.SilenceTimeout {
		b.broke(Places, "timed out %v after a message, and silence_timeout is %v", quiet, b.config.SilenceTimeout)
	}
	if note.Text == "completed" && !b.resting {
		b.complete()
	}
	b.closed = true
	b.setWaiting(false)
	if b.placed {
		b.count("sessions_closed", 1)
		b.count("sessions_active", -1)
	}
	b.live = slices.DeleteFunc(b.live, func(other *book) bool { return other == b })
	b.rollouts, b.inputs = map[int]*rollout{}, inputLedger{}
	b.loop.After(keepFrames, ParkLanes+loop.Lane(b.id), func() { b.locked(func() { b.frames.played = nil }) })
}
