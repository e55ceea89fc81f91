package session

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol"
)

const never = time.Duration(math.MaxInt64)

var (
	markConnectTimeout = mark.New("session: an offer never connects")
	markSilence        = mark.New("session: a player falls silent")
	markTimeLimit      = mark.New("session: the time limit passes")
	markIdleLimit      = mark.New("session: the idle limit passes")
	markGraceExpired   = mark.New("session: nobody resumes in time")
	markAbsent         = mark.New("session: offers keep coming and none connects")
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
type machine struct {
	config *Config
	info   *model.Info
	inputs map[string]model.Value
	input  *input.Pipeline
	policy input.Policy
	// givenSeed is every rollout's, or nil if each draws one from seeds.
	givenSeed *uint64
	seeds     rand.PCG
	timeLimit time.Duration

	now     time.Duration
	effects []effect

	// waiting is the latest news of the line.
	waiting  protocol.Waiting
	hasPlace bool
	draining bool
	closed   bool

	link linkState
	// heardAt is the latest sign of life, or when the link took its present state.
	heardAt time.Duration
	// absentSince is when a link was last open, or the session began.
	absentSince   time.Duration
	everConnected bool
	placedAt      time.Duration
	activeAt      time.Duration
	flood         floodGate
	reflections   []reflection

	stepper
	playout playout
}

func newMachine(config *Config, info *model.Info, inputs map[string]model.Value) (*machine, error) {
	policy := config.policyFor(info)
	pipeline, err := input.NewPipeline(info.Input, input.Options{
		Policy: policy, MaxEvents: config.MaxBufferedEvents, Width: info.Width, Height: info.Height,
	})
	if err != nil {
		return nil, err
	}
	m := &machine{config: config, info: info, inputs: inputs, input: pipeline, policy: policy, timeLimit: config.TimeLimit}
	if config.Seed >= 0 {
		m.givenSeed = new(uint64(config.Seed))
	}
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
		m.waiting = protocol.Waiting{Position: e.position, WaitS: e.wait.Round(time.Second).Seconds()}
		m.note(Note{Kind: Waiting, Position: e.position})
		m.send(m.waiting)
	case placed:
		m.takePlace(e)
	case draining:
		m.drain()
	case stopped:
		m.fail(e.reason, e.cause)
	case attached:
		m.attach(e)
	case opened:
		m.open()
	case received:
		m.open() // a transport may deliver a message before it reports the opening
		if m.phase != phaseFailedToStart {
			m.receive(e.data)
		}
	case lost:
		m.lose(protocol.ReasonDisconnected)
	case started:
		m.onStarted(e)
	case made:
		m.queue(e.pictures)
	case stepped:
		m.onStepped(e)
	case readied:
		m.onReadied(e)
	case invited:
		switch e.to {
		case host.ToRemake:
			m.beginRemake()
		case host.ToStep:
			m.stepEarly()
		}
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
		at, expire = m.heardAt+m.config.ConnectTimeout, func(m *machine) { markConnectTimeout.Hit(); m.lose(protocol.ReasonTimeout) }
	case linkOpen:
		at, expire = m.heardAt+m.config.SilenceTimeout, func(m *machine) { markSilence.Hit(); m.lose(protocol.ReasonTimeout) }
	case linkDetached:
		at, expire = m.heardAt+m.config.ResumeGrace, func(m *machine) { markGraceExpired.Hit(); m.close(protocol.ReasonTimeout) }
	}
	// Room for one fallback to another transport. Offers that never connect cannot hold on for longer.
	if end := m.absentSince + m.config.ResumeGrace + 2*m.config.ConnectTimeout; m.link != linkOpen && end < at {
		at, expire = end, func(m *machine) { markAbsent.Hit(); m.close(protocol.ReasonTimeout) }
	}
	if limit := m.timeLimit; m.hasPlace && limit > 0 && m.placedAt+limit < at {
		at, expire = m.placedAt+limit, func(m *machine) { markTimeLimit.Hit(); m.close(protocol.ReasonTimeLimit) }
	}
	if limit := m.config.IdleLimit; m.hasPlace && limit > 0 && m.activeAt+limit < at {
		at, expire = m.activeAt+limit, func(m *machine) { markIdleLimit.Hit(); m.close(protocol.ReasonIdle) }
	}
	return at, expire
}

