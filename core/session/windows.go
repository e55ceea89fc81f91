package session

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol"
)

var (
	markJump       = mark.New("session: the clock jumps over a stall")
	markDrainDelay = mark.New("session: a step waits for the queue, so delay drains")
	markEarly      = mark.New("session: a step begins early, at the scheduler's request")
)

func (m *machine) stepDue() time.Duration {
	if m.planned == nil || m.phase != phaseReady || m.link != linkOpen {
		return never
	}
	return m.planned.End()
}

// nextStepAt is stepDue, or what that will be once a full queue has room.
func (m *machine) nextStepAt() time.Duration {
	if m.phase != phaseReady || m.planned != nil || !m.wanted || m.link != linkOpen {
		return m.stepDue()
	}
	at := max(m.playout.roomAt(), m.now)
	window, _ := m.nextWindow(at)
	return max(window.End(), at)
}

// outlook tells the worker's scheduler what is coming.
func (m *machine) outlook(origin time.Time) host.Outlook {
	due := m.nextStepAt()
	if due == never {
		return host.Outlook{}
	}
	took := m.stepTimes.estimate(m.config.PlayoutMargin, m.stall())
	outlook := host.Outlook{Due: origin.Add(due), Latest: origin.Add(max(due, m.playout.end()-took)), Step: took + m.attempt.after}
	if m.playout.overflowing() {
		outlook.Earliest = origin.Add(m.playout.roomAt())
	}
	_, outlook.Remake = m.remakePlan()
	return outlook
}

// stall is how much longer than usual a step must take to count as an accident.
func (m *machine) stall() time.Duration { return m.info.Rate.Duration(int64(m.shape.Frames)) / 2 }

// planWindow chooses the next window. Its step starts when it ends.
func (m *machine) planWindow() {
	window, skipped := m.nextWindow(m.now)
	if skipped > 0 {
		markDrainDelay.Hit()
		m.note(Note{Kind: Skipped, Took: skipped})
	}
	m.planned = &window
}

// nextWindow returns the window that a plan made at some instant has, and the input time that it skips.
func (m *machine) nextWindow(now time.Duration) (window input.Window, skipped time.Duration) {
	switch previous := m.attempt; {
	case m.attempts == 0:
		// The player has seen nothing to react to, so there is nothing to wait for.
		window = m.windowEnding(now)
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
	// Starting earlier than the queue needs would only age the input. A little
	// is left alone, or every wobble would skip some input.
	wobble := min(m.info.Rate.Duration(1)/4, m.info.Rate.Duration(int64(m.shape.Frames))/16)
	if m.policy == input.Rewind {
		wobble = m.info.Rate.Duration(1) / 16 // holds keep no length under it, so a skip costs nothing
	}
	needed := m.playout.end() - m.leads.estimate(m.config.PlayoutMargin, m.stall())
	if m.attempts > 0 && needed > now && needed > window.End()+wobble {
		return m.windowEnding(needed), needed - window.End()
	}
	return window, 0
}

func (m *machine) windowEnding(end time.Duration) input.Window {
	frames := m.shape.InputFrames
	return input.Window{Origin: end, Rate: m.shape.InputRate, First: -int64(frames), Frames: frames}
}

// stepEarly begins the planned step now, on a window that ends now.
func (m *machine) stepEarly() {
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
		m.note(Note{Kind: Skipped, Took: m.now - window.End()})
		window = m.windowEnding(m.now)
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
