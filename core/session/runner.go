package session

import (
	"log/slog"
	"time"

	"github.com/worldtick/worldtick/internal/base/mailbox"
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

	machine *machine
	calls   calls
	conn    *Conn
	perf    perfLog
}

// letter is an event, and the connection that it came from, if any.
type letter struct {
	event event
	from  *Conn
}

// post tells the session something. Once it has ended, the event is thrown away.
func (r *runner) post(e event) {
	if !r.inbox.Post(letter{event: e}) {
		releaseAll(picturesOf(e))
	}
}

func (r *runner) run() {
	defer close(r.done)
	clk := r.manager.clock
	timer := clk.Timer(r.manager.config.ConnectTimeout)
	defer timer.Stop()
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
	if _, isMessage := l.event.(received); isMessage {
		<-l.from.unread
	}
	if l.from == nil {
		r.handle(l.event)
		return
	}
	// What is due may hang up on this very connection.
	r.handle(nil)
	if _, isNew := l.event.(attached); isNew {
		r.handle(l.event)
		if r.conn = l.from; r.machine.closed {
			r.hangUp()
		}
	} else if l.from == r.conn {
		r.handle(l.event)
	}
}

func (r *runner) handle(e event) {
	effects := r.machine.handle(r.manager.clock.Since(r.origin), e)
	for i := range effects {
		r.perform(&effects[i])
	}
}

func (r *runner) perform(e *effect) {
	switch e.kind {
	case sendMessage:
		r.conn.transport.Send(e.message)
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
		r.calls.start(e.start)
	case stepModel:
		r.calls.step(e.step)
	case hangUp:
		r.hangUp()
	case endSession:
		// In this order, the next rollout starts only after this one has closed,
		// and a player who sees the line drop finds the place free.
		r.calls.end()
		r.manager.leave(r)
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
	for _, observe := range r.manager.observers {
		observe(note)
	}
}

func releaseAll(pictures []Picture) {
	for _, picture := range pictures {
		picture.Release()
	}
}
