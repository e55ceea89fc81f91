package input

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
)

var (
	markEagerSqueeze = mark.New("input: eager squeezes skipped time into a window")
	markSkippedTap   = mark.New("input: a tap in skipped time shows on the first frame")
)

// resample applies a window's key edges to the keyboard and returns the
// stretches between them. Every edge inside the window splits a segment, even
// one that changes nothing, as the camera's steps depend on the splits.
func resample(keys *keyboard, window Window, events []Event, spec *Spec) []Segment {
	var segments []Segment
	start, opposed := window.Start(), spec.OpposedKeys()
	// taps came and went in skipped time, and are held for the first frame.
	var pressed, taps keyboard
	cutAt := func(end time.Duration) {
		if len(taps) > 0 && start < end {
			markSkippedTap.Hit()
			held := slices.Clone(*keys)
			for _, key := range taps {
				held.apply(Event{Kind: KeyDown, Key: key})
			}
			until := min(end, window.boundary(1))
			segments = append(segments, Segment{start, until, held.effective(opposed)})
			if start = until; start == window.boundary(1) {
				taps = nil
			}
		}
		if start < end {
			segments = append(segments, Segment{start, end, keys.effective(opposed)})
			start = end
		}
	}
	for _, event := range events {
		if !event.Kind.isEdge() {
			continue
		}
		cutAt(event.At)
		if !spec.hasKey(event.Key) {
			continue
		}
		keys.apply(event)
		if event.At < window.Start() && event.Kind == KeyDown {
			pressed.apply(event)
			taps.apply(Event{Kind: KeyUp, Key: event.Key})
		} else if event.At <= window.Start() && event.Kind == KeyUp && slices.Contains(pressed, event.Key) {
			taps.apply(Event{Kind: KeyDown, Key: event.Key})
		}
	}
	cutAt(window.End())
	return segments
}

// isEdge counts an unknown kind as an edge that is ignored.
func (k Kind) isEdge() bool {
	return !slices.Contains([]Kind{Text, Look, Pad, Wheel, Point, Set, Prompt}, k)
}

// hasten is the Eager policy. It moves events so that the first edge lands on
// the window's start. Edges from skipped time come along, so no tap is lost.
func hasten(window Window, arrivals []Event) []Event {
	first := slices.IndexFunc(arrivals, func(event Event) bool { return event.Kind.isEdge() || event.Kind == Pad })
	if first < 0 {
		return arrivals
	}
	return move(arrivals, first, window.Start(), window.End())
}

// move returns events shifted so that one of them lands on start. They keep
// their spacing, squeezed if they would not all fit before end.
func move(arrivals []Event, first int, start, end time.Duration) []Event {
	if len(arrivals) == 0 {
		return nil
	}
	count, origin := time.Duration(len(arrivals)), arrivals[first].At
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
