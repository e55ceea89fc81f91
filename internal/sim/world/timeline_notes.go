package world

import (
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
	view "github.com/worldtick/worldtick/internal/sim/timelineview"
)

// sessionLane finds a session's inputs, steps and frames in its client's lists.
type sessionLane struct {
	*lane
	id     int
	inputs map[input.Event]int
	steps  map[making]int
	frames map[int64]int
}

// making tells a step from its remakes.
type making struct{ step, remade int }

func (t *timeline) observe(note *session.Note) {
	t.record(func(now time.Duration) {
		s := t.sessions[note.Session]
		if s == nil && t.byName[note.Label] != nil {
			s = &sessionLane{t.byName[note.Label], note.Session, map[input.Event]int{}, map[making]int{}, map[int64]int{}}
			t.sessions[note.Session] = s
		}
		if s != nil {
			s.observe(note, now, t.loop.Since(note.Origin))
		}
	})
}

func (s *sessionLane) observe(note *session.Note, now, origin time.Duration) {
	switch note.Kind {
	case session.Accepted:
		s.accept(note.Event, now)
	case session.Stepping:
		s.beginStep(note, now, origin)
	case session.Stepped, session.StepFailed:
		step := &s.Steps[s.steps[making{note.Step, note.Remade}]]
		if step.Error = note.Text; step.Work.End == step.Work.Start {
			step.Work, step.Waited = view.Span{Start: now - note.Took, End: now}, note.Waited
			step.Frames, step.Together = note.Frames, note.Together
		}
		if note.Kind == session.Stepped && len(s.Queue) > 0 {
			s.Queue = append(s.Queue, view.Level{At: now, Depth: note.QueueDepth, Capacity: s.Queue[len(s.Queue)-1].Capacity})
		}
	case session.Played:
		s.play(note, now)
		fallthrough
	case session.Started:
		s.Queue = append(s.Queue, view.Level{At: now, Depth: note.QueueDepth, Capacity: note.QueueCapacity})
	case session.Waiting, session.Placed, session.Connected, session.Detached, session.Reset, session.Rejected, session.Closed:
		s.Marks = append(s.Marks, view.Mark{At: now, Text: strings.TrimSuffix(string(note.Kind)+": "+note.Text, ": ")})
	}
}

// accept pairs an event with the input that the present connection sent for it: a
// press by its number, and the rest in order. Those that the session makes
// itself, such as releases at the end, have none.
func (s *sessionLane) accept(event input.Event, now time.Duration) {
	label := labelOf(event)
	index, isPress := s.presses[event.Seq]
	if !isPress || s.Inputs[index].Label != label || s.Inputs[index].Accepted != view.Never {
		sent := slices.IndexFunc(s.unaccepted, func(i int) bool { return s.Inputs[i].Label == label })
		if sent >= 0 && s.session == s.id {
			index, s.unaccepted = s.unaccepted[sent], s.unaccepted[sent+1:]
		} else {
			index = s.add(label, now)
		}
	}
	s.Inputs[index].Accepted, s.inputs[event] = now, index
}

func (s *sessionLane) beginStep(note *session.Note, now, origin time.Duration) {
	window := view.Span{Start: origin + note.Sample.Window.Start(), End: origin + note.Sample.Window.End()}
	if note.Step > 1 && note.Remade == 0 {
		if previous := s.Steps[s.steps[making{step: note.Step - 1}]].Window.End; previous < window.Start {
			s.Skips = append(s.Skips, view.Span{Start: previous, End: window.Start})
		}
	}
	s.steps[making{note.Step, note.Remade}] = len(s.Steps)
	for _, event := range note.Arrivals {
		if index, known := s.inputs[event]; known && s.Inputs[index].Step == view.None {
			s.Inputs[index].Step = len(s.Steps)
		}
	}
	s.Steps = append(s.Steps, view.Step{Number: note.Step, Remade: note.Remade > 0, Window: window, Work: view.Span{Start: now, End: now}})
}

func (s *sessionLane) play(note *session.Note, now time.Duration) {
	step := s.steps[making{note.Step, note.Remade}]
	s.frames[note.Number] = len(s.Frames)
	for _, event := range note.Reflects {
		if index, known := s.inputs[event]; known && s.Inputs[index].Frame == view.None {
			s.Inputs[index].Step, s.Inputs[index].Frame = step, len(s.Frames)
		}
	}
	s.Frames = append(s.Frames, view.Frame{Number: note.Number, Session: s.id, Step: step, Played: now, Shown: view.Never})
}
