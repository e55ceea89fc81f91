package session

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/internal/base/mailbox"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol"
)

// runner owns one machine. On one goroutine and with one timer, it feeds it
// events and carries out its effects.
type runner struct {
	manager *Manager
	id      int
	label   string
	token   string
	origin  time.Time
	logger  *slog.Logger
	inbox   *mailbox.Mailbox[letter]
	done    chan struct{}

	// connected is set once any of its connections has opened.
	connected atomic.Bool
	reason    atomic.Pointer[string]
	seat

	machine *machine
	conn    *Conn
	// answers is set once the session has a place.
	answers   *answers
	outlook   host.Outlook
	loadFiles func() error
	perf      perfLog
	pace      pace
}

// letter is an event, and the connection that it came from, if any.
type letter struct {
	event event
	from  *Conn
	// holds is a lane that is held until the event has been handled.
	holds *host.Lane
}

// post tells the session something. Once it has ended, the event is thrown away.
func (r *runner) post(e event) {
	if !r.inbox.Post(letter{event: e}) {
		releaseAll(picturesOf(e))
	}
}

// postHolding keeps the worker from choosing its next call until the session has had its say.
func (r *runner) postHolding(lane *host.Lane, e event) {
	if lane.Hold(); !r.inbox.Post(letter{event: e, holds: lane}) {
		lane.Release()
	}
}

func (r *runner) run() {
	defer close(r.done)
	clk := r.manager.clock
	timer := clk.Timer(r.manager.config.ConnectTimeout)
	armedFor := never
	for !r.machine.closed {
		if next, ok := r.inbox.Take(); ok {
			r.open(next)
			continue
		}
		if wakeAt := r.machine.wakeAt(); wakeAt != armedFor {
			armedFor = wakeAt
			timer.Reset(clk.Until(r.origin.Add(wakeAt)))
		}
		select {
		case <-r.inbox.Ready():
		case <-timer.C:
			armedFor = never
			r.handle(nil)
		}
	}
	r.inbox.Close()
	for next, ok := r.inbox.Take(); ok; next, ok = r.inbox.Take() {
		r.open(next)
	}
}

func (r *runner) open(l letter) {
	if l.holds != nil {
		defer l.holds.Release()
	}
	if place, isPlace := l.event.(placed); isPlace {
		r.answers, place.err = place.answers, r.readFiles()
		l.event = place
	}
	if _, isMessage := l.event.(received); isMessage {
		<-l.from.unread
	}
	if l.from == nil {
		r.handle(l.event)
		return
	}
	// What is due may hang up on this very connection.
	r.handle(nil)
	if attach, isNew := l.event.(attached); isNew {
		if attach.inputs != nil {
			r.loadFiles = attach.loadFiles
		}
		if r.answers != nil {
			if err := r.readFiles(); err != nil {
				r.handle(stopped{protocol.ReasonModelFailed, err})
			}
		}
		r.handle(l.event)
		if r.conn = l.from; r.machine.closed {
			r.hangUp()
		}
	} else if l.from == r.conn {
		r.handle(l.event)
	}
}

func (r *runner) readFiles() error {
	load := r.loadFiles
	if r.loadFiles = nil; load == nil || r.machine.closed {
		return nil
	}
	if err := load(); err != nil {
		r.logger.Error("a player's files cannot be read", "error", err.Error())
		return errors.New("the server could not read your files")
	}
	return nil
}

func (r *runner) handle(e event) {
	effects := r.machine.handle(r.manager.clock.Since(r.origin), e)
	for i := range effects {
		r.perform(&effects[i])
	}
	if r.answers == nil {
		return
	}
	if outlook := r.machine.outlook(r.origin); outlook != r.outlook {
		r.outlook = outlook
		r.answers.lane.Expect(outlook)
	}
}

func (r *runner) perform(e *effect) {
	switch e.kind {
	case sendMessage:
		r.conn.transport.Send(e.note.Message)
		r.report(&e.note)
	case playFrame:
		if r.conn != nil {
			e.note.Delivered = r.conn.transport.Play(Frame{e.note.RTP, e.note.Number, e.picture})
		} else {
			e.picture.Release()
		}
		r.report(&e.note)
	case dropPicture:
		e.picture.Release()
	case report:
		r.report(&e.note)
	case startRollout:
		e.start.Session = r.id
		r.answers.lane.Start(e.start)
	case withdrawStart:
		r.answers.lane.WithdrawStart()
	case stepModel:
		r.answers.step.Store(int64(e.step.Index))
		r.answers.lane.Step(e.step, r.origin.Add(e.deadline))
	case remakeStep:
		r.answers.lane.Remake(e.step)
	case hangUp:
		r.hangUp()
	case endSession:
		// In this order, a player who sees the line drop finds the place free.
		r.reason.Store(new(e.note.Text))
		r.manager.leave(r, e.note.Text)
		r.hangUp()
	}
}

func (r *runner) hangUp() {
	if r.conn != nil {
		r.conn.transport.Close()
		r.conn = nil
	}
}

func (r *runner) report(note *Note) {
	note.Session, note.Label, note.Origin = r.id, r.label, r.origin
	switch note.Kind {
	case Placed:
		r.logger.Info("session started", "client", r.label)
	case Closed:
		r.logger.Info("session ended", "reason", note.Text, "after", note.At.Round(time.Millisecond))
	}
	r.perf.observe(note)
	r.pace.observe(note, r.answers)
	for _, observe := range r.manager.observers {
		observe(note)
	}
}

func releaseAll(pictures []Picture) {
	for _, picture := range pictures {
		picture.Release()
	}
}
