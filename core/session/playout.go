package session

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/base/mark"
)

var (
	markUnderrun  = mark.New("session: the playout queue runs dry")
	markLateTimer = mark.New("session: playout wakes more than a frame late")
)

type queuedFrame struct {
	picture             Picture
	step, index, remade int
	reflects            []input.Event
}

// playout paces frames at the video rate. Deadlines count frames from an
// anchor, so that a late timer does not add up; the anchor moves only after a stall.
type playout struct {
	rate     timeline.Rate
	capacity int
	// frames past the first capacity are not in the queue yet, and hold the model back.
	frames      []queuedFrame
	anchor      time.Duration
	sinceAnchor int64
	played      int64
}

// slot returns the playout time of the frame that many places from the front.
func (p *playout) slot(place int) time.Duration {
	return p.anchor + p.rate.Duration(p.sinceAnchor+int64(place))
}

func (p *playout) nextDue() time.Duration {
	if len(p.frames) == 0 {
		return never
	}
	return p.slot(0)
}

// end returns when one more frame would play, if it came in time.
func (p *playout) end() time.Duration { return p.slot(len(p.frames)) }

func (p *playout) depth() int { return min(len(p.frames), p.capacity) }

func (p *playout) overflowing() bool { return len(p.frames) > p.capacity }

// roomAt returns when the queue stops overflowing, or 0 if it does not overflow.
func (p *playout) roomAt() time.Duration {
	if !p.overflowing() {
		return 0
	}
	return p.slot(len(p.frames) - p.capacity - 1)
}

func (p *playout) push(now time.Duration, frame queuedFrame) {
	if len(p.frames) == 0 && p.slot(0) < now {
		if p.played > 0 {
			markUnderrun.Hit()
		}
		p.anchor, p.sinceAnchor = now, 0
	}
	p.frames = append(p.frames, frame)
}

// pop takes the front frame if it is due.
func (p *playout) pop(now time.Duration) (frame queuedFrame, due time.Duration, ok bool) {
	if p.nextDue() > now {
		return frame, 0, false
	}
	// After the process was held up, a burst would only overflow the sender.
	if p.slot(1) <= now {
		markLateTimer.Hit()
		p.anchor, p.sinceAnchor = now, 0
	}
	frame, due = p.frames[0], p.slot(0)
	p.frames = p.frames[1:]
	p.sinceAnchor++
	p.played++
	return frame, due, true
}
