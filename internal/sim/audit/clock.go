package audit

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
)

// clockLedger works out when a session's steps and remakes are due, by the
// rules of docs/design/architecture.md. Its times count from the start of the run.
type clockLedger struct {
	// leads are how long before their first frame's slot the recent steps had to begin.
	leads, stepTimes recentTimes
	// readyAt is the last time at which something stopped holding the next step back.
	readyAt time.Duration
	// after is the work that followed the latest step.
	after time.Duration
	// remakeTakes is how long the latest remake was expected to take.
	remakeTakes time.Duration
	// remakeOwedAt is when a remake had to begin, or 0.
	remakeOwedAt time.Duration
}

// plan is when the next window ends: natural if it follows the last one, and needed if it waits for the queue.
type plan struct{ natural, needed time.Duration }

const recentSteps = 24

type recentTimes []time.Duration

func (r *recentTimes) add(value time.Duration) {
	*r = append((*r)[max(len(*r)+1-recentSteps, 0):], value)
}

// allowing returns the quickest and a share of the spread, with stalls left out.
func (r recentTimes) allowing(share float64, stall time.Duration) time.Duration {
	if len(r) == 0 {
		return 0
	}
	var room [recentSteps]time.Duration
	usual := append(room[:0], r...)
	slices.Sort(usual)
	median := usual[(len(usual)-1)/2]
	usual = slices.DeleteFunc(usual, func(value time.Duration) bool { return value > median+stall })
	if rest := usual[:len(usual)-1]; len(rest) > 0 {
		next := slices.Max(rest)
		if gap := slices.Max(usual) - next; gap > 2*(next-rest[0]) && gap > next/8 {
			usual = rest
		}
	}
	return usual[0] + time.Duration(share*float64(slices.Max(usual)-usual[0]))
}

// slot returns when the frame that many places from the front of the queue plays.
func (b *book) slot(place int) time.Duration {
	return b.frames.anchor + b.info.Rate.Duration(b.frames.sinceAnchor+int64(place))
}

func (b *book) halfChunk(r *rollout) time.Duration { return b.info.Rate.Duration(int64(r.frames)) / 2 }

// checkClock takes each note before the other ledgers do. Late timers, and a
// model that changes its shape, would make the instants a matter of chance.
func (b *book) checkClock(note *session.Note) {
	c, r, now := &b.clock, b.rollouts[b.generation], b.loop.Now()
	if r == nil || b.lateness > 0 || !b.worker.isPattern() {
		return
	}
	if c.remakeOwedAt > 0 && now > c.remakeOwedAt && b.placesChangedAt < c.remakeOwedAt {
		b.broke(Turns, "had new input and time for a remake at %v, and made none", c.remakeOwedAt)
	}
	switch note.Kind {
	case session.Connected:
		c.readyAt = now
	case session.Played:
		if len(r.unplayed) > r.capacity {
			c.readyAt = now
		}
	case session.Accepted:
		b.steps.hasNewInput = true
		b.oweRemake(r)
	case session.Detached, session.Reset:
		c.remakeOwedAt, c.readyAt = 0, now
	case session.Stepping:
		if b.steps.busy {
			b.broke(Windows, "began step %d, and the one before had neither finished nor failed", note.Step)
		}
		if note.Remade > 0 {
			b.checkRemake(note, r)
		} else {
			b.checkWindowEnd(note, r)
			b.checkCollision(note.Early > 0)
		}
		c.remakeOwedAt, b.steps.hasNewInput, b.steps.busy = 0, false, true
	case session.Stepped:
		if c.stepTimes.add(note.Took); note.Remade == 0 && note.Frames > 0 {
			c.leads.add(r.step.lead)
		}
		b.steps.made = max(b.steps.made, note.Frames)
	case session.StepFailed:
		b.steps.plan, b.steps.busy = nil, false
	case session.Finished:
		if c.after, b.steps.busy = note.Took, false; note.Remade == 0 && !r.complete {
			b.makePlan(r)
		}
		b.oweRemake(r)
	}
}

