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
	"github.com/worldtick/worldtick/internal/protocol"
)

var (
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
	stale       bool
	startErr    error
	catalogue   *protocol.Catalogue
	everStarted bool
	// leads are how long before its first frame's slot each recent step had to
	// start, and stepTimes how long the model took.
	leads, stepTimes estimator
	rolloutState
}

// rolloutState starts afresh with each generation.
type rolloutState struct {
	seed                       uint64
	shape                      model.Shape
	attempts, chunks, failures int
	planned                    *input.Window
	attempt                    attempt
	// unshown are consumed inputs that no frame has shown yet.
	unshown []input.Event
	// chunkDone waits for its chunk's last frame to enter the queue.
	chunkDone *protocol.ChunkDone
}

// attempt is the latest step.
type attempt struct {
	sample            *input.Sample
	arrivals          []input.Event
	asked, made       int
	shown             int
	beganAt, finished time.Duration
	lead, after       time.Duration
	failed            bool
	// remade counts rewinds of this step. A remake replaces frames from index from
	// on, of the queued ones that earlier makings made.
	remade, from, queued int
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
			m.beginStep(0)
		}
	case phasePlayingOut:
		if len(m.playout.frames) == 0 && m.link == linkOpen {
			m.complete()
		}
	case phaseFailedToStart:
		if m.link == linkOpen {
			m.fail(protocol.ReasonModelFailed, m.startErr)
		}
	}
	if m.phase == phaseEmpty && m.hasPlace {
		m.phase = phaseStarting
		if m.seed = m.seeds.Uint64() >> 32; m.givenSeed != nil {
			m.seed = *m.givenSeed
		}
		m.note(Note{Kind: Starting, Seed: m.seed})
		m.emit(effect{kind: startRollout, start: model.Start{Generation: m.generation, Inputs: m.inputs, Seed: m.seed}})
	}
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
		m.catalogue = &protocol.Catalogue{Events: append([]input.TextEvent{}, e.spec.Events...), BasePrompt: e.spec.BasePrompt}
		m.send(*m.catalogue)
	}
	m.everStarted = true
	m.sendState()
	m.setShape(e.shape)
	m.note(Note{Kind: Started, Shape: e.shape, Inputs: m.inputs, Seed: m.seed, Events: e.spec.Events, QueueCapacity: m.playout.capacity})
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
	replaced := Note{Kind: Replaced, Step: m.attempts - 1, Remade: a.remade}
	for _, picture := range pictures {
		for ; a.shown < len(a.arrivals) && a.sample.Window.FrameAt(a.sample.Events[a.shown].At, a.asked) <= a.made; a.shown++ {
			m.unshown = append(m.unshown, a.arrivals[a.shown])
		}
		frame := queuedFrame{picture, m.attempts - 1, a.made, a.remade, m.unshown}
		a.made++
		if frame.index >= a.queued {
			m.playout.push(m.now, frame)
		} else if m.replace(frame) {
			replaced.Index = frame.index - replaced.Frames
			replaced.Frames++
		} else {
			m.drop(picture)
			continue
		}
		m.unshown = nil
	}
	if replaced.Frames > 0 {
		m.note(replaced)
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
	m.stepTimes.add(e.took)
	m.note(Note{
		Kind: Stepped, Step: m.attempts - 1, Remade: a.remade, Index: min(a.from, a.made), Sample: a.sample, Frames: a.made,
		Took: e.took, Waited: e.waited, Together: e.together, Stages: e.stages, Fields: e.fields.Values, QueueDepth: m.playout.depth(),
	})
	if a.remade > 0 {
		return
	}
	if a.made > 0 {
		m.leads.add(a.lead)
	} else {
		markEmptyChunk.Hit()
	}
	m.chunkDone = &protocol.ChunkDone{
		ChunkIndex: m.chunks, NumFrames: a.made, EnqueuedFrames: a.made,
		FPS: m.info.Rate.Float(), Resolution: protocol.Resolution{Width: m.info.Width, Height: m.info.Height}, Model: m.info.Name,
		GenMS: protocol.Milliseconds(e.took), PlayMS: protocol.Milliseconds(m.info.Rate.Duration(int64(a.made))),
		LagMS: protocol.Milliseconds(a.beganAt - a.sample.Window.End()), ActiveEventID: protocol.Nullable(a.sample.Event), Own: e.fields,
	}
	m.chunks++
}

func (m *machine) sendChunkDone() {
	message, a := m.chunkDone, &m.attempt
	m.chunkDone = nil
	message.EnqueueMS, message.QueueDepth = protocol.Milliseconds(m.now-a.finished), m.playout.depth()
	if len(a.arrivals) > 0 {
		latency := protocol.Milliseconds(m.now - a.arrivals[0].At)
		message.LatencyMS, message.ControlLatencyMS, message.ConsumedActions = &latency, &latency, len(a.arrivals)
	}
	m.send(*message)
}

func (m *machine) onReadied(e readied) {
	if m.discardStale(e.err, true) {
		return
	}
	m.phase, m.attempt.after = phaseReady, e.after
	if e.shape != nil {
		if *e.shape != m.shape {
			m.planned = nil // a remake changed what the next step asks for
		}
		m.setShape(*e.shape)
	}
	if e.err != nil {
		m.stepFailed(e.err, e.after, 0)
	} else if !m.attempt.failed {
		m.failures = 0
		m.note(Note{Kind: Finished, Step: m.attempts - 1, Remade: m.attempt.remade, Took: e.after})
	}
}

func (m *machine) stepFailed(err error, took, waited time.Duration) {
	m.attempt.failed = true
	m.failures++
	m.note(Note{Kind: StepFailed, Step: m.attempts - 1, Remade: m.attempt.remade, Took: took, Waited: waited, Text: playerText(err)})
	m.sendError(err)
	switch {
	case model.IsFatal(err):
		markFatal.Hit()
		m.close(protocol.ReasonModelFailed)
	case m.failures >= m.config.MaxStepFailures:
		markFailedInARow.Hit()
		m.close(protocol.ReasonModelFailed)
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
		m.fail(protocol.ReasonModelFailed, err)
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
			Kind: Played, Step: frame.step, Remade: frame.remade, Index: frame.index, Number: m.playout.played - 1, RTP: rtp, Due: due,
			Reflects: frame.reflects, QueueDepth: m.playout.depth(), QueueCapacity: m.playout.capacity,
		}, frame.picture)
		m.reflect(frame, rtp)
	}
}

func (m *machine) complete() {
	markCompleted.Hit()
	m.note(Note{Kind: Completed})
	if !m.info.StayOpen {
		m.close(protocol.ReasonCompleted)
		return
	}
	m.phase = phaseResting
	m.input.Skip(m.now + 1)
	m.send(protocol.GenerationComplete{})
	// If a prompt arrived after the last step, restart with it.
	if last := m.attempt.sample; last != nil {
		event, prompt := m.input.ActiveEvent(), m.input.Prompt()
		if event != "" && event != last.Event || event == "" && prompt != last.Prompt && prompt != m.basePrompt() {
			m.reset()
		}
	}
}

func (m *machine) basePrompt() string {
	if m.catalogue != nil {
		return m.catalogue.BasePrompt
	}
	return m.info.Input.BasePrompt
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
	if m.phase == phaseStarting {
		m.emit(effect{kind: withdrawStart})
	}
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
