package input

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
)

var markEagerSqueeze = mark.New("input: eager squeezes skipped time into a window")

// resample applies a window's key edges to the keyboard and returns the
// stretches between them. Every edge inside the window splits a segment, even
// one that changes nothing, as the camera's steps depend on the splits.
func resample(keys *keyboard, window Window, events []Event, supported func(string) bool) []Segment {
	var segments []Segment
	start := window.Start()
	for _, event := range events {
		if !event.Kind.isEdge() {
			continue
		}
		if event.At > start {
			segments = append(segments, Segment{start, event.At, keys.effective()})
			start = event.At
		}
		if supported(event.Key) {
			keys.apply(event)
		}
	}
	return append(segments, Segment{start, window.End(), keys.effective()})
}

// isEdge counts an unknown kind as an edge that is ignored.
func (k Kind) isEdge() bool { return k != Text && k != Look && k != Pad }

// hasten is the Eager policy. It moves events so that the first edge lands on
// the window's start, and keeps their spacing. Edges from skipped time come
// along, squeezed if they must be, so that no tap is lost.
func hasten(window Window, arrivals []Event) []Event {
	first := slices.IndexFunc(arrivals, func(event Event) bool { return event.Kind.isEdge() || event.Kind == Pad })
	if first < 0 {
		return arrivals
	}
	start, end, count := window.Start(), window.End(), time.Duration(len(arrivals))
	origin := arrivals[first].At
	span, room := arrivals[count-1].At-origin, max(end-start-count, 0)
	squeeze := 1.0
	if span > room {
		markEagerSqueeze.Hit()
		squeeze = float64(room) / float64(span)
	}
	events := slices.Clone(arrivals)
	earliest := start
	for i := range events {
		at := start + time.Duration(float64(events[i].At-origin)*squeeze)
		events[i].At = min(max(at, earliest), end-1)
		earliest = events[i].At
		if events[i].Kind == KeyDown {
			earliest++ // a press and release of one instant still get a segment
		}
	}
	return events
}