func (m *machine) takePlace(e placed) {
	m.hasPlace, m.placedAt, m.activeAt, m.info = true, m.now, m.now, cmp.Or(e.info, m.info)
	if e.err != nil {
		m.phase, m.startErr, m.inputs = phaseFailedToStart, e.err, nil
	}
	m.note(Note{Kind: Placed, Info: m.info, Inputs: m.inputs, Policy: m.policy, Worker: e.worker})
	if m.waiting.Position > 0 {
		markPromoted.Hit()
		m.waiting = protocol.Waiting{}
		m.send(protocol.Admitted{})
	}
	m.sendTimeLimit()
}

func (m *machine) sendTimeLimit() {
	if m.hasPlace && m.timeLimit > 0 {
		m.send(protocol.TimeLimit{RemainingS: (m.placedAt + m.timeLimit - m.now).Round(time.Millisecond).Seconds()})
	}
}

// sendState tells a page what the model's next step will get.
func (m *machine) sendState() {
	if spec := &m.info.Input; spec.LivePrompt || len(spec.Controls) > 0 {
		controls := map[string]any{}
		maps.Copy(controls, m.input.Controls())
		m.send(protocol.State{Event: protocol.Nullable(m.input.ActiveEvent()), Prompt: m.input.Prompt(), Controls: controls})
	}
}

func (m *machine) drain() {
	m.draining = true
	if !m.hasPlace || m.link == linkDetached {
		m.close(protocol.ReasonShutdown)
		return
	}
	m.send(protocol.Draining{})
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
	if m.waiting.Position > 0 {
		m.send(m.waiting)
	}
	m.sendTimeLimit()
	if m.catalogue != nil {
		m.send(*m.catalogue)
	}
	if m.everStarted {
		m.sendState()
	}
	if m.phase == phaseResting {
		m.send(protocol.GenerationComplete{})
	}
	if m.draining {
		m.send(protocol.Draining{})
	}
}

func (m *machine) attach(e attached) {
	if m.link == linkOpen {
		markReplaced.Hit()
		m.send(protocol.Closed{Reason: protocol.ReasonReplaced})
	}
	m.detach()
	m.link, m.heardAt = linkConnecting, m.now
	if e.inputs == nil {
		return
	}
	if m.inputs, m.givenSeed = e.inputs, cmp.Or(e.seed, m.givenSeed); m.hasPlace {
		m.activeAt = m.now
		m.reset()
	}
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
		m.absentSince, m.reflections = m.now, nil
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
	m.send(protocol.Closed{Reason: reason})
	m.note(Note{Kind: Closed, Text: reason, HadPlace: m.hasPlace, Held: m.input.Held()})
	m.emit(effect{kind: endSession, note: Note{Text: reason}})
	m.closed = true
}

func (m *machine) emit(e effect) { m.effects = append(m.effects, e) }

func (m *machine) note(note Note) { m.emitNoted(report, note, nil) }

func (m *machine) emitNoted(kind effectKind, note Note, picture Picture) {
	note.At, note.Generation = m.now, m.generation
	m.emit(effect{kind: kind, note: note, picture: picture})
}

// send drops a message if there is no open channel to take it.
func (m *machine) send(message protocol.ServerMessage) {
	if m.link == linkOpen {
		m.emitNoted(sendMessage, Note{Kind: Sent, Message: protocol.Encode(message)}, nil)
	}
}

func (m *machine) sendError(err error) { m.send(protocol.Error{Message: playerText(err)}) }

// playerText bounds an error's length. The log has all of it.
func playerText(err error) string { return fmt.Sprintf("%.1000s", err.Error()) }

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
