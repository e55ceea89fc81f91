package session

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol"
)

const (
	strikeLife = time.Minute
	maxStrikes = 4096
)

var markGaveWay = mark.New("manager: an offer that has not connected gives way")

// strikes are the recent offers that ended without ever connecting, oldest first.
type strikes []strike

type strike struct {
	visitor string
	at      time.Time
}

func (s *strikes) add(visitor string, now time.Time) {
	if visitor != "" {
		*s = keepLast(append(*s, strike{visitor, now}), maxStrikes)
	}
}

// makeRoom ends one unconnected offer of the visitor with the most such offers,
// now and lately, if that is at least two more than the newcomer has. So one
// address cannot fill the server with offers, and any number of real players can share one.
func (m *Manager) makeRoom(newcomer string) bool {
	now := m.clock.Now()
	m.strikes = slices.DeleteFunc(m.strikes, func(s strike) bool { return now.Sub(s.at) > strikeLife })
	offers := slices.DeleteFunc(m.everyone(), func(r *runner) bool { return r.connected.Load() || r.evicted || r.visitor == "" })
	counts := map[string]int{}
	for _, s := range m.strikes {
		counts[s.visitor]++
	}
	for _, r := range offers {
		counts[r.visitor]++
	}
	var chosen *runner
	for _, r := range offers {
		count := counts[r.visitor]
		if count >= counts[newcomer]+2 && (chosen == nil || count > counts[chosen.visitor] || count == counts[chosen.visitor] && r.id < chosen.id) {
			chosen = r
		}
	}
	if chosen == nil {
		return false
	}
	markGaveWay.Hit()
	chosen.post(stopped{reason: protocol.ReasonTimeout})
	m.evict(chosen)
	return true
}

func (m *Manager) sessionsOf(visitor string) (count int) {
	for _, r := range m.everyone() {
		if r.visitor == visitor && !r.evicted {
			count++
		}
	}
	return count
}
