package viewer

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/protocol"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/meter"
)

// maxRemembered bounds the presses and frames that a connection keeps track of.
const maxRemembered = 4096

// startUp is how long the second frame may take without being a freeze. It
// queues behind the first keyframe, while the sender's rate is still low.
const startUp = 250 * time.Millisecond

// press is a keydown of a key that the model takes.
type press struct {
	*meter.Press
	// doubted means that the server may have refused it, or thrown its frames away.
	doubted bool
	// overtaken is when a doubted one would have shown, along with a later press, or 0.
	overtaken time.Duration
}

// screen is what one connection has shown, and is waiting to show.
type screen struct {
	// shown are the latest frames, oldest first.
	shown []glimpse
	// waiting is set while another frame is to be expected, and resting once the server has said that none is.
	waiting, resting bool
	// unseen are the presses that no frame has reflected, and unreported those not yet reported to the server.
	unseen, unreported []*press
	reports            []report
}

type glimpse struct {
	timestamp uint32
	at        time.Duration
}

// report is a press whose frame the server has named.
type report struct {
	*press
	timestamp uint32
}

// remember appends to a list, and forgets its oldest entry if it is full.
func remember[T any](list []T, entry T) []T {
	return append(list[max(0, len(list)+1-maxRemembered):], entry)
}

// before compares RTP timestamps, which wrap.
func before(a, b uint32) bool { return int32(a-b) < 0 }

func (s *screen) notePress(p *press) {
	s.unseen, s.unreported = remember(s.unseen, p), remember(s.unreported, p)
}

func (s *screen) doubtPresses() {
	for i := range s.unseen {
		s.unseen[i].doubted = true
	}
}

// Show implements stack.Page.
func (c *connection) Show(timestamp uint32, picture *media.I420, keyframe bool) {
	now := c.Loop.Now()
	if len(c.shown) == 0 {
		c.tell("shows its first frame, %v after offering", rounded(now-c.dialedAt))
		if _, known := c.sheet.Get("first_frame"); !known {
			c.sheet.Set("first_frame", (now - c.dialedAt).Seconds(), now)
		}
	} else if last := c.shown[len(c.shown)-1].timestamp; !before(last, timestamp) {
		c.Audit.Broke(audit.FramesInOrder, "%s got the frame with RTP time %d after the one with %d", c.name, timestamp, last)
		return
	}
	c.endWait()
	c.shown, c.waiting = remember(c.shown, glimpse{timestamp, now}), !c.resting
	c.count("frames_shown")
	c.frames.add(now, 1)
	c.record.Frames = append(c.record.Frames, now)
	if keyframe {
		c.count("keyframes")
	}

	exact := c.Fidelity == scenario.Core || c.call.WebSocket && c.call.Quirks.Has(scenario.Lossless)
	verdict := c.Audit.Judge(c.session, timestamp, picture, exact)
	c.Log.Numbers(c.name, "shows frame #", verdict.Number)
	if verdict.Beep {
		c.pair(glimpse{timestamp, now}, &c.marks, &c.beeps)
	}
	if verdict.Wrong != nil {
		c.count("frames_wrong")
		c.tell("shows frame %d wrong: %v", verdict.Number, verdict.Wrong)
	}
	c.seePresses(verdict.Seq)
	c.sendReports()
	c.Shown(Shown{c.index, c.session, now, verdict.Number, verdict.Wrong != nil, picture})
}

// Undecodable implements stack.Page. The buffer gives the decoder only whole
// frames in order, so the fault is the server's.
func (c *connection) Undecodable(timestamp uint32, err error) {
	c.Audit.Broke(audit.FramesInOrder, "%s could not decode the frame with RTP time %d: %v", c.name, timestamp, err)
}

// rest stops expecting frames, though some may yet come in behind the server's message.
func (c *connection) rest() {
	c.endWait()
	c.resting = true
}

// endWait measures the time since the latest frame.
func (c *connection) endWait() {
	if !c.waiting {
		return
	}
	c.waiting = false
	gap := meter.Span{Start: c.shown[len(c.shown)-1].at, End: c.Loop.Now()}
	if len(c.shown) == 1 && c.Fidelity == scenario.Full && gap.Length() < startUp {
		c.record.Gaps = append(c.record.Gaps, meter.Span{Start: gap.End, End: gap.End})
		return
	}
	if c.record.Gaps = append(c.record.Gaps, gap); c.record.IsFreeze(gap) {
		c.tell("had no new frame for %v", rounded(gap.Length()))
	}
}

// seePresses takes the presses up to the latest that a frame reflects.
func (c *connection) seePresses(latest uint32) {
	isLatest := func(p *press) bool { return p.Seq&pattern.SeqMask == latest&pattern.SeqMask }
	count := slices.IndexFunc(c.unseen, isLatest) + 1
	for _, key := range c.unseen[:count] {
		now := c.Loop.Now()
		if key.doubted && !isLatest(key) {
			key.overtaken = now
			continue
		}
		key.Shown = now
		c.tell("sees %s after %v", key.Key, rounded(now-key.At))
	}
	c.unseen = c.unseen[count:]
}

// awaitFrame takes the server's word that a frame reflects a press.
func (c *connection) awaitFrame(seq, timestamp uint32) {
	if i := slices.IndexFunc(c.unreported, func(p *press) bool { return p.Seq == seq }); i >= 0 {
		named := c.unreported[i]
		if named.doubted = false; named.overtaken > 0 {
			named.Shown = named.overtaken
			c.Log.Detail(c.name, "learns that it saw %s after %v", named.Key, rounded(named.Latency()))
		}
		c.reports = remember(c.reports, report{named, timestamp})
		c.unreported = c.unreported[i+1:]
		c.sendReports()
	}
}

// sendReports tells the server the latency of each named press that has been seen.
func (c *connection) sendReports() {
	c.reports = slices.DeleteFunc(c.reports, func(r report) bool {
		if r.Shown == meter.Never {
			return false
		}
		latency := float64(r.Latency()) / float64(time.Millisecond)
		c.send(encode(protocol.ClientMessage{Type: "displayed", Action: protocol.Action{Seq: r.Seq}, RTP: r.timestamp, LatencyMS: &latency}))
		return true
	})
}

func rounded(d time.Duration) time.Duration { return d.Round(time.Millisecond) }
