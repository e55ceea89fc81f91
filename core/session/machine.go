package session

import (
	"math"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mark"
)

const never = time.Duration(math.MaxInt64)

var (
	markConnectTimeout = mark.New("session: an offer never connects")
	markSilence        = mark.New("session: a player falls silent")
	markTimeLimit      = mark.New("session: the time limit passes")
	markIdleLimit      = mark.New("session: the idle limit passes")
	markGraceExpired   = mark.New("session: nobody resumes in time")
	markResumed        = mark.New("session: a player resumes")
	markReplaced       = mark.New("session: a resume replaces a live connection")
	markPromoted       = mark.New("session: a waiting player gets a place")
	markLeftLine       = mark.New("session: a player leaves the line")
	markClosedWithKeys = mark.New("session: closed with keys held")
	markClosedMidStep  = mark.New("session: closed during a step")
)

type linkState int

const (
	linkConnecting linkState = iota
	linkOpen
	linkDetached
)

// machine is one session's rules. It is given an event and the time, and
// answers with effects; it has no goroutine, lock, clock or I/O.
// Its rules for the player's messages are in player.go, and those for the
// model's steps in stepping.go.
type machine struct {
	config *Config
	info   *model.Info
	inputs map[string]model.Value
	input  *input.Pipeline

	now     time.Duration
	effects []effect

	position int
	hasPlace bool
	draining bool
	closed   bool

	link linkState
	// heardAt is the latest sign of life, or when the link took its present state.
	heardAt       time.Duration
	everConnected bool
	placedAt      time.Duration
	activeAt      time.Duration
	flood         floodGate

	stepper
	playout playout
}

func newMachine(config *Config, info *model.Info, inputs map[string]model.Value) (*machine, error) {
	pipeline, err := input.NewPipeline(info.Input, input.Options{
		Policy: config.InputPolicy, MaxEvents: config.MaxBufferedEvents, Width: info.Width, Height: info.Height,
	})
	if err != nil {
		return nil, err
	}
	m := &machine{config: config, info: info, inputs: inputs, input: pipeline}
	m.playout.rate = info.Rate
	m.wanted = info.AutoStart
	return m, nil
}

// handle applies one event. The effects are valid until the next call.
// Whatever is due happens before the event, so it makes no difference whether
// the timer or an event of the same instant comes first.
func (m *machine) handle(now time.Duration, e event) []effect {
	clear(m.effects)
	m.now, m.effects = now, m.effects[:0]
	m.catchUp()
	if m.closed {
		m.drop(picturesOf(e)...)
		return m.effects
	}
	if e != nil {
		m.apply(e)
		m.catchUp()
	}
	return m.effects
}

// wakeAt returns when something is next due.
func (m *machine) wakeAt() time.Duration {
	deadline, _ := m.nextDeadline()
	return min(deadline, m.playout.nextDue(), m.stepDue())
}

func (m *machine) apply(e event) {
	switch e := e.(type) {
	case lined:
		m.position = e.position
		m.note(Note{Kind: Waiting, Position: e.position})
		m.send(waitingMessage{"waiting", e.position})
	case placed:
		m.takePlace()
	case draining:
		m.drain()
	case stopped:
		m.fail(e.reason, e.cause)
	case attached:
		m.attach()
	case opened:
		m.open()
	case received:
		m.open() // a transport may deliver a message before it reports the opening
		if m.phase != phaseFailedToStart {
			m.receive(e.data)
		}
	case lost:
		m.lose(reasonDisconnected)
	case started:
		m.onStarted(e)
	case made:
		m.queue(e.pictures)
	case stepped:
		m.onStepped(e)
	case readied:
		m.onReadied(e)
	}
}

func (m *machine) catchUp() {
	for !m.closed {
		deadline, expire := m.nextDeadline()
		if deadline > m.now {
			break
		}
		expire(m)
	}
	if !m.closed {
		m.playDue()
		m.advanceRollout()
	}
}

