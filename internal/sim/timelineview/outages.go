package timelineview

import (
	"fmt"
	"sort"
	"strings"
	"time"
)

// outageOf labels an outage with its length and its likeliest cause.
func (c *Client) outageOf(outage Outage, frameTime time.Duration) item {
	name, span := "no video", outage.Span
	var causes []string
	if outage.Freeze != (Span{}) {
		if causes = append(causes, c.freezeCause(outage.Freeze, frameTime)); outage.Freeze.End >= outage.End {
			name, span = "freeze", outage.Freeze
		} else {
			causes[0] = fmt.Sprintf("a freeze of %d ms (%s)", outage.Freeze.millis(), causes[0])
		}
	}
	if name != "freeze" {
		causes = append(causes, c.blankCauses(outage)...)
	}
	text := fmt.Sprintf("%s for %d ms: %s", name, span.millis(), strings.Join(causes, ", then "))
	return item{Start: millis(span.Start), End: millis(span.End), Text: text, Bad: outage.Freeze != Span{}}
}

func (s Span) millis() int64 { return (s.End - s.Start).Round(time.Millisecond).Milliseconds() }

func (c *Client) blankCauses(outage Outage) (causes []string) {
	for _, mark := range between(c.Remarks, outage.Span, func(m Mark) time.Duration { return m.At }) {
		cause := map[string]string{"reload": "a reload", "rejoin": "a reload", "is refused": "a refusal", "has lost its connection": "a lost connection"}[strings.Split(mark.Text, ":")[0]]
		if cause != "" && (len(causes) == 0 || causes[len(causes)-1] != cause) && len(causes) < 4 {
			causes = append(causes, cause)
		}
	}
	if outage.InLine {
		causes = append(causes, "the waiting line")
	}
	if len(causes) > 0 {
		return causes
	}
	// The session closes a little before the client learns of it.
	for _, mark := range between(c.Marks, Span{outage.Start - time.Second, outage.End}, func(m Mark) time.Duration { return m.At }) {
		if strings.HasPrefix(mark.Text, "closed") {
			return []string{mark.Text}
		}
	}
	return []string{"start-up"}
}

// freezeCause blames the server if it played the next frame late, and otherwise the network.
func (c *Client) freezeCause(freeze Span, frameTime time.Duration) string {
	last := sort.Search(len(c.Frames), func(i int) bool { return c.Frames[i].Played > freeze.Start }) - 1
	for last >= 0 && (c.Frames[last].Shown == Never || c.Frames[last].Shown > freeze.Start) {
		last--
	}
	if last < 0 {
		return "unknown"
	}
	from, length := c.Frames[last].Played, freeze.End-freeze.Start
	next, played := pick(c.Frames, last+1)
	// A spectator's list has only the frames that it showed.
	skipped := next.Session == c.Frames[last].Session && next.Number > c.Frames[last].Number+1
	if !played || !skipped && next.Played-from-frameTime > (length-frameTime)/2 {
		return c.serverCause(Span{from, from + length}, next.Step, played)
	}
	lost, overflowed := 0, 0
	for _, packet := range between(c.Packets, Span{from, freeze.End}, func(p Packet) time.Duration { return p.Sent }) {
		if packet.Dropped == "overflow" && !packet.ToServer {
			overflowed++
		} else if packet.Dropped != "" && !packet.ToServer {
			lost++
		}
	}
	switch {
	case overflowed > lost:
		return "the link's queue overflowed"
	case lost == 1:
		return "a lost packet"
	case lost > 1:
		return fmt.Sprint(lost, " lost packets")
	case (skipped || next.Shown == Never) && len(c.Packets) > 0:
		return "frames were dropped on the way"
	}
	return "frames were held up on the link"
}

func (c *Client) serverCause(silence Span, nextStep int, played bool) string {
	for _, mark := range between(c.Marks, silence, func(m Mark) time.Duration { return m.At }) {
		if mark.Text == "reset" || mark.Text == "detached" || strings.HasPrefix(mark.Text, "closed") {
			return mark.Text
		}
	}
	for _, step := range between(c.Steps, silence, func(s Step) time.Duration { return s.Work.End }) {
		if step.Error != "" {
			return fmt.Sprintf("step %d failed", step.Number)
		}
	}
	step, known := pick(c.Steps, nextStep)
	switch {
	case !played || !known:
		return "the server had no frame to play"
	case step.Waited > (silence.End-silence.Start)/2:
		return fmt.Sprintf("step %d waited %d ms for the model", step.Number, step.Waited.Milliseconds())
	default:
		return fmt.Sprintf("step %d took %d ms", step.Number, step.Work.millis())
	}
}

// between returns the part of a sorted list that lies in a span, ends included.
func between[T any](list []T, span Span, at func(T) time.Duration) []T {
	list = list[sort.Search(len(list), func(i int) bool { return at(list[i]) >= span.Start }):]
	return list[:sort.Search(len(list), func(i int) bool { return at(list[i]) > span.End })]
}
