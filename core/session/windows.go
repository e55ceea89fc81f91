package session

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol"
)

var (
	markJump       = mark.New("session: the clock jumps over a stall")
	markDrainDelay = mark.New("session: a step waits for the queue, so delay drains")
	markEarly      = mark.New("session: a step begins early, to join a batch")
)

func (m *machine) stepDue() time.Duration {
	if m.planned == nil || m.phase != phaseReady || m.link != linkOpen {
		return never
	}
	return m.planned.End()
}

// nextStepAt is stepDue, or a forecast of it while a full queue holds the plan back.
func (m *machine) nextStepAt() time.Duration {
	if m.phase == phaseReady && m.planned == nil && m.wanted && m.link == linkOpen {
		return m.neededAt()
	}
	return m.stepDue()
}

// neededAt returns when a step must begin, for its frames to follow the queue's.
func (m *machine) neededAt() time.Duration {
	return m.playout.end() - m.leads.estimate(m.config.PlayoutMargin, m.stall())
}

// stall is how much longer than usual a step must take to count as an accident.
func (m *machine) stall() time.Duration { return m.info.Rate.Duration(int64(m.shape.Frames)) / 2 }

// planWindow chooses the next window. Its step starts when it ends.
func (m *machine) planWindow() {
	var window input.Window
	switch previous := m.attempt; {
	case m.attempts == 0:
		// The player has seen nothing to react to, so there is nothing to wait for.
		window = m.windowEnding(m.now)
	case m.attempts == 1:
		// Back-dated, so that the second chunk follows the first with no gap.
		frames := max(previous.made, previous.queued)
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
	needed := m.neededAt()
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

// joinBatch begins the planned step now, on a window that ends now.
func (m *machine) joinBatch() {
	if due := m.stepDue(); due != never && (m.attempts == 0 || m.attempt.sample.Window.End() < m.now) {
		markEarly.Hit()
		m.planned = new(m.windowEnding(m.now))
		m.beginStep(due - m.now)
	}
}

func (m *machine) beginStep(early time.Duration) {
	window := *m.planned
	m.planned = nil
	if m.now-window.End() > window.End()-window.Start() {
		markJump.Hit()
		window = m.skipTo(m.now, window)
	}
	sample, arrivals, err := m.input.Sample(window)
	if err != nil {
		m.fail(protocol.ReasonModelFailed, err)
		return
	}
	step := &model.Step{Index: m.attempts, Frames: m.shape.Frames, Input: sample}
	m.attempt = attempt{sample: &step.Input, arrivals: arrivals, asked: step.Frames, beganAt: m.now}
	m.attempts++
	m.phase = phaseStepping
	m.note(Note{Kind: Stepping, Step: step.Index, Sample: &step.Input, Arrivals: arrivals, Frames: step.Frames, Lag: m.now - window.End(), Early: early})
	m.emit(effect{kind: stepModel, step: step, deadline: m.playout.end()})
}