func (b *book) makePlan(r *rollout) {
	last, now := b.steps.window, b.loop.Now()
	natural := last.Next(r.inputFrames).End()
	if b.steps.attempts == 1 { // so that the second chunk follows the first
		natural = last.End() + b.info.Rate.Duration(int64(b.steps.made))
	}
	p := &plan{b.origin + natural, b.slot(len(r.unplayed)) - b.clock.leads.allowing(b.config.PlayoutMargin, b.halfChunk(r))}
	// A small gain is not worth skipping input for.
	worthwhile := min(b.info.Rate.Duration(1)/4, b.info.Rate.Duration(int64(r.frames))/16)
	if b.policy == input.Rewind {
		worthwhile = b.info.Rate.Duration(1) / 16
	}
	if p.needed <= now || p.needed <= p.natural+worthwhile {
		p.needed = p.natural
	}
	b.steps.plan, b.clock.readyAt = p, now
}

func (b *book) checkWindowEnd(note *session.Note, r *rollout) {
	p, window, now := b.steps.plan, note.Sample.Window, b.loop.Now()
	end := b.origin + window.End() + note.Early
	if b.steps.attempts == 0 && end != now {
		b.broke(Windows, "made its first step on a window that ends %v from now", end-now)
	}
	if p == nil {
		return
	}
	// Windows' lengths differ by a nanosecond, so one that is just a length old may jump or not.
	jumps := func(due time.Duration) bool {
		excess := now - due - (window.End() - window.Start())
		return excess > 1 || excess >= -1 && end == now
	}
	due := p.needed
	if due <= b.clock.readyAt && (end == p.natural || jumps(p.natural) && end == now) {
		due = p.natural // It could not plan until the queue no longer needed it to wait.
	}
	if due > b.clock.readyAt && note.Early == 0 {
		b.checkForeseen()
	}
	if jumps(due) {
		due = now
	}
	if end != due || b.steps.skipped != due-p.natural {
		b.broke(Windows, "ended the window of step %d at %v and skipped %v; with %d frames queued it is due at %v, which skips %v",
			note.Step, end, b.steps.skipped, len(r.unplayed), due, due-p.natural)
	}
}

// remakeFrom returns the first frame of the latest step that plays after a quick remake would end, or -1.
func (b *book) remakeFrom(r *rollout, beyond time.Duration) int {
	ends := b.loop.Now() + b.clock.stepTimes.allowing(0, b.halfChunk(r))
	for place, frame := range r.unplayed {
		if frame.step == b.steps.attempts-1 && b.slot(place) >= ends+beyond {
			return frame.index
		}
	}
	return -1
}

func (b *book) remakeFits(r *rollout) bool {
	return b.loop.Now()+max(b.slowStep(r)+b.clock.after, 1) <= b.steps.plan.needed
}

func (b *book) slowStep(r *rollout) time.Duration {
	return b.clock.stepTimes.allowing(max(b.config.PlayoutMargin, 1), b.halfChunk(r))
}

func (b *book) checkRemake(note *session.Note, r *rollout) {
	b.clock.remakeTakes = b.slowStep(r)
	if from := b.remakeFrom(r, 0); from != note.Index {
		b.broke(Turns, "made step %d again from frame %d, and the first that it could replace is %d", note.Step, note.Index, from)
	}
	if b.steps.plan != nil && !b.remakeFits(r) {
		b.broke(Turns, "made step %d again, with no time for that before its next step", note.Step)
	}
}

// oweRemake notes that a session which has a worker to itself must show new input at once.
func (b *book) oweRemake(r *rollout) {
	steps := &b.steps
	if b.policy == input.Rewind && steps.hasNewInput && !steps.busy && steps.plan != nil && b.connected && len(r.unplayed) <= r.capacity &&
		!b.worker.running && len(b.neighbours()) == 0 && b.remakeFits(r) && b.remakeFrom(r, 1) >= 0 {
		b.clock.remakeOwedAt = b.loop.Now()
	}
}
