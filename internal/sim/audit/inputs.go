package audit

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
)

// inputLedger follows a player's events from the wire to the steps.
type inputLedger struct {
	outbox *Outbox
	// floodEnds is when the session takes every message again.
	floodEnds time.Duration
	// owed is a release that has reached the session and is not accepted yet.
	owed   string
	owedAt time.Duration
	// latest is the state after every accepted event, and sampled after those that steps have had.
	latest, sampled controls
	unsampled       []arrival
	// held is how many keys the session says are down.
	held int
}

// arrival is an accepted event. A full buffer may leave out one that changes nothing.
type arrival struct {
	input.Event
	optional bool
}

// covers reports whether events are the arrivals, in order, less some optional ones.
func covers(events []input.Event, arrivals []arrival) bool {
	for _, next := range arrivals {
		if len(events) > 0 && events[0] == next.Event {
			events = events[1:]
		} else if !next.optional {
			return false
		}
	}
	return len(events) == 0
}

// controls is a second opinion on what a run of events leaves held.
type controls struct {
	// down is in order of pressing.
	down  []string
	event string
}

func (c *controls) apply(event input.Event) {
	switch event.Kind {
	case input.KeyDown, input.KeyUp:
		c.down = slices.DeleteFunc(c.down, func(key string) bool { return key == event.Key })
		if event.Kind == input.KeyDown {
			c.down = append(c.down, event.Key)
		}
	case input.Text:
		c.event = event.Text
	}
}

var opposedKeys = [][]string{{"w", "s"}, {"a", "d", "j", "l"}, {"q", "e"}, {"i", "k"}}

// effective leaves out each key that a later one opposes.
func (c *controls) effective() []string {
	var keys []string
	for _, key := range c.down {
		for _, group := range opposedKeys {
			if slices.Contains(group, key) {
				keys = slices.DeleteFunc(keys, func(earlier string) bool { return slices.Contains(group, earlier) })
			}
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

func (b *book) checkReleases() {
	if b.inputs.owed != "" && b.inputs.owedAt < b.loop.Now() {
		b.broke(NoReleaseLost, "was sent the release of %s at %.3fs, and kept the key down", b.inputs.owed, b.inputs.owedAt.Seconds())
	}
}

func (b *book) checkAllReleased(when string) {
	if down := b.inputs.latest.down; len(down) > 0 {
		b.broke(NoReleaseLost, "%s with %v still down", when, down)
	}
}

func (b *book) accept(note *session.Note) {
	ledger, event := &b.inputs, note.Event
	b.ask()
	if event.Kind == input.KeyUp && event.Key == ledger.owed {
		ledger.owed = ""
	}
	changesNothing := event.Kind == input.KeyUp && !slices.Contains(ledger.latest.down, event.Key)
	ledger.latest.apply(event)
	if want := slices.Sorted(slices.Values(ledger.latest.down)); !slices.Equal(note.Held, want) {
		b.broke(NoReleaseLost, "takes %v to be down, and its events leave %v", note.Held, want)
	}
	b.setHeld(note.Held)
	ledger.unsampled = append(ledger.unsampled, arrival{event, changesNothing})
	if !b.placed || b.resting {
		ledger.takeBefore(event.At + 1)
	}
}

func (b *book) ask() {
	if !b.asked {
		b.asked, b.activeAt = true, b.loop.Now()
	}
}

func (b *book) setHeld(keys []string) {
	b.count("keys_held", len(keys)-b.inputs.held)
	b.inputs.held = len(keys)
}

func (l *inputLedger) takeBefore(end time.Duration) (taken []arrival) {
	l.unsampled = slices.DeleteFunc(l.unsampled, func(event arrival) bool {
		if event.At < end {
			l.sampled.apply(event.Event)
			taken = append(taken, event)
		}
		return event.At < end
	})
	return taken
}

// checkSample holds a step's input to the events that arrived before its window's end.
func (b *book) checkSample(note *session.Note, r *rollout) {
	sample, ledger := note.Sample, &b.inputs
	due := ledger.takeBefore(sample.Window.End())
	want := ledger.sampled.effective()
	stuck := slices.IndexFunc(sample.Keys, func(key string) bool { return !slices.Contains(ledger.sampled.down, key) })
	// A full buffer still takes the release of each key, and of the gamepad.
	room := b.config.MaxBufferedEvents + len(b.info.Input.Keys) + 1
	switch {
	case stuck >= 0:
		b.broke(NoReleaseLost, "gave step %d the key %s, which had been released", note.Step, sample.Keys[stuck])
	case !slices.Equal(sample.Keys, want):
		b.broke(InputKept, "gave step %d the keys %v, and the player was holding %v", note.Step, sample.Keys, want)
	case !covers(note.Arrivals, due) || len(sample.Events) != len(note.Arrivals):
		b.broke(InputKept, "gave step %d %d events, which are not the %d that had arrived for it", note.Step, len(sample.Events), len(due))
	case sample.Event != ledger.sampled.event && !r.tailored:
		b.broke(InputKept, "gave step %d the text event %q, and the player's is %q", note.Step, sample.Event, ledger.sampled.event)
	case len(sample.Events) > room:
		b.broke(QueueBounds, "buffered %d events, and max_buffered_events is %d", len(sample.Events), b.config.MaxBufferedEvents)
	default:
		b.checkPolicy(note)
	}
}

func (b *book) checkPolicy(note *session.Note) {
	sample, eager := note.Sample, b.config.InputPolicy == input.Eager
	for i, event := range sample.Events {
		if !eager && event != note.Arrivals[i] {
			b.broke(InputKept, "moved an event by %v under the aligned policy", event.At-note.Arrivals[i].At)
		}
		holds := func(segment input.Segment) bool { return slices.Contains(segment.Keys, event.Key) }
		if eager && event.Kind == input.KeyDown && !slices.ContainsFunc(sample.Segments, holds) {
			b.broke(InputKept, "lost a tap of %s in step %d under the eager policy", event.Key, note.Step)
		}
	}
}
