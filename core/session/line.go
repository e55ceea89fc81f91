package session

import (
	"crypto/subtle"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol"
)

const (
	// spotGrace is how long a visitor who left the line can come back to the same spot.
	spotGrace = 30 * time.Second
	// staysKept recent sessions' lengths go into the estimate of the wait.
	staysKept = 16
)

var markSpotKept = mark.New("manager: a visitor comes back to their spot in line")

// seat is the manager's record of a session, under its lock.
type seat struct {
	visitor    string
	placeToken string
	// order sorts the line. It is the session's number, or an earlier one's if the visitor came back.
	order int
	// answers is set once the session has a place.
	answers  *answers
	placedAt time.Time
	// newest is the latest connection, or nil once that is lost.
	newest *Conn
	// evicted means that it has been told to go, and counts no more.
	evicted bool
}

// keptSpot is where a visitor stood who has left the line.
type keptSpot struct {
	placeToken string
	order      int
	until      time.Time
}

func sameToken(a, b string) bool {
	return a != "" && subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}

func (m *Manager) places() int { return max(m.config.MaxSessions, len(m.models)) }

func (m *Manager) placesPerWorker() int { return (m.places() + len(m.models) - 1) / len(m.models) }

func (m *Manager) active() (count int) {
	for _, w := range m.workers {
		count += len(w.placed)
	}
	return count
}

func (m *Manager) everyone() []*runner {
	all := slices.Clone(m.line)
	for _, w := range m.workers {
		all = append(all, w.placed...)
	}
	return all
}

// freeWorker returns the least loaded worker that can take a player, or nil.
func (m *Manager) freeWorker() (free *worker) {
	if m.draining || m.stopped != "" || m.active() >= m.places() {
		return nil
	}
	for _, w := range m.workers {
		if w.phase == Ready && !w.stuck && len(w.placed) < m.placesPerWorker() && (free == nil || len(w.placed) < len(free.placed)) {
			free = w
		}
	}
	return free
}

// join gives a new session a place, or its spot in line.
func (m *Manager) join(r *runner) {
	spot, _ := slices.BinarySearchFunc(m.line, r.order, func(other *runner, order int) int { return other.order - order })
	m.line = slices.Insert(m.line, spot, r)
	m.moveLine(spot)
}

// moveLine fills the free places, and tells those from one spot on where they stand.
func (m *Manager) moveLine(changedFrom int) {
	for w := m.freeWorker(); w != nil && len(m.line) > 0; w = m.freeWorker() {
		m.place(m.line[0], w)
		m.line, changedFrom = slices.Delete(m.line, 0, 1), 0
	}
	if m.draining || m.stopped != "" {
		return
	}
	stay := m.meanStay()
	for spot := changedFrom; spot < len(m.line); spot++ {
		m.line[spot].post(lined{spot + 1, stay * time.Duration(spot+1) / time.Duration(m.places())})
	}
}

func (m *Manager) place(r *runner, w *worker) {
	a := &answers{runner: r, worker: w, loaded: w.loaded, logger: r.logger}
	a.lane = w.NewLane(w.loaded.info, a, r.logger)
	w.placed, r.seat.answers, r.placedAt = append(w.placed, r), a, m.clock.Now()
	r.postHolding(a.lane, placed{answers: a, info: w.loaded.info, worker: w.index})
}

// meanStay is how long a place stays taken, or 0 if nothing says.
func (m *Manager) meanStay() time.Duration {
	if len(m.stays) == 0 {
		return m.config.TimeLimit
	}
	var total time.Duration
	for _, stay := range m.stays {
		total += stay
	}
	return total / time.Duration(len(m.stays))
}

// leave frees a session's place or its spot, and moves the line up.
func (m *Manager) leave(r *runner, reason string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, connected := m.clock.Now(), r.connected.Load()
	byItself := reason != protocol.ReasonShutdown && reason != protocol.ReasonModelFailed
	changedFrom := len(m.line)
	if spot := slices.Index(m.line, r); spot >= 0 {
		m.line, changedFrom = slices.Delete(m.line, spot, spot+1), spot
		if byItself {
			m.keepSpot(r)
		}
	}
	if a := r.seat.answers; a != nil {
		// Closed first, so that the next rollout starts only after this one has gone.
		a.lane.Close(func(error) {})
		a.worker.placed = slices.DeleteFunc(a.worker.placed, func(other *runner) bool { return other == r })
		if connected && byItself {
			m.stays = keepLast(append(m.stays, now.Sub(r.placedAt)), staysKept)
		}
	}
	if !connected && byItself {
		m.strikes.add(r.visitor, now)
	}
	m.moveLine(changedFrom)
	m.checkDrained()
}

func (m *Manager) keepSpot(r *runner) {
	m.kept = keepLast(append(m.kept, keptSpot{r.placeToken, r.order, m.clock.Now().Add(spotGrace)}), m.config.MaxWaiting)
}

// takeKeptSpot returns the order of a visitor who has just left the line.
func (m *Manager) takeKeptSpot(placeToken string) (order int, kept bool) {
	i := slices.IndexFunc(m.kept, func(spot keptSpot) bool { return sameToken(placeToken, spot.placeToken) })
	if i < 0 || m.clock.Now().After(m.kept[i].until) {
		return 0, false
	}
	markSpotKept.Hit()
	order = m.kept[i].order
	m.kept = slices.Delete(m.kept, i, i+1)
	return order, true
}

// evict counts sessions that are about to end as gone, and takes them out of the line at once.
func (m *Manager) evict(leaving ...*runner) {
	for _, r := range leaving {
		r.evicted = true
	}
	evicted := func(r *runner) bool { return r.evicted }
	if spot := slices.IndexFunc(m.line, evicted); spot >= 0 {
		m.line = slices.DeleteFunc(m.line, evicted)
		m.moveLine(spot)
	}
}

func keepLast[T any](items []T, count int) []T { return items[max(len(items)-count, 0):] }

func tell(runners []*runner, e event) {
	for _, r := range runners {
		r.post(e)
	}
}
