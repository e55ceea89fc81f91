package session

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/base/mark"
)

var (
	markJump         = mark.New("session: the clock jumps over a stall")
	markDrainDelay   = mark.New("session: a step waits for the queue, so delay drains")
	markQueueFull    = mark.New("session: a full queue holds the model back")
	markEmptyChunk   = mark.New("session: a step makes no frames")
	markStepFailed   = mark.New("session: a step fails and the next goes on")
	markFailedInARow = mark.New("session: too many steps fail in a row")
	markFatal        = mark.New("session: a failure is fatal")
	markCompleted    = mark.New("session: a rollout completes")
	markResetMidCall = mark.New("session: a reset comes during a call")
	markResetDrops   = mark.New("session: a reset drops queued frames")
	markFlushed      = mark.New("session: a last flush has frames")
)

type phase int

const (
	// phaseEmpty has no rollout for this generation yet.
	phaseEmpty phase = iota
	phaseStarting
	// phaseReady knows the next step's shape, and waits for its time.
	phaseReady
	phaseStepping
	// phaseFinishing has the step's frames, and waits for the work after them.
	phaseFinishing
	// phasePlayingOut has a complete rollout, and frames in the queue.
	phasePlayingOut
	// phaseResting is after completion, for a model that stays open.
	phaseResting
	// phaseFailedToStart waits for an open channel, to tell the player why.
	phaseFailedToStart
)

// stepper is the machine's state for calls into the model. It has one call
// under way at most, which bounds the worker's queue and makes turns fair.
type stepper struct {
	phase      phase
	generation int
	// wanted is set once the player has asked for frames.
	wanted bool
	// stale means that the call under way belongs to an older generation.
	stale     bool
	startErr  error
	catalogue *catalogueMessage
	leads     leadEstimator
	rolloutState
}

// rolloutState starts afresh with each generation.
type rolloutState struct {
	shape                      model.Shape
	attempts, chunks, failures int
	planned                    *input.Window
	attempt                    attempt
	// unshown are consumed inputs that no frame has shown yet.
	unshown []input.Event
	// chunkDone waits for its chunk's last frame to enter the queue.
	chunkDone *chunkDoneMessage
}

// attempt is the latest step.
type attempt struct {
	sample            *input.Sample
	arrivals          []input.Event
	asked, made       int
	shown             int
	beganAt, finished time.Duration
	lead              time.Duration
	failed            bool
}

func (m *machine) advanceRollout() {
	if m.chunkDone != nil && !m.playout.overflowing() {
		m.sendChunkDone()
	}
	switch m.phase {
	case phaseReady:
		if m.planned == nil && m.wanted && m.link == linkOpen && !m.playout.overflowing() {
			m.planWindow()
		}
		if m.stepDue() <= m.now {
			m.beginStep()
		}
	case phasePlayingOut:
		if len(m.playout.frames) == 0 && m.link == linkOpen {
			m.complete()
		}
	case phaseFailedToStart:
		if m.link == linkOpen {
			m.fail(reasonModelFailed, m.startErr)
		}
	}
	if m.phase == phaseEmpty && m.hasPlace {
		m.phase = phaseStarting
		m.note(Note{Kind: Starting})
		m.emit(effect{kind: startRollout, start: model.Start{Generation: m.generation, Inputs: m.inputs}})
	}
}

func (m *machine) stepDue() time.Duration {
	if m.planned == nil || m.link != linkOpen {
		return never
	}
	return m.planned.End()
}

// planWindow chooses the next window. Its step starts when it ends.
func (m *machine) planWindow() {
	var window input.Window
	switch previous := m.attempt; {
	case m.attempts == 0:
		// The player has seen nothing to react to, so there is nothing to wait for.
		window = m.windowEnding(m.now)
	case m.attempts == 1:
		// Back-dated, so that the second chunk follows the first with no gap.
		frames := previous.made
		if previous.failed {
			frames = previous.asked
		}
		window = m.windowEnding(previous.sample.Window.End() + m.info.Rate.Duration(int64(frames)))
	case previous.sample.Window.Rate != m.shape.InputRate:
		window = input.Window{Origin: previous.sample.Window.End(), Rate: m.shape.InputRate, Frames: m.shape.InputFrames}
	default:
		window = previous.sample.Window.Next(m.shape.InputFrames)
	}
	// Starting earlier than the queue needs would only age the input. Less than
	// a quarter of a frame is left alone, or every wobble would skip some input.
	lead := m.leads.estimate(m.config.PlayoutMargin, m.info.Rate.Duration(int64(m.shape.Frames))/2)
	needed := m.playout.end() - lead
	if m.attempts > 0 && needed > m.now && needed > window.End()+m.info.Rate.Duration(1)/4 {
		markDrainDelay.Hit()
		window = m.skipTo(needed, window)
	}
	m.planned = &window
}

