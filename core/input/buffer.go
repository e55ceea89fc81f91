package input

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
)

var (
	markBufferFull      = mark.New("input: the full buffer refuses an event")
	markReleaseWhenFull = mark.New("input: a release enters the full buffer")
)

// buffer keeps events in order of time until a window takes them.
type buffer struct {
	limit  int
	events []Event
}

// add refuses an event when the buffer is full, unless it lets go of something.
// Only what is held can be let go, so the excess is bounded by the model's keys.
func (b *buffer) add(event Event, letsGo bool) error {
	if len(b.events) >= b.limit {
		if !letsGo {
			markBufferFull.Hit()
			return fmt.Errorf("the input buffer is full: max_buffered_events is %d", b.limit)
		}
		markReleaseWhenFull.Hit()
	}
	b.events = slices.Insert(b.events, b.countBefore(event.At+1), event)
	return nil
}

// take removes and returns the events before an instant.
func (b *buffer) take(end time.Duration) []Event {
	count := b.countBefore(end)
	taken := append([]Event(nil), b.events[:count]...)
	b.events = slices.Delete(b.events, 0, count)
	return taken
}

func (b *buffer) countBefore(end time.Duration) int {
	return sort.Search(len(b.events), func(i int) bool { return b.events[i].At >= end })
}
