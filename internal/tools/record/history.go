package record

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
)

// history knows what a player held and had set, now or a few events ago.
type history struct {
	// limit is the size of the session's buffer, which bounds how far back anyone asks.
	limit int
	// state adds up all events before recent.
	state  state
	recent []input.Event
}

// releaseRoom allows for the releases that enter a full buffer.
const releaseRoom = 256

func (h *history) add(event input.Event) {
	if h.recent = append(h.recent, clipped(event)); len(h.recent) > h.limit+releaseRoom {
		h.state, h.recent = h.state.with(h.recent[0]), h.recent[1:]
	}
}

// keepEvents forgets a text event that a new rollout does not have, as the session does.
func (h *history) keepEvents(catalogue []input.TextEvent) {
	forget := func(events []input.Event) {
		for i, event := range events {
			if event.Kind == input.Text && !slices.ContainsFunc(catalogue, func(known input.TextEvent) bool { return known.ID == event.Text }) {
				events[i].Text = ""
			}
		}
	}
	forget(h.state)
	forget(h.recent)
}

// countFrom counts the latest events, from an instant onwards.
func (h *history) countFrom(at time.Duration) (count int) {
	for count < len(h.recent) && h.recent[len(h.recent)-1-count].At >= at {
		count++
	}
	return count
}

// stateBefore returns events that rebuild the state without the latest few.
func (h *history) stateBefore(latest int) state {
	s := slices.Clone(h.state)
	for _, event := range h.recent[:max(len(h.recent)-latest, 0)] {
		s = s.with(event)
	}
	return slices.DeleteFunc(s, func(event input.Event) bool { return event.Kind == input.Text && event.Text == "" })
}

// state has the latest event of each lasting kind, for each key and control, oldest first.
type state []input.Event

// maxState keeps a player who presses invented keys from growing it.
const maxState = 1024

func (s state) with(event input.Event) state {
	kind := event.Kind
	if kind == input.KeyUp {
		kind = input.KeyDown
	}
	s = slices.DeleteFunc(s, func(old input.Event) bool { return old.Kind == kind && old.Key == event.Key && old.Name == event.Name })
	lasts := slices.Contains([]input.Kind{input.Text, input.Pad, input.Point, input.Set, input.Prompt}, kind)
	if lasts || event.Kind == input.KeyDown && len(s) < maxState {
		event.At = 0
		s = append(s, event)
	}
	return s
}
