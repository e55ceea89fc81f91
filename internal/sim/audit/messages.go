package audit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/sim/trace"
)

// Outbox holds what a client has sent on one connection and the session has not received.
type Outbox struct {
	auditor  *Auditor
	messages [][]byte
	// lapsed is set by a flood or a message of no or too many bytes, after which some may be dropped.
	lapsed bool
}

// NewOutbox starts to follow a session's new connection.
func (a *Auditor) NewOutbox(sessionID int) *Outbox {
	outbox := &Outbox{auditor: a}
	a.withBook(sessionID, func(b *book) { b.inputs.outbox, outbox.lapsed = outbox, a.loop.Now() < b.inputs.floodEnds })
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

// Resuming notes that a client is offering a session's token.
func (a *Auditor) Resuming(sessionID int) {
	a.withBook(sessionID, func(b *book) { b.resumable = true })
}

// Delivered notes that a message is being handed to a session, which may ignore it in a flood.
func (a *Auditor) Delivered(sessionID int, message []byte) {
	a.withBook(sessionID, func(b *book) {
		b.checkReleases()
		b.expectRelease(message)
	})
}

func (a *Auditor) withBook(sessionID int, do func(*book)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if b := a.books[sessionID]; b != nil && !b.closed {
		do(b)
	}
}

func (b *book) receive(message []byte) {
	b.heardAt = b.loop.Now()
	if bytes.Contains(message, []byte(`"action"`)) {
		b.ask()
	}
	b.expectRelease(message)
	outbox := b.inputs.outbox
	if outbox == nil || outbox.lapsed {
		return
	}
	if len(outbox.messages) == 0 || !bytes.Equal(outbox.messages[0], message) {
		b.broke(InputKept, "received %s, which is not the next message that its player sent", trace.Quote(string(message)))
		return
	}
	outbox.messages = outbox.messages[1:]
}

// reject gives up on the outbox at a flood, the one time that messages may be dropped.
func (b *book) reject(reason string) {
	b.count("inputs_rejected", 1)
	if !strings.Contains(reason, "max_messages_per_second") {
		return
	}
	b.inputs.floodEnds = b.loop.Now() + time.Second
	if outbox := b.inputs.outbox; outbox != nil {
		outbox.lapsed, outbox.messages = true, nil
	}
}

// expectRelease reads only the plainest form of a release, which no server could refuse.
func (b *book) expectRelease(message []byte) {
	if len(message) > b.config.MaxMessageBytes || !bytes.Contains(message, []byte(`"keyup"`)) {
		return
	}
	var release struct {
		Type   string
		Action struct{ Event, Key string }
	}
	decoder := json.NewDecoder(bytes.NewReader(message))
	decoder.DisallowUnknownFields()
	if !json.Valid(message) || decoder.Decode(&release) != nil || release.Type != "action" || release.Action.Event != "keyup" {
		return
	}
	if key := input.NormalizeKey(release.Action.Key); slices.Contains(b.inputs.latest.down, key) {
		b.inputs.owed, b.inputs.owedAt = key, b.loop.Now()
	}
}
