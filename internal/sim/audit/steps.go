package audit

import (
	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
)

// stepLedger follows one generation's steps.
type stepLedger struct {
	attempts int
	// window is the latest step's, and skipped is set if the clock has jumped since.
	window  input.Window
	skipped bool
}

func (b *book) enterStep(note *session.Note) {
	switch note.Kind {
	case session.Started:
		b.count("rollouts_started", 1)
		b.sheet.Set("queue_capacity", float64(note.QueueCapacity), b.loop.Now())
	case session.Skipped:
		b.count("windows_skipped", 1)
		b.steps.skipped = true
	case session.Stepping:
		b.beginStep(note)
	case session.Stepped:
		b.count("steps", 1)
		b.count("input_frames", note.Sample.Window.Frames)
		b.count("output_frames", note.Frames)
		b.sheet.Peak("queue_peak", float64(note.QueueDepth), b.loop.Now())
	case session.StepFailed:
		b.count("step_errors", 1)
	}
}

func (b *book) beginStep(note *session.Note) {
	r := b.rollouts[b.generation]
	switch {
	case r == nil || !b.placed:
		b.broke(NoStepAfterEnd, "began a step with no place or no rollout")
		return
	case !b.asked && !b.info.AutoStart:
		b.broke(Protocol, "began a step before its player had sent any input")
	case len(r.unplayed) > r.capacity:
		b.broke(QueueBounds, "began a step with %d frames waiting to play; a queue of %d must hold the model back", len(r.unplayed), r.capacity)
	}
	r.requested++
	b.checkWindow(note, r)
	b.checkSample(note, r)
	b.steps = stepLedger{attempts: b.steps.attempts + 1, window: note.Sample.Window}
}

func (b *book) checkWindow(note *session.Note, r *rollout) {
	window, previous := note.Sample.Window, b.steps.window
	age := note.At - window.End()
	switch {
	case note.Step != b.steps.attempts:
		b.broke(Windows, "gave attempt %d the index %d", b.steps.attempts, note.Step)
	case window.Frames != r.inputFrames || window.Rate != r.inputRate || len(note.Sample.FrameTimes) != r.inputFrames:
		b.broke(Windows, "sampled %d input frames at %v a second, and the rollout asks for %d at %v",
			window.Frames, window.Rate, r.inputFrames, r.inputRate)
	case age < 0:
		b.broke(Windows, "sampled a window %v before its end", -age)
	case age > window.End()-window.Start():
		b.broke(Windows, "sampled a window that ended %v ago, more than its own length; the clock must jump", age)
	case b.steps.attempts < 2:
		// The first two windows are back-dated.
	case window.Start() < previous.End() || window.Start() > previous.End() && !b.steps.skipped:
		b.broke(Windows, "began a window %v from the end of the one before", window.Start()-previous.End())
	}
}