// nextDeadline returns the earliest limit on the session, and what its passing does.
func (m *machine) nextDeadline() (at time.Duration, expire func(*machine)) {
	switch m.link {
	case linkConnecting:
		at, expire = m.heardAt+m.config.ConnectTimeout, func(m *machine) { markConnectTimeout.Hit(); m.lose(reasonTimeout) }
	case linkOpen:
		at, expire = m.heardAt+m.config.SilenceTimeout, func(m *machine) { markSilence.Hit(); m.lose(reasonTimeout) }
	case linkDetached:
		at, expire = m.heardAt+m.config.ResumeGrace, func(m *machine) { markGraceExpired.Hit(); m.close(reasonTimeout) }
	}
	if limit := m.config.TimeLimit; m.hasPlace && limit > 0 && m.placedAt+limit < at {
		at, expire = m.placedAt+limit, func(m *machine) { markTimeLimit.Hit(); m.close(reasonTimeLimit) }
	}
	if limit := m.config.IdleLimit; m.hasPlace && limit > 0 && m.activeAt+limit < at {
		at, expire = m.activeAt+limit, func(m *machine) { markIdleLimit.Hit(); m.close(reasonIdle) }
	}
	return at, expire
}

func (m *machine) takePlace() {
	m.hasPlace, m.placedAt, m.activeAt = true, m.now, m.now
	m.note(Note{Kind: Placed, Info: m.info, Inputs: m.inputs})
	if m.position > 0 {
		markPromoted.Hit()
		m.position = 0
		m.send(plainMessage{"admitted"})
	}
}

func (m *machine) drain() {
	m.draining = true
	if !m.hasPlace || m.link == linkDetached {
		m.close(reasonShutdown)
		return
	}
	m.send(plainMessage{"draining"})
}

func (m *machine) open() {
	if m.link != linkConnecting {
		return
	}
	if m.everConnected {
		markResumed.Hit()
	}
	m.link, m.heardAt, m.everConnected = linkOpen, m.now, true
	m.note(Note{Kind: Connected})
	// Tell the player what happened while there was nobody to tell.
	if m.position > 0 {
		m.send(waitingMessage{"waiting", m.position})
	}
	if m.catalogue != nil {
		m.send(m.catalogue)
	}
	if m.phase == phaseResting {
		m.send(plainMessage{"generation_complete"})
	}
	if m.draining {
		m.send(plainMessage{"draining"})
	}
}

func (m *machine) attach() {
	if m.link == linkOpen {
		markReplaced.Hit()
		m.send(closedMessage{"closed", reasonReplaced})
	}
	m.detach()
	m.link, m.heardAt = linkConnecting, m.now
}

// lose ends the session, or keeps its world for a player who may resume.
func (m *machine) lose(reason string) {
	if m.config.ResumeGrace == 0 || !m.hasPlace || !m.everConnected || m.draining {
		m.close(reason)
		return
	}
	m.detach()
}

func (m *machine) detach() {
	if m.link == linkDetached {
		return
	}
	wasOpen := m.link == linkOpen
	m.link, m.heardAt = linkDetached, m.now
	m.releaseAll()
	if wasOpen {
		m.note(Note{Kind: Detached})
	}
	m.emit(effect{kind: hangUp})
}

func (m *machine) fail(reason string, cause error) {
	if cause != nil {
		m.sendError(cause)
	}
	m.close(reason)
}

// close is the one way in which a session ends.
func (m *machine) close(reason string) {
	if !m.hasPlace {
		markLeftLine.Hit()
	}
	if m.phase == phaseStepping {
		markClosedMidStep.Hit()
	}
	if m.releaseAll() {
		markClosedWithKeys.Hit()
	}
	m.dropQueue()
	m.send(closedMessage{"closed", reason})
	m.note(Note{Kind: Closed, Text: reason, HadPlace: m.hasPlace, Held: m.input.Held()})
	m.emit(effect{kind: endSession})
	m.closed = true
}

func (m *machine) emit(e effect) { m.effects = append(m.effects, e) }

func (m *machine) note(note Note) { m.emitNoted(report, note, nil) }

func (m *machine) emitNoted(kind effectKind, note Note, picture Picture) {
	note.At, note.Generation = m.now, m.generation
	m.emit(effect{kind: kind, note: note, picture: picture})
}

// send drops a message if there is no open channel to take it.
func (m *machine) send(message any) {
	if m.link == linkOpen {
		m.emit(effect{kind: sendMessage, message: encode(message)})
	}
}

func (m *machine) sendError(err error) { m.send(errorMessage{"error", playerText(err)}) }

func (m *machine) drop(pictures ...Picture) {
	for _, picture := range pictures {
		m.emit(effect{kind: dropPicture, picture: picture})
	}
}

// picturesOf returns the pictures that an event carries, which someone must release.
func picturesOf(e event) []Picture {
	switch e := e.(type) {
	case made:
		return e.pictures
	case stepped:
		return e.pictures
	}
	return nil
}