func (m *machine) windowEnding(end time.Duration) input.Window {
	frames := m.shape.InputFrames
	return input.Window{Origin: end, Rate: m.shape.InputRate, First: -int64(frames), Frames: frames}
}

func (m *machine) skipTo(end time.Duration, window input.Window) input.Window {
	m.note(Note{Kind: Skipped, Took: end - window.End()})
	return m.windowEnding(end)
}

func (m *machine) beginStep() {
	window := *m.planned
	m.planned = nil
	if m.now-window.End() > window.End()-window.Start() {
		markJump.Hit()
		window = m.skipTo(m.now, window)
	}
	sample, arrivals, err := m.input.Sample(window)
	if err != nil {
		m.fail(reasonModelFailed, err)
		return
	}
	step := &model.Step{Index: m.attempts, Frames: m.shape.Frames, Input: sample}
	m.attempt = attempt{sample: &step.Input, arrivals: arrivals, asked: step.Frames, beganAt: m.now}
	m.attempts++
	m.phase = phaseStepping
	m.note(Note{Kind: Stepping, Step: step.Index, Sample: &step.Input, Arrivals: arrivals, Frames: step.Frames, Lag: m.now - window.End()})
	m.emit(effect{kind: stepModel, step: step})
}

func (m *machine) onStarted(e started) {
	if m.discardStale(e.err, true) {
		return
	}
	if e.err == nil {
		e.err = m.input.Restart(e.spec)
	}
	if e.err != nil {
		m.phase, m.startErr = phaseFailedToStart, fmt.Errorf("the rollout did not start: %w", e.err)
		return
	}
	declared := &m.info.Input
	if m.catalogue != nil || e.spec.BasePrompt != declared.BasePrompt || !slices.Equal(e.spec.Events, declared.Events) {
		m.catalogue = &catalogueMessage{"catalogue", append([]input.TextEvent{}, e.spec.Events...), e.spec.BasePrompt}
		m.send(m.catalogue)
	}
	m.setShape(e.shape)
	m.note(Note{Kind: Started, Shape: e.shape, Inputs: m.inputs, Events: e.spec.Events, QueueCapacity: m.playout.capacity})
}

func (m *machine) setShape(shape model.Shape) {
	m.shape, m.playout.capacity, m.phase = shape, shape.SteadyOutputFrames, phaseReady
	if shape.Complete {
		m.phase = phasePlayingOut
	}
}

// queue adds frames of the latest step, each with the inputs that it is the first to show.
func (m *machine) queue(pictures []Picture) {
	if m.stale {
		m.drop(pictures...)
		return
	}
	a := &m.attempt
	if m.phase == phaseFinishing {
		markFlushed.Hit()
	} else if len(pictures) > 0 {
		a.lead = max(a.lead, m.now-a.beganAt-m.info.Rate.Duration(int64(a.made)))
	}
	for _, picture := range pictures {
		reflects := m.unshown
		for ; a.shown < len(a.arrivals) && a.sample.Window.FrameAt(a.sample.Events[a.shown].At, a.asked) <= a.made; a.shown++ {
			reflects = append(reflects, a.arrivals[a.shown])
		}
		m.playout.push(m.now, queuedFrame{picture, m.attempts - 1, a.made, reflects})
		m.unshown = nil
		a.made++
	}
	if m.playout.overflowing() {
		markQueueFull.Hit()
	}
}

func (m *machine) onStepped(e stepped) {
	if m.discardStale(e.err, false) {
		m.drop(e.pictures...)
		return
	}
	m.queue(e.pictures)
	a := &m.attempt
	// A model that never makes frames must not pile up inputs.
	m.unshown = append(m.unshown, a.arrivals[a.shown:]...)
	m.unshown = m.unshown[max(len(m.unshown)-m.config.MaxBufferedEvents, 0):]
	a.shown, a.finished = len(a.arrivals), m.now
	m.phase = phaseFinishing
	if e.err != nil {
		m.input.StepFailed()
		m.stepFailed(e.err, e.took, e.waited)
		return
	}
	if a.made > 0 {
		m.leads.add(a.lead)
	} else {
		markEmptyChunk.Hit()
	}
	m.note(Note{
		Kind: Stepped, Step: m.attempts - 1, Sample: a.sample, Frames: a.made, Took: e.took, Waited: e.waited,
		Stages: e.stages, Fields: e.fields.values, QueueDepth: m.playout.depth(),
	})
	m.chunkDone = &chunkDoneMessage{
		Type: "chunk_done", ChunkIndex: m.chunks, NumFrames: a.made, EnqueuedFrames: a.made,
		FPS: m.info.Rate.Float(), Resolution: resolution{m.info.Width, m.info.Height}, Model: m.info.Name,
		GenMS: milliseconds(e.took), PlayMS: milliseconds(m.info.Rate.Duration(int64(a.made))),
		LagMS: milliseconds(a.beganAt - a.sample.Window.End()), ActiveEventID: nullable(a.sample.Event), own: e.fields,
	}
	m.chunks++
}

