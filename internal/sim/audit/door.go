package audit

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/session"
)

// Door holds each answer to an offer to the rules of admission: tokens, kept
// spots, the limit for a visitor, and whose offer gives way when all is full.
// It must see every call of Admit, each while the world is at rest.
type Door struct {
	auditor *Auditor

	mu     sync.Mutex
	guests map[int]*guest
	// kept are the latest to have left the line, and noShows those who ended without connecting.
	kept, noShows []*guest
	// Until unsureUntil, somebody may have left the line in a way that no note tells.
	closedAt, unsureUntil time.Duration
}

// guest is one session. order is its number, or that of the one whose spot it came back to.
type guest struct {
	id, order, position     int
	visitor, place, resume  string
	opened, placed, gaveWay bool
	leftAt                  time.Duration
}

// Door returns a new Door, whose Observe must follow the Auditor's.
func (a *Auditor) Door() *Door {
	return &Door{auditor: a, guests: map[int]*guest{}, closedAt: -1, unsureUntil: -1}
}

// Observe is a session.Observer.
func (d *Door) Observe(note *session.Note) {
	if !slices.Contains([]session.NoteKind{session.Waiting, session.Placed, session.Connected, session.Closed}, note.Kind) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	g, now := d.guests[note.Session], d.auditor.loop.Now()
	if g == nil {
		return // Admit has said that it should not exist.
	}
	switch note.Kind {
	case session.Waiting:
		g.position = note.Position
	case session.Placed:
		g.placed = true
	case session.Connected:
		g.opened = true
	default:
		delete(d.guests, g.id)
		if g.leftAt = now; note.Text != "shutdown" && note.Text != "model_failed" {
			d.remember(g)
		}
		d.closedAt = now
	}
}

func (d *Door) remember(g *guest) {
	if !g.opened && g.visitor != "" {
		d.noShows = append(d.noShows, g)
	}
	if g.placed || g.gaveWay {
		return
	}
	if d.closedAt == g.leftAt { // It may have been given a place that it never saw.
		d.unsureUntil = g.leftAt + spotGrace
	}
	d.kept = append(d.kept, g)
	d.kept = d.kept[max(len(d.kept)-d.auditor.config.MaxWaiting, 0):]
}

// Admit puts a request to the manager, and checks the answer.
func (d *Door) Admit(manager *session.Manager, request session.Request) (*session.Conn, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := manager.Status()
	conn, err := manager.Admit(request)
	admitted := 0
	if err == nil {
		admitted = conn.Session()
	}
	broke := func(format string, args ...any) {
		d.auditor.Broke(Places, "%s got session %d and the error %v, "+format, append([]any{request.Label, admitted, err}, args...)...)
	}
	shut := before.Phase == session.Draining || before.Phase == session.Stopped
	if errors.Is(err, session.ErrBadInputs) || errors.Is(err, session.ErrNotReady) && (shut || request.Place == "") {
		return conn, err
	}
	if own := d.find(func(g *guest) bool {
		return g.place == request.Place || g.placed && g.resume != "" && g.resume == request.Resume
	}); own != nil {
		if admitted != own.id {
			broke("with a token of session %d", own.id)
		}
		return conn, err
	}
	if request.Resume != "" != errors.Is(err, session.ErrUnknownResume) || d.guests[admitted] != nil {
		broke("with no token of a session that goes on")
	}
	limit := cmp.Or(request.MaxPerVisitor, d.auditor.config.MaxPerVisitor)
	held := d.count(func(g *guest) bool { return g.visitor == request.Visitor })
	if over := limit > 0 && request.Visitor != "" && held >= limit; request.Resume == "" && over != errors.Is(err, session.ErrVisitorLimit) {
		broke("with %d sessions of its visitor open", held)
	}
	order := admitted
	if err == nil || errors.Is(err, session.ErrFull) || errors.Is(err, session.ErrNotReady) {
		order = cmp.Or(d.checkRoom(&request, before, err, broke), admitted)
	}
	if err == nil {
		d.guests[admitted] = &guest{id: admitted, order: order, visitor: request.Visitor, place: conn.PlaceToken(), resume: conn.ResumeToken()}
		d.auditor.loop.After(0, math.MaxUint64, d.checkSettled)
	}
	return conn, err
}

