package server

import (
	"cmp"
	"sync"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server/upload"
)

const (
	// rememberedEndings is how many closed sessions can still tell a spectator why they ended.
	rememberedEndings = 1024
	// spotGrace is how long the session manager keeps the spot of someone who left the line.
	spotGrace = 30 * time.Second
)

// roster is what the server knows about sessions beyond their rules: whose
// they are, their files on disk, why they ended, and how much of each ticket is used.
type roster struct {
	clock clock.Clock

	mu       sync.Mutex
	visits   map[int]*visit
	ended    []int
	byHolder map[string]*visit
	bySecret map[string]*visit
	uses     map[string]*ticketUse
	sweepAt  int
}

// visit is one session. Its notes may come before or after its offer is recorded.
type visit struct {
	number                  int
	files                   *upload.Files
	resumeToken, placeToken string
	// These two are set for a ticket's session.
	holder string
	use    *ticketUse

	placed time.Time
	played time.Duration
	reason string // set once it has closed
}

func newRoster(clk clock.Clock) *roster {
	return &roster{clock: clk, visits: map[int]*visit{}, byHolder: map[string]*visit{}, bySecret: map[string]*visit{},
		uses: map[string]*ticketUse{}}
}

func (r *roster) visitOf(number int) *visit {
	if r.visits[number] == nil {
		r.visits[number] = &visit{number: number}
	}
	return r.visits[number]
}

func (r *roster) observe(note *session.Note) {
	if note.Kind != session.Placed && note.Kind != session.Closed {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	v, now := r.visitOf(note.Session), note.Origin.Add(note.At)
	if note.Kind == session.Placed {
		if v.placed.IsZero() {
			v.placed = now
		}
		return
	}
	if v.reason = note.Text; !v.placed.IsZero() {
		v.played = now.Sub(v.placed)
	}
	r.settle(v)
	if r.ended = append(r.ended, v.number); len(r.ended) > rememberedEndings {
		delete(r.visits, r.ended[0])
		r.ended = r.ended[1:]
	}
}

// settle frees what a closed session held, and charges its ticket.
func (r *roster) settle(v *visit) {
	if v.files != nil {
		v.files.Close()
	}
	if r.byHolder[v.holder] == v {
		delete(r.byHolder, v.holder)
	}
	if v.use != nil {
		v.use.played += v.played
		if v.use.visit == v {
			v.use.visit = nil
		}
		if v.placed.IsZero() {
			v.use.spot, v.use.spotUntil = v.placeToken, r.clock.Now().Add(spotGrace)
		}
	}
	delete(r.bySecret, v.resumeToken)
	delete(r.bySecret, v.placeToken)
	*v = visit{number: v.number, reason: v.reason}
}

// record notes an admitted offer, and takes over its files.
func (r *roster) record(c caller, conn *session.Conn, files *upload.Files) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.visitOf(conn.Session())
	if !files.Empty() {
		if v.files != nil {
			v.files.Close()
		}
		v.files = files
	}
	v.resumeToken, v.placeToken = conn.ResumeToken(), conn.PlaceToken()
	r.bySecret[v.placeToken], r.bySecret[cmp.Or(v.resumeToken, v.placeToken)] = v, v
	if c.ticket != nil {
		if v.use == nil {
			v.use = r.useOf(c.ticket)
			v.use.visit, v.use.spotUntil = v, time.Time{}
		}
		v.holder, r.byHolder[c.visitor] = c.visitor, v
	}
	if v.reason != "" {
		r.settle(v)
	}
}

// reasonOf returns why a session closed, or nothing if it is open or long gone.
func (r *roster) reasonOf(number int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if v := r.visits[number]; v != nil {
		return v.reason
	}
	return ""
}
