package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/meter"
	"github.com/worldtick/worldtick/internal/sim/spec"
)

// ParkLanes is the first of the lanes in which sessions wait for their turn.
const ParkLanes = loop.Lane(1 << 16)

// spotGrace is how long a spot in line is kept for one who has left it.
const spotGrace = 30 * time.Second

// book is what the Auditor knows of one session. Its times count from the start of the run.
type book struct {
	*Auditor
	id int
	// name is the session's in the trace, and client its player's.
	name, client, visitor string
	origin                time.Duration

	spec *spec.Session

	waiting, placed, connected, closed bool
	// resting is set once the rollout's frames have all played.
	resting bool
	// position is in the line. cameBack is set if its client may have had a spot kept there.
	position int
	cameBack bool
	worker   *worker
	// activeAt is when the session last did something for the model or the picture.
	placedAt, connectedAt, activeAt time.Duration
	policy                          input.Policy
	// failures counts the calls into the model that have not ended well.
	failures int
	// held is how many keys the session says are down.
	held   int
	outbox *Outbox

	generation int
	// rollouts are by generation.
	rollouts map[int]*rollout
	share
	perf   perfLedger
	logged logLedger
	clock  clockLedger
	steps  stepLedger
	frames frameLedger
}

// Observe is a session.Observer.
func (a *Auditor) Observe(note *session.Note) {
	switch note.Kind {
	case session.Starting, session.Stepping, session.Closed:
		// Each of these comes just before a call to the worker or the manager,
		// which sessions that wake at one instant must reach in a fixed order.
		a.loop.Park(ParkLanes + loop.Lane(note.Session))
	case session.Played:
		if a.lateness > 0 { // News for the scheduler may then wake a session whose timer is overdue.
			a.loop.Park(ParkLanes + loop.Lane(note.Session))
		}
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
	asked := b.spec.Asked()
	b.spec.Reloading = b.worker != nil && b.worker.reloads > 0
	if b.spec.Observe(note); !asked {
		b.activeAt = b.loop.Now()
	}
	b.checkPerfLog(note)
	b.checkLog(note)
	b.checkClock(note)
	b.enter(note)
}

func (a *Auditor) open(note *session.Note) *book {
	origin := a.loop.Since(note.Origin)
	b := &book{
		Auditor: a, id: note.Session, name: fmt.Sprintf("session %d", note.Session), client: note.Label,
		origin: origin, rollouts: map[int]*rollout{},
	}
	b.spec = spec.New(&a.world, b.broke)
	if a.draining {
		b.spec.Drain(0)
	}
	b.checkClient()
	left := a.leftLine[b.client]
	b.cameBack = left > 0 && origin <= left+spotGrace
	a.books[b.id], a.live = b, append(a.live, b)
	a.world.Full = len(a.live) >= a.config.MaxSessions+a.config.MaxWaiting || a.hasLostAWorker()
	return b
}

func (b *book) broke(rule, format string, args ...any) {
	b.Broke(rule, "%s %s", b.name, fmt.Sprintf(format, args...))
}

func (b *book) enter(note *session.Note) {
	switch note.Kind {
	case session.Sent:
	case session.Received, session.Ignored:
		b.receive(note.Message)
	case session.Accepted:
		b.setHeld(note.Held)
	case session.Rejected:
		b.count("inputs_rejected", 1)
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
		b.position = note.Position
		b.setWaiting(true)
	case session.Placed:
		b.takePlace(note)
	case session.Connected:
		b.connected, b.connectedAt = true, b.activeAt
	case session.Detached:
		b.connected = false
	case session.Played:
		b.play(note)
	case session.Reset:
		if b.count("resets", 1); b.request != nil && b.request.isStart {
			b.request = nil
		}
		delete(b.rollouts, b.generation)
		b.generation, b.resting, b.steps = b.generation+1, false, stepLedger{}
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

func (b *book) setHeld(keys []string) {
	b.count("keys_held", len(keys)-b.held)
	b.held = len(keys)
}

func (b *book) takePlace(note *session.Note) {
	b.worker = b.workers[note.Worker]
	b.checkWorkerChoice()
	b.setWaiting(false)
	b.placed, b.placedAt, b.placesChangedAt, b.policy = true, b.loop.Now(), b.loop.Now(), note.Policy
	b.count("sessions_opened", 1)
	b.count("sessions_active", 1)
	if active := int(b.sheet["sessions_active"].Value); active > b.config.MaxSessions {
		b.broke(Places, "took place %d, and max_sessions is %d", active, b.config.MaxSessions)
	}
}

func (b *book) complete() {
	b.resting = true
	switch r := b.rollouts[b.generation]; {
	case r == nil || !r.complete:
		b.broke(OneClose, "completed while its rollout had more to make")
	case len(r.unplayed) > 0:
		b.broke(FramesInOrder, "completed with %d frames unplayed", len(r.unplayed))
	}
}

func (b *book) close(note *session.Note) {
	b.setHeld(note.Held)
	if note.Text == "model_failed" && !b.modelFailed() {
		b.broke(OneClose, "closed with model_failed, though its calls went well and its worker is up")
	}
	if note.Text == "completed" && !b.resting {
		b.complete()
	}
	if b.waiting {
		b.leftLine[b.client] = b.loop.Now()
	}
	b.countStay(note.Text)
	b.closed, b.placesChangedAt = true, b.loop.Now()
	b.setWaiting(false)
	if b.placed {
		b.count("sessions_closed", 1)
		b.count("sessions_active", -1)
	}
	b.live = slices.DeleteFunc(b.live, func(other *book) bool { return other == b })
	b.rollouts = map[int]*rollout{}
	b.world.Full = b.world.Full && (len(b.live) >= b.config.MaxSessions+b.config.MaxWaiting || b.hasLostAWorker())
	b.loop.After(keepFrames, ParkLanes+loop.Lane(b.id), func() { b.locked(func() { b.frames.played = nil }) })
}

// countStay keeps the mean from which those in line are told their wait.
func (b *book) countStay(reason string) {
	const recent = 16
	switch {
	case b.world.Stay < 0 || b.connectedAt == 0 && !b.connected || reason == "shutdown" || reason == "model_failed":
	case b.placed:
		b.stays = append(b.stays[max(len(b.stays)+1-recent, 0):], b.loop.Now()-b.placedAt)
		var total time.Duration
		for _, stay := range b.stays {
			total += stay
		}
		b.world.Stay = total / time.Duration(len(b.stays))
	case b.placesChangedAt == b.loop.Now():
		b.world.Stay = -1 // It may have been given a place that it never saw.
	}
}

// modelFailed reports whether the model has given a session any cause to end.
func (b *book) modelFailed() bool {
	if !b.workers[0].isPattern() {
		return true // Any other may have broken the contract.
	}
	if r := b.rollouts[b.generation]; r != nil && b.spec.OutOfPoses(r.inputFrames) {
		return true
	}
	return b.placed && (b.failures > 0 || b.worker.lostAt > b.origin || b.worker.running)
}