// checkRoom checks whether a newcomer should have got in, and returns the order of a spot that was kept for it.
func (d *Door) checkRoom(request *session.Request, before session.Status, err error, broke func(string, ...any)) (order int) {
	now := d.auditor.loop.Now()
	i := slices.IndexFunc(d.kept, func(g *guest) bool { return g.place == request.Place && now <= g.leftAt+spotGrace })
	if i >= 0 {
		order = d.kept[i].order
		d.kept = slices.Delete(d.kept, i, i+1)
	}
	lineIsFull, allUp := before.Waiting >= d.auditor.config.MaxWaiting, before.WorkersReady == before.Workers
	switch {
	case now <= d.unsureUntil && request.Place != "" || i < 0 && lineIsFull && before.Active < before.Places && !allUp:
		d.unsureUntil = math.MaxInt64 // Its order is not known, nor whether an offer gave way.
	case i >= 0:
		if err != nil {
			broke("though its spot in line was kept")
		}
	case errors.Is(err, session.ErrNotReady):
		if before.Phase == session.Ready && !before.Stuck {
			broke("from a server that is ready")
		}
	case lineIsFull && before.Active >= before.Places:
		greediest := d.greediest(request.Visitor)
		if greediest != nil {
			greediest.gaveWay = true
		}
		if (greediest != nil) != (err == nil) {
			broke("when all was full, and the offer to give way was %+v", greediest)
		}
	case err != nil:
		broke("when there was room")
	}
	return order
}

// greediest returns the oldest open offer of the visitor who has made the most in a minute that did not connect,
// if that is at least two more than the newcomer has.
func (d *Door) greediest(newcomer string) (chosen *guest) {
	d.noShows = slices.DeleteFunc(d.noShows, func(g *guest) bool { return d.auditor.loop.Now() > g.leftAt+time.Minute })
	offers := map[string]int{}
	for _, g := range d.noShows {
		offers[g.visitor]++
	}
	var open []*guest
	for _, g := range d.guests {
		if !g.opened && g.visitor != "" {
			offers[g.visitor]++
			open = append(open, g)
		}
	}
	slices.SortFunc(open, func(a, b *guest) int { return cmp.Or(offers[b.visitor]-offers[a.visitor], a.id-b.id) })
	if len(open) == 0 || offers[open[0].visitor] < offers[newcomer]+2 {
		return nil
	}
	return open[0]
}

// checkSettled looks at the line once all that an admission causes has happened.
func (d *Door) checkSettled() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if stayed := d.find(func(g *guest) bool { return g.gaveWay }); stayed != nil {
		d.auditor.Broke(Places, "session %d goes on, though its offer was the one to give way", stayed.id)
	}
	if d.auditor.loop.Now() <= d.unsureUntil {
		return
	}
	if misplaced := d.find(func(g *guest) bool {
		return !g.placed && g.position != 1+d.count(func(other *guest) bool { return !other.placed && other.order < g.order })
	}); misplaced != nil {
		d.auditor.Broke(Places, "session %d has position %d, which is not its turn by the time that it first came", misplaced.id, misplaced.position)
	}
}

// find returns the oldest guest that fits, or nil.
func (d *Door) find(fits func(*guest) bool) (found *guest) {
	for _, g := range d.guests {
		if (found == nil || g.id < found.id) && fits(g) {
			found = g
		}
	}
	return found
}

func (d *Door) count(fits func(*guest) bool) (count int) {
	for _, g := range d.guests {
		if fits(g) {
			count++
		}
	}
	return count
}