func (m *machine) sendChunkDone() {
	message, a := m.chunkDone, &m.attempt
	m.chunkDone = nil
	message.EnqueueMS, message.QueueDepth = milliseconds(m.now-a.finished), m.playout.depth()
	if len(a.arrivals) > 0 {
		latency := milliseconds(m.now - a.arrivals[0].At)
		message.LatencyMS, message.ControlLatencyMS, message.ConsumedActions = &latency, &latency, len(a.arrivals)
	}
	m.send(message)
}

func (m *machine) onReadied(e readied) {
	if m.discardStale(e.err, true) {
		return
	}
	m.phase = phaseReady
	if e.shape != nil {
		m.setShape(*e.shape)
	}
	if e.err != nil {
		m.stepFailed(e.err, e.after, 0)
	} else if !m.attempt.failed {
		m.failures = 0
		m.note(Note{Kind: Finished, Step: m.attempts - 1, Took: e.after})
	}
}

func (m *machine) stepFailed(err error, took, waited time.Duration) {
	m.attempt.failed = true
	m.failures++
	m.note(Note{Kind: StepFailed, Step: m.attempts - 1, Took: took, Waited: waited, Text: playerText(err)})
	m.sendError(err)
	switch {
	case model.IsFatal(err):
		markFatal.Hit()
		m.close(reasonModelFailed)
	case m.failures >= m.config.MaxStepFailures:
		markFailedInARow.Hit()
		m.close(reasonModelFailed)
	default:
		markStepFailed.Hit()
	}
}

// discardStale reports whether an answer from the worker belongs to an older
// generation. After the call's last answer, the new rollout can start.
func (m *machine) discardStale(err error, last bool) bool {
	if !m.stale {
		return false
	}
	if errors.Is(err, model.ErrOverrun) {
		m.fail(reasonModelFailed, err)
	} else if last {
		m.stale, m.phase = false, phaseEmpty
	}
	return true
}

func (m *machine) playDue() {
	for {
		frame, due, ok := m.playout.pop(m.now)
		if !ok {
			return
		}
		rtp := uint32(timeline.Ticks(due))
		m.emitNoted(playFrame, Note{
			Kind: Played, Step: frame.step, Index: frame.index, Number: m.playout.played - 1, RTP: rtp, Due: due,
			Reflects: frame.reflects, QueueDepth: m.playout.depth(), QueueCapacity: m.playout.capacity,
		}, frame.picture)
		for _, event := range frame.reflects {
			if event.Seq != 0 {
				m.send(reflectsMessage{"reflects", event.Seq, rtp})
			}
		}
	}
}

func (m *machine) complete() {
	markCompleted.Hit()
	m.note(Note{Kind: Completed})
	if !m.info.StayOpen {
		m.close(reasonCompleted)
		return
	}
	m.phase = phaseResting
	m.input.Skip(m.now + 1)
	m.send(plainMessage{"generation_complete"})
	// A prompt that came after the last window is the next one, not a lost one.
	if active, last := m.input.ActiveEvent(), m.attempt.sample; active != "" && last != nil && active != last.Event {
		m.reset()
	}
}

// reset begins a new generation, and drops the frames of the older ones.
func (m *machine) reset() {
	m.generation++
	dropped := m.dropQueue()
	if dropped > 0 {
		markResetDrops.Hit()
	}
	m.note(Note{Kind: Reset, Frames: dropped, Inputs: m.inputs})
	m.rolloutState = rolloutState{}
	if m.phase == phaseStarting || m.phase == phaseStepping || m.phase == phaseFinishing {
		markResetMidCall.Hit()
		m.stale = true
		return
	}
	m.phase = phaseEmpty
}

func (m *machine) dropQueue() int {
	frames := m.playout.frames
	m.playout.frames = nil
	for _, frame := range frames {
		m.drop(frame.picture)
	}
	return len(frames)
}
