package audit

import (
	"maps"
	"slices"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/scenario"
)

// checkClient applies what a new session's offer said of its client.
func (b *book) checkClient() {
	client := b.clients[b.client]
	switch {
	case client == nil:
		return
	case client.Seed == nil && b.config.Seed >= 0:
		b.spec.Seed(uint64(b.config.Seed))
	case client.Seed != nil && !slices.ContainsFunc(client.Script, func(line scenario.Action) bool { return line.Do == scenario.Offer }):
		b.spec.Seed(*client.Seed) // A hand-written offer would not carry it.
	}
	b.visitor = b.visitorOf(b.client)
	held := 1
	for _, other := range b.live {
		if other.visitor == b.visitor && (other.connected || !b.world.Full) {
			held++
		}
	}
	if limit := b.config.MaxPerVisitor; limit > 0 && held > limit {
		b.broke(Places, "is number %d of one visitor, and max_per_visitor is %d", held, limit)
	}
}

// Refused checks that a client who was told that all is full had no way in.
func (a *Auditor) Refused(client string, status session.Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if status.Active < status.Places && status.WorkersReady == status.Workers {
		a.Broke(Places, "%s was refused while a place was free", client)
	}
	own, unconnected := a.visitorOf(client), map[string]int{}
	for _, b := range a.books {
		if b.connectedAt == 0 && (b.visitor == own || !b.closed && b.origin < a.loop.Now()) {
			unconnected[b.visitor]++
		}
	}
	if unconnected[own] == 0 && a.placesChangedAt < a.loop.Now() && slices.ContainsFunc(slices.Collect(maps.Values(unconnected)), func(count int) bool { return count > 1 }) {
		a.Broke(Places, "%s was refused while another visitor held several offers that had not connected", client)
	}
}

func (a *Auditor) visitorOf(client string) string {
	if plan := a.clients[client]; plan != nil && plan.Visitor != "" {
		return plan.Visitor
	}
	return client
}
