package quality

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/network"
)

const (
	// The simulated TCP resends a lost segment after firstResend, and then after twice as long each time.
	firstResend, lastResend = 200 * time.Millisecond, 3200 * time.Millisecond
	// socketPatience is how far past a frame's interval acknowledgements may be overdue before frames are skipped.
	socketPatience = 150 * time.Millisecond
	// reorderSpan is the furthest that a reordered packet falls behind.
	reorderSpan = 30 * time.Millisecond
)

// holdup is a time in which a lost TCP segment keeps back all that follows it.
// Three losses of one segment make 1.4 s, so no fixed share of frames can be promised.
type holdup struct {
	direction  link.Direction
	began, end time.Duration
}

// holdups are one client's latest.
type holdups []holdup

func (h holdups) with(lost *network.Packet) holdups {
	began := lost.Sent
	for _, earlier := range h {
		if earlier.direction == lost.Direction && earlier.end == lost.Sent {
			began = min(began, earlier.began)
		}
	}
	h = slices.DeleteFunc(h, func(old holdup) bool { return old.end < lost.Sent-3*stretch })
	return append(h, holdup{lost.Direction, began, lost.Sent + min(lost.Sent-began+firstResend, lastResend)})
}

// longest returns the most that one direction has been kept back by `now`, among the holdups that lasted until `since`.
func (h holdups) longest(direction link.Direction, since, now time.Duration) (longest time.Duration) {
	for _, one := range h {
		if one.direction == direction && one.end >= since {
			longest = max(longest, min(one.end, now)-one.began)
		}
	}
	return longest
}

// heldUp reports whether TCP has kept a message, or its acknowledgement, so long that a frame played now may be skipped.
func (v *viewer) heldUp(p *path) bool {
	h, now := v.holdups[v.client], v.loop.Now()
	if !v.socket || len(h) == 0 {
		return false
	}
	up := h.longest(link.Up, now-p.up, now)
	down := h.longest(link.Down, now-p.up-up-p.down, now)
	return down+up+p.jitter > v.frameTime()+socketPatience
}

// heldFor is the most that TCP has added to a trip there and back since an instant.
func (v *viewer) heldFor(since time.Duration) time.Duration {
	h, now := v.holdups[v.client], v.loop.Now()
	return h.longest(link.Down, since, now) + h.longest(link.Up, since, now)
}
