package audit

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
)

// stepLedger follows one generation's steps.
type stepLedger struct {
	attempts int
	// window is the latest step's, and skipped the input time that the clock has jumped over since.
	window  input.Window
	skipped time.Duration
	// made counts the latest step's frames. It is busy until the work after them is done, and then has a plan, unless it failed.
	made              int
	busy, hasNewInput bool
	plan              *plan
	// from is the first frame that the latest remake is for.
	from int
}

func (b *book) enterStep(note *session.Note) {
	switch note.Kind {
	case session.Starting:
		b.ask(true, 0)
	case session.Started:
		b.count("rollouts_started", 1)
		b.sheet.Set("queue_capacity", float64(note.QueueCapacity), b.loop.Now())
	case session.Skipped:
		b.count("windows_skipped", 1)
		b.steps.skipped += note.Took
	case session.Stepping:
		b.beginStep(note)
	case session.Replaced:
		b.replace(note)
	case session.Stepped:
		if b.checkReport(note); note.Remade > 0 {
			return
		}
		b.count("steps", 1)
		b.count("input_frames", note.Sample.Window.Frames)
		b.count("output_frames", note.Frames)
		b.sheet.Peak("queue_peak", float64(note.QueueDepth), b.loop.Now())
	case session.StepFailed:
		b.count("step_errors", 1)
		b.checkBlame(note)
	}
}

func (b *book) beginStep(note *session.Note) {
	r := b.rollouts[b.generation]
	switch {
	case r == nil || !b.placed:
		b.broke(NoStepAfterEnd, "began a step with no place or no rollout")
		return
	case len(r.unplayed) > r.capacity && note.Remade == 0:
		b.broke(QueueBounds, "began a step with %d frames waiting to play; a queue of %d must hold the model back", len(r.unplayed), r.capacity)
	}
	r.announced = &announcement{note.Step, note.Remade, note.Frames, b.loop.Now()}
	if note.Remade > 0 {
		b.ask(false, 0)
		if b.steps.from = note.Index; note.Step != b.steps.attempts-1 || note.Sample.Window != b.steps.window {
			b.broke(Windows, "made step %d again, which is not its latest or has another window", note.Step)
		}
		return
	}
	if last := &r.step; last.remade > 0 && r.isForeseeable() && note.Lag > 0 && last.began < b.origin+note.Sample.Window.End() && last.ended > b.origin+note.Sample.Window.End() {
		b.broke(Turns, "began step %d %v late, because of a remake", note.Step, note.Lag)
	}
	b.ask(false, b.slot(len(r.unplayed)))
	b.checkWindow(note, r)
	b.steps = stepLedger{attempts: b.steps.attempts + 1, window: note.Sample.Window, busy: true}
}

// checkReport holds what a session says of a step to the call that the model got.
func (b *book) checkReport(note *session.Note) {
	r := b.rollouts[b.generation]
	if r == nil {
		return
	}
	step := &r.step
	b.checkStages(note, step.stages)
	if note.Took != step.ended-step.began || note.Waited != step.waited || note.Frames > step.frames {
		b.broke(Windows, "says that step %d waited %v, took %v and made %d frames; it was %v, %v and %d",
			note.Step, note.Waited, note.Took, note.Frames, step.waited, step.ended-step.began, step.frames)
	}
	// What was not replaced must have played, or come before the new input.
	stale := slices.IndexFunc(r.unplayed, func(old drawn) bool {
		return old.step == note.Step && old.remade < note.Remade && old.index >= b.steps.from && old.index < note.Frames
	})
	if stale >= 0 {
		b.broke(FramesInOrder, "kept frame %d of step %d, which it had made again in time", r.unplayed[stale].index, note.Step)
	}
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
	case note.Frames != r.frames:
		b.broke(Windows, "asked for %d frames, and the rollout's next step has %d", note.Frames, r.frames)
	case age < 0:
		b.broke(Windows, "sampled a window %v before its end", -age)
	case age > window.End()-window.Start():
		b.broke(Windows, "sampled a window that ended %v ago, more than its own length; the clock must jump", age)
	case b.steps.attempts < 2 || note.Early > 0 && b.config.MaxSessions > 1:
		// The first two windows are back-dated, and so is one that the scheduler moves for another session.
	case window.Start() < previous.End() || window.Start() > previous.End() && b.steps.skipped == 0:
		b.broke(Windows, "began a window %v from the end of the one before", window.Start()-previous.End())
	}
}
