package audit

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/timeline"
)

const (
	tick = time.Second / timeline.TicksPerSecond
	// keepFrames is how long a played frame is kept for viewers to show.
	keepFrames = 10 * time.Minute
)

// drawn is a frame that the model handed over.
type drawn struct {
	Drawing
	sound earful
	at    time.Duration
	// It is this frame of that making of that step.
	step, remade, index int
}

// add books a frame. A remade one stands by until the session says that it replaces the older.
func (r *rollout) add(frame drawn) {
	if frame.remade > 0 && frame.index < r.most {
		r.remade = append(r.remade, frame)
		return
	}
	r.unplayed, r.most = append(r.unplayed, frame), frame.index+1
}

// replace takes a session's word that remade frames have taken the places of queued ones.
func (b *book) replace(note *session.Note) {
	r, replaced := b.rollouts[b.generation], 0
	for _, frame := range r.remade {
		place := slices.IndexFunc(r.unplayed, func(old drawn) bool { return old.step == frame.step && old.index == frame.index })
		if place >= 0 && frame.index >= note.Index && frame.index < note.Index+note.Frames {
			frame.at = r.unplayed[place].at
			r.unplayed[place] = frame
			replaced++
		}
	}
	if replaced != note.Frames {
		b.broke(FramesInOrder, "replaced %d frames of step %d, and only %d were remade and still to play", note.Frames, note.Step, replaced)
	}
}

// frameLedger follows a session's playout.
type frameLedger struct {
	count  int64
	played []played
	// The present run of frames with no stall began at anchor, and has had sinceAnchor.
	anchor      time.Duration
	sinceAnchor int64
	// seq is that of the latest keydown that the session says its frames reflect.
	seq uint32
}

type played struct {
	Drawing
	sound  earful
	at     time.Duration
	rtp    uint32
	number int64
	seq    uint32
}

// at returns the frame that played at an RTP time, or nil.
func (l *frameLedger) at(rtp uint32) *played {
	frames := l.played
	i := len(frames) - 1 // on a quick link, the latest
	if i < 0 || frames[i].rtp != rtp {
		i = sort.Search(len(frames), func(i int) bool { return int32(frames[i].rtp-rtp) >= 0 })
	}
	if i == len(frames) || frames[i].rtp != rtp {
		return nil
	}
	return &frames[i]
}

func (b *book) play(note *session.Note) {
	ledger, r := &b.frames, b.rollouts[b.generation]
	b.count("frames_played", 1)
	if !note.Delivered {
		b.count("frames_undelivered", 1)
	}
	if r == nil || len(r.unplayed) == 0 || note.Number != ledger.count {
		b.broke(FramesInOrder, "played a frame %d that generation %d had not drawn", note.Number, b.generation)
		return
	}
	frame := r.unplayed[0]
	r.unplayed = r.unplayed[1:]
	if frame.step != note.Step || frame.remade != note.Remade || frame.index != note.Index {
		b.broke(FramesInOrder, "played frame %d of step %d, and frame %d of step %d was next", note.Index, note.Step, frame.index, frame.step)
	}
	if note.QueueDepth > r.capacity || note.QueueCapacity != r.capacity {
		b.broke(QueueBounds, "has %d frames in a queue of %d, and a steady output chunk has %d", note.QueueDepth, note.QueueCapacity, r.capacity)
	}
	b.checkTiming(note, frame.at)
	for _, event := range note.Reflects {
		if event.Kind == input.KeyDown && event.Seq != 0 {
			ledger.seq = event.Seq
		}
	}
	now := b.loop.Now()
	for len(ledger.played) > 0 && ledger.played[0].at < now-keepFrames {
		ledger.played = ledger.played[1:]
	}
	ledger.played = append(ledger.played, played{frame.Drawing, frame.sound, now, note.RTP, note.Number, ledger.seq})
	ledger.count++
}

// checkTiming works out each frame's slot from the frame index, as the session must.
func (b *book) checkTiming(note *session.Note, drawnAt time.Duration) {
	ledger, now, due := &b.frames, b.loop.Now(), b.origin+note.Due
	ticks := note.Due/time.Second*timeline.TicksPerSecond + note.Due%time.Second*timeline.TicksPerSecond/time.Second
	if off := int32(note.RTP - uint32(ticks)); off < 0 || off > 1 {
		b.broke(RTPTime, "gave frame %d an RTP time %d ticks from its playout time", note.Number, off)
	}
	if now < due || now > due+b.lateness+tick {
		b.broke(RTPTime, "played frame %d at %v from the time that it carries", note.Number, now-due)
	}
	slot := b.slot(0)
	// A timer that is a whole frame late is a stall too.
	stalled := drawnAt > slot || b.lateness+tick >= b.info.Rate.Duration(1)
	switch {
	case ledger.count == 0 || stalled && due > slot:
		ledger.anchor, ledger.sinceAnchor = due, 0
	case due < slot-tick:
		b.broke(Pacing, "played frame %d %v sooner than the video rate allows", note.Number, slot-due)
	case due > slot+tick:
		b.broke(Pacing, "played frame %d %v behind the video rate, though it was ready", note.Number, due-slot)
	}
	ledger.sinceAnchor++
}

// Verdict is what a shown picture turned out to be.
type Verdict struct {
	// Number is the frame's among its session's, or -1.
	Number int64
	// Seq is that of the latest keydown that it reflects.
	Seq uint32
	// Beep is set if the model marked it with a sound.
	Beep bool
	// Wrong says how it differs from what the model drew.
	Wrong error
}

// Judge compares a picture with the frame that a session played at an RTP
// time: exactly, or allowing for a codec's losses.
func (a *Auditor) Judge(sessionID int, rtp uint32, picture *media.I420, exact bool) Verdict {
	a.mu.Lock()
	defer a.mu.Unlock()
	var frame *played
	if b := a.books[sessionID]; b != nil {
		frame = b.frames.at(rtp)
	}
	if frame == nil {
		a.Broke(RTPTime, "a viewer got a frame with RTP time %d, at which session %d played none", rtp, sessionID)
		return Verdict{Number: -1, Wrong: errors.New("the session played no such frame")}
	}
	if width, height := a.info.Width, a.info.Height; picture.Width != width+width%2 || picture.Height != height+height%2 {
		return Verdict{Number: frame.number, Seq: frame.seq, Wrong: fmt.Errorf("it is %dx%d, and the model drew %dx%d", picture.Width, picture.Height, width, height)}
	}
	seq, wrong := frame.Check(picture, exact, frame.seq)
	return Verdict{Number: frame.number, Seq: seq, Beep: frame.beeps(), Wrong: wrong}
}

func (p *played) beeps() bool {
	frame, stamped := p.Drawing.(*stamped)
	return stamped && frame.stamp.Beep
}

// Hear checks the sound that came with a frame, in core fidelity.
func (a *Auditor) Hear(sessionID int, rtp uint32, samples []float32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	format, b := a.info.Audio, a.books[sessionID]
	if format.Rate == 0 || b == nil {
		return
	}
	if share := float64(format.Rate) / a.info.Rate.Float(); math.Abs(float64(len(samples))/float64(format.Channels)-share) >= 1 {
		b.broke(Sound, "gave a frame %d samples in %d channels, and its share is %.1f in each", len(samples), format.Channels, share)
	}
	heard := earfulOf(len(samples), func(i int) float32 { return samples[i] })
	if frame := b.frames.at(rtp); frame != nil && heard != frame.sound {
		b.broke(Sound, "played frame %d with samples such as %v, and the model's sound for it has %v", frame.number, heard, frame.sound)
	}
}
