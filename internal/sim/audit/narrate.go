package audit

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/sim/trace"
)

// narrate puts a note into the trace.
func (b *book) narrate(note *session.Note) {
	tell := func(format string, args ...any) { b.log.Tell(b.name, format, args...) }
	switch note.Kind {
	case session.Waiting:
		tell("waits at position %d for %s", note.Position, note.Label)
	case session.Placed:
		if len(b.workers) > 1 {
			tell("takes a place for %s on worker %d", note.Label, note.Worker)
			return
		}
		tell("takes a place for %s", note.Label)
	case session.Connected:
		tell("has its player")
	case session.Detached:
		tell("has lost its player, who may resume")
	case session.Started:
		tell("starts generation %d with a queue of %d frames", note.Generation, note.QueueCapacity)
	case session.Skipped:
		tell("skips %v of input time", rounded(note.Took))
	case session.Stepping:
		if note.Remade > 0 {
			tell("makes step %d again from frame %d, on %s", note.Step, note.Index, b.describe(note.Sample))
			return
		}
		tell("begins step %d on %s", note.Step, b.describe(note.Sample))
	case session.Replaced:
		tell("replaces %d frames of step %d", note.Frames, note.Step)
	case session.Stepped:
		tell("ends step %d with %d frames%s%s", note.Step, note.Frames, together(note.Together), waited(note.Waited))
	case session.StepFailed:
		tell("fails step %d: %s", note.Step, trace.Quote(note.Text))
	case session.Reset:
		tell("resets, and drops %d frames", note.Frames)
	case session.Completed:
		tell("has played its last frame")
	case session.Closed:
		tell("closes: %s", note.Text)
	default:
		b.narrateDetail(note)
	}
}

func (b *book) narrateDetail(note *session.Note) {
	switch note.Kind {
	case session.Received:
		b.log.Detail(b.name, "receives %d bytes", len(note.Message))
	case session.Accepted:
		b.log.Detail(b.name, "accepts %s %s", note.Event.Kind, trace.Word(note.Event.Key+note.Event.Text))
	case session.Rejected:
		b.log.Detail(b.name, "rejects a message: %s", trace.Quote(note.Text))
	case session.Played:
		b.log.Numbers(b.name, "plays frame # of step # at RTP time #", note.Number, int64(note.Step), int64(note.RTP))
	case session.Displayed:
		b.log.Detail(b.name, "hears that input %d showed after %v", note.Display.Seq, note.Display.Latency)
	}
}

// describe returns a window, the keys of its segments and its prompt, such as
// "input 2.875 to 3.625, keys - w -".
func (b *book) describe(sample *input.Sample) string {
	const maxSegments = 8
	var text strings.Builder
	fmt.Fprintf(&text, "input %.3f to %.3f", (b.origin + sample.Window.Start()).Seconds(), (b.origin + sample.Window.End()).Seconds())
	if len(sample.Segments) > 1 || len(sample.Keys) > 0 {
		text.WriteString(", keys")
		for _, segment := range sample.Segments[:min(len(sample.Segments), maxSegments)] {
			text.WriteString(" " + cmp.Or(strings.Join(segment.Keys, "+"), "-"))
		}
		if more := len(sample.Segments) - maxSegments; more > 0 {
			fmt.Fprintf(&text, " and %d more", more)
		}
	}
	if sample.PromptChanged {
		text.WriteString(", prompt " + cmp.Or(sample.Event, "cleared"))
	}
	return text.String()
}

func together(steps int) string {
	if steps < 2 {
		return ""
	}
	return fmt.Sprintf(" in a batch of %d", steps)
}

func waited(d time.Duration) string {
	if rounded(d) == 0 {
		return ""
	}
	return fmt.Sprintf(", after %v in line for the worker", rounded(d))
}

func rounded(d time.Duration) time.Duration { return d.Round(time.Millisecond) }
