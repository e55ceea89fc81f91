package session

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol"
)

var (
	markRemake     = mark.New("session: the playing chunk is made again")
	markRemakeLate = mark.New("session: a remade frame comes after its slot")
)

// remakePlan returns the first frame of the latest chunk that a remake could
// replace, and how long it would hold the worker. That is 0 if there is no new
// input, or no time for a remake before the next step.
func (m *machine) remakePlan() (from int, cost time.Duration) {
	a := &m.attempt
	if m.policy != input.Rewind || m.input.Buffered() == 0 || a.failed || m.chunkDone != nil {
		return 0, 0
	}
	cost = max(m.stepTimes.estimate(max(m.config.PlayoutMargin, 1), m.stall())+a.after, 1)
	if next := m.nextStepAt(); next == never || m.now+cost > next {
		return 0, 0
	}
	// Hope for a quick step: if its frame comes too late, the next one shows the input all the same.
	took := m.stepTimes.estimate(0, m.stall())
	for place, frame := range m.playout.frames {
		if frame.step == m.attempts-1 && frame.index < a.asked && m.playout.slot(place) >= m.now+took {
			return frame.index, cost
		}
	}
	return 0, 0
}

func (m *machine) beginRemake() {
	from, cost := m.remakePlan()
	if cost == 0 {
		return
	}
	markRemake.Hit()
	before := m.attempt
	window, frames := before.sample.Window, time.Duration(before.asked)
	sample, arrivals, err := m.input.Resample(window.Start() + ((window.End()-window.Start())*time.Duration(from)+frames-1)/frames)
	if err != nil {
		m.fail(protocol.ReasonModelFailed, err)
		return
	}
	step := &model.Step{Index: m.attempts - 1, Frames: before.asked, Input: sample}
	m.attempt = attempt{
		sample: &step.Input, arrivals: arrivals, asked: before.asked, shown: before.shown, beganAt: m.now,
		remade: before.remade + 1, from: from, queued: max(before.queued, before.made),
	}
	m.phase = phaseStepping
	m.note(Note{Kind: Stepping, Step: step.Index, Sample: &step.Input, Arrivals: arrivals, Frames: step.Frames, Remade: m.attempt.remade, Index: from})
	m.emit(effect{kind: remakeStep, step: step})
}

// replace puts a remade frame where the older making of it is queued, and
// reports false if that has played or comes before the new input.
func (m *machine) replace(frame queuedFrame) bool {
	a := &m.attempt
	if frame.index < a.from {
		return false
	}
	place := slices.IndexFunc(m.playout.frames, func(old queuedFrame) bool { return old.step == frame.step && old.index == frame.index })
	if place < 0 {
		markRemakeLate.Hit()
		a.from = frame.index + 1
		return false
	}
	old := &m.playout.frames[place]
	m.drop(old.picture)
	frame.reflects = slices.Concat(old.reflects, frame.reflects)
	*old = frame
	return true
}
