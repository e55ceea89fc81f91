package meter

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
)

// Never is the time of something that has not happened.
const Never time.Duration = math.MaxInt64

// Press is a keydown of a key that the model takes.
type Press struct {
	// Seq numbers a client's presses across its connections. It is 0 for one
	// that found no connection to go on.
	Seq uint32
	Key string
	// Shown is when the screen first had a frame that reflects it, or Never.
	At, Shown time.Duration
}

// Latency is meaningful only for a press that was shown.
func (p *Press) Latency() time.Duration { return p.Shown - p.At }

// Periods are the spans during which something was so. The last may end Never.
type Periods []Span

// Set notes whether it is so from now on.
func (p *Periods) Set(on bool, now time.Duration) {
	switch was := p.On(); {
	case on && !was:
		*p = append(*p, Span{Start: now, End: Never})
	case was && !on:
		(*p)[len(*p)-1].End = now
	}
}

// On reports whether it is so now.
func (p *Periods) On() bool { return len(*p) > 0 && (*p)[len(*p)-1].End == Never }

// Overlap reports whether it was so at any time in a span.
func (p *Periods) Overlap(span Span) bool {
	total, _ := p.within(span)
	return total > 0
}

// within returns their total length inside a span, and the middle of the longest part.
func (p *Periods) within(span Span) (total, middle time.Duration) {
	var longest time.Duration
	for _, period := range *p {
		part := period.Within(span)
		if total += part.Length(); part.Length() > longest {
			longest, middle = part.Length(), part.Start+part.Length()/2
		}
	}
	return total, middle
}

// holding returns the period that has an instant.
func (p *Periods) holding(at time.Duration) (Span, bool) {
	i, _ := slices.BinarySearchFunc(*p, at+1, func(period Span, at time.Duration) int { return cmp.Compare(period.End, at) })
	if i == len(*p) || !(*p)[i].Has(at) {
		return Span{}, false
	}
	return (*p)[i], true
}

// Record is what one client pressed and saw. Its metrics, its reports to the
// server's profile and its part of the timeline are all read from here.
type Record struct {
	// FrameTime and ChunkTime are how long a frame and a steady chunk play.
	FrameTime, ChunkTime time.Duration
	// End is when the run ended.
	End     time.Duration
	Presses []*Press
	// Frames are the times at which a frame was shown.
	Frames []time.Duration
	// Gaps each run from a frame to the next on the same connection, or to the
	// moment when no more were to be expected.
	Gaps []Span
	// Wanted is when it wanted video, and InLine when it waited for a place.
	Wanted, InLine Periods
}

// IsFreeze reports whether the picture stood for long enough to notice.
func (r *Record) IsFreeze(gap Span) bool { return gap.Length() > r.FrameTime*3/2 }

// Blanks returns when the client wanted video and had no new frame.
func (r *Record) Blanks() (blanks Periods) {
	frames := r.Frames
	for _, wanted := range r.Wanted {
		wanted.End = min(wanted.End, r.End)
		for len(frames) > 0 && frames[0] < wanted.Start {
			frames = frames[1:]
		}
		for from, hasFrame := wanted.Start, false; from < wanted.End; hasFrame = true {
			gap := Span{Start: from, End: wanted.End}
			if len(frames) > 0 && frames[0] < wanted.End {
				gap.End, frames = frames[0], frames[1:]
			}
			if !hasFrame {
				blanks = append(blanks, gap)
			} else if r.IsFreeze(gap) {
				blanks = append(blanks, Span{Start: gap.Start + r.FrameTime, End: gap.End})
			}
			from = gap.End
		}
	}
	return blanks
}

