package audit

import (
	"bytes"

	"github.com/worldtick/worldtick/internal/sim/trace"
)

// Outbox holds what a client has sent on one connection and the session has not received.
type Outbox struct {
	auditor  *Auditor
	messages [][]byte
	// lapsed is set by a message of no or too many bytes, after which some may be dropped.
	lapsed bool
}

// NewOutbox starts to follow a session's new connection.
func (a *Auditor) NewOutbox(sessionID int) *Outbox {
	outbox := &Outbox{auditor: a}
	a.withBook(sessionID, func(b *book) { b.outbox = outbox })
	return outbox
}

// Add notes a message as sent.
func (o *Outbox) Add(message []byte) {
	o.auditor.locked(func() {
		o.lapsed = o.lapsed || len(message) == 0 || len(message) > o.auditor.config.MaxMessageBytes
		if !o.lapsed {
			o.messages = append(o.messages, message)
		}
	})
}

// Resuming notes that a client is offering one of a session's tokens.
func (a *Auditor) Resuming(sessionID int) {
	a.withBook(sessionID, func(b *book) { b.spec.Resuming() })
}

func (a *Auditor) withBook(sessionID int, do func(*book)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if b := a.books[sessionID]; b != nil && !b.closed {
		do(b)
	}
}

func (b *book) receive(message []byte) {
	outbox := b.outbox
	if outbox == nil || outbox.lapsed {
		return
	}
	if len(outbox.messages) == 0 || !bytes.Equal(outbox.messages[0], message) {
		b.broke(InputKept, "received %s, which is not the next message that its player sent", trace.Quote(string(message)))
		return
	}
	outbox.messages = outbox.messages[1:]
}