// Unseen returns the presses that never showed. It leaves out those made in
// line, and those still on their way: made just before the client stopped watching a live picture.
func (r *Record) Unseen() (unseen []*Press) {
	usual := Sheet{}
	usual.Summarize("latency", r.latencies(Span{End: Never}))
	onTheWay := max(time.Duration(2*usual["latency.p50"].Value*float64(time.Second)), 3*r.ChunkTime, 500*time.Millisecond)
	for _, press := range r.Presses {
		wanted, isWanted := r.Wanted.holding(press.At)
		if _, inLine := r.InLine.holding(press.At); press.Shown != Never || !isWanted || inLine {
			continue
		}
		end := min(wanted.End, r.End)
		next, _ := slices.BinarySearch(r.Frames, end)
		live := next > 0 && end-r.Frames[next-1] < max(r.ChunkTime, 500*time.Millisecond)
		if press.Seq == 0 || !live || end-press.At > onTheWay {
			unseen = append(unseen, press)
		}
	}
	return unseen
}

func (r *Record) latencies(pressed Span) (samples []Sample) {
	for _, press := range r.Presses {
		if press.Shown != Never && pressed.Has(press.At) {
			samples = append(samples, Sample{press.Latency(), press.Shown})
		}
	}
	return samples
}

// Read returns the metrics of kind Derived, over a part of the run. If the client
// had no picture in it, there is no value for its freezes.
func (r *Record) Read(span Span) Sheet {
	span.End = min(span.End, r.End)
	sheet := Sheet{}
	sheet.Summarize("latency", r.latencies(span))
	sheet.Set("presses_unseen", 0, 0)
	for _, press := range r.Unseen() {
		if span.Has(press.At) {
			sheet.Add("presses_unseen", 1, press.At)
		}
	}
	r.readFreezes(sheet, span)
	inLine, middle := r.InLine.within(span)
	sheet.Set("wait", inLine.Seconds(), middle)
	blanks := r.Blanks()
	blank, middle := blanks.within(span)
	sheet.Set("blank_time", blank.Seconds(), middle)
	if wanted, _ := r.Wanted.within(span); wanted > 0 {
		shown := 0
		for _, at := range r.Frames {
			if _, isWanted := r.Wanted.holding(at); isWanted && span.Has(at) {
				shown++
			}
		}
		sheet.Set("fps", float64(shown)/wanted.Seconds(), middle)
	}
	return sheet
}

func (r *Record) readFreezes(sheet Sheet, span Span) {
	if len(r.Frames) > 0 && span.Has(r.Frames[0]) {
		sheet.Set("frozen", 0, 0)
	}
	for _, gap := range r.Gaps {
		part := gap.Within(span)
		if part.End < part.Start {
			continue
		}
		sheet.Peak("longest_freeze", part.Length().Seconds(), part.End)
		frozen, freezes := Span{Start: gap.Start + r.FrameTime, End: gap.End}.Within(span).Length(), 1
		if frozen == 0 || !r.IsFreeze(gap) {
			frozen, freezes = 0, 0
		}
		sheet.Set("frozen", sheet["frozen"].Value+frozen.Seconds(), part.End)
		sheet.Add("freezes", freezes, part.End)
	}
}

// Starved reports whether the client had no video for most of the time that it
// wanted some and was not in line, and gives both times.
func (r *Record) Starved() (blank, wanted time.Duration, starved bool) {
	// A short visit is mostly start-up.
	const allowance = 3 * time.Second
	whole, blanks := Span{End: r.End}, r.Blanks()
	wanted, _ = r.Wanted.within(whole)
	blank, _ = blanks.within(whole)
	inLine, _ := r.InLine.within(whole)
	return blank, wanted, 2*(blank-inLine) > wanted-inLine && blank-inLine > allowance
}

// Subject is whoever has metrics: a client, or the server.
type Subject interface {
	// Track comes before the run, for each metric that During will be asked for.
	Track(metric scenario.Metric)
	// Read returns the metrics of the whole run. Call it once, at the end.
	Read() Sheet
	// During reads one metric over a part of the run, as Sheet.During does.
	During(metric scenario.Metric, span Span) []Reading
}

// One returns a metric's reading as During would.
func (s Sheet) One(name string) []Reading {
	if reading, measured := s.Get(name); measured {
		return []Reading{reading}
	}
	return nil
}
