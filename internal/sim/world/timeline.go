package world

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	view "github.com/worldtick/worldtick/internal/sim/timelineview"
	"github.com/worldtick/worldtick/internal/sim/viewer"
)

// maxTimelineEntries bounds the memory of a timeline. A longer run is cut off there.
const maxTimelineEntries = 4_000_000

// timeline gathers what the HTML page shows.
type timeline struct {
	loop *loop.Loop

	mu       sync.Mutex
	run      view.Run
	entries  int
	byName   map[string]*lane
	sessions map[int]*sessionLane
}

// lane is one client's part.
type lane struct {
	*view.Client
	// unaccepted is the first input that a session may yet accept.
	unaccepted int
}

// sessionLane finds a session's inputs, step and frames in its client's lists.
type sessionLane struct {
	*lane
	inputs map[input.Event]int
	steps  map[int]int
	frames map[int64]int
}

func newTimeline(job *Job, plans []scenario.Client, l *loop.Loop) *timeline {
	t := &timeline{loop: l, byName: map[string]*lane{}, sessions: map[int]*sessionLane{}}
	s := job.Scenario
	t.run = view.Run{Title: fmt.Sprintf("%s (%s, seed %d)", job.Name, s.Fidelity, s.Seed), Duration: s.Duration, Clients: make([]view.Client, len(plans))}
	for i, plan := range plans {
		t.run.Clients[i].Name = plan.Name
		t.byName[plan.Name] = &lane{Client: &t.run.Clients[i]}
	}
	return t
}

// record makes a change, unless there is no timeline, or the run or the room is at an end.
func (t *timeline) record(change func(now time.Duration)) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.loop.Now()
	if t.entries++; t.entries == maxTimelineEntries && now < t.run.Duration {
		t.run.Duration = now
		t.run.Title += fmt.Sprintf(", the first %v", now.Round(time.Second))
	}
	if now < t.run.Duration {
		change(now)
	}
}

func (t *timeline) sent(client, _ int, event input.Event) {
	t.record(func(now time.Duration) {
		inputs := &t.run.Clients[client].Inputs
		*inputs = append(*inputs, view.Input{Label: labelOf(event), Sent: now, Accepted: view.Never, Step: view.None, Frame: view.None})
	})
}

func (t *timeline) remark(client int, text string) {
	t.record(func(now time.Duration) {
		marks := &t.run.Clients[client].Marks
		*marks = append(*marks, view.Mark{At: now, Text: text})
	})
}

func labelOf(event input.Event) string {
	return strings.TrimSpace(string(event.Kind) + " " + event.Key + event.Text)
}

func (t *timeline) packet(p network.Packet) {
	t.record(func(time.Duration) {
		if p.Dropped != "" {
			p.Arrives = view.Never
		}
		packets := &t.run.Clients[p.Client].Packets
		*packets = append(*packets, view.Packet{Sent: p.Sent, Arrived: p.Arrives, Class: p.Class.String(), Bytes: p.Bytes, ToServer: p.Direction == link.Up})
	})
}

func (t *timeline) shown(shown viewer.Shown) {
	t.record(func(now time.Duration) {
		s, client := t.sessions[shown.Session], &t.run.Clients[shown.Client]
		if s == nil {
			return
		}
		index, played := s.frames[shown.Number]
		if !played {
			return
		}
		if client != s.Client { // a spectator
			client.Frames = append(client.Frames, view.Frame{Number: shown.Number, Step: view.None, Played: s.Frames[index].Played})
			index = len(client.Frames) - 1
		}
		client.Frames[index].Shown, client.Frames[index].Wrong = now, shown.Wrong
	})
}

func (t *timeline) observe(note *session.Note) {
	t.record(func(now time.Duration) {
		s := t.sessions[note.Session]
		if s == nil {
			s = &sessionLane{t.byName[note.Label], map[input.Event]int{}, map[int]int{}, map[int64]int{}}
			t.sessions[note.Session] = s
		}
		s.observe(note, now, t.loop.Since(note.Origin))
	})
}

func (s *sessionLane) observe(note *session.Note, now, origin time.Duration) {
	switch note.Kind {
	case session.Accepted:
		s.accept(note.Event, now)
	case session.Stepping:
		s.beginStep(note, now, origin)
	case session.Stepped, session.StepFailed:
		step := &s.Steps[s.steps[note.Step]]
		if step.Error = note.Text; step.Work.End == step.Work.Start {
			step.Work, step.Frames = view.Span{Start: now - note.Took, End: now}, note.Frames
		}
		if note.Kind == session.Stepped && len(s.Queue) > 0 {
			s.Queue = append(s.Queue, view.Level{At: now, Depth: note.QueueDepth, Capacity: s.Queue[len(s.Queue)-1].Capacity})
		}
	case session.Played:
		s.frames[note.Number] = len(s.Frames)
		for _, event := range note.Reflects {
			s.Inputs[s.inputs[event]].Frame = len(s.Frames)
		}
		s.Frames = append(s.Frames, view.Frame{Number: note.Number, Step: s.steps[note.Step], Played: now, Shown: view.Never})
		fallthrough
	case session.Started:
		s.Queue = append(s.Queue, view.Level{At: now, Depth: note.QueueDepth, Capacity: note.QueueCapacity})
	case session.Waiting, session.Placed, session.Connected, session.Detached, session.Reset, session.Rejected, session.Closed:
		s.Marks = append(s.Marks, view.Mark{At: now, Text: strings.TrimSuffix(string(note.Kind)+": "+note.Text, ": ")})
	}
}

// accept pairs an event with the input that was sent for it. Those that the
// session makes itself, such as releases at the end, have none.
func (s *sessionLane) accept(event input.Event, now time.Duration) {
	label := labelOf(event)
	index := s.unaccepted + slices.IndexFunc(s.Inputs[s.unaccepted:], func(sent view.Input) bool {
		return sent.Label == label && sent.Accepted == view.Never
	})
	if index < s.unaccepted {
		index = len(s.Inputs)
		s.Inputs = append(s.Inputs, view.Input{Label: label, Sent: now, Step: view.None, Frame: view.None})
	} else {
		s.unaccepted = index + 1
	}
	s.Inputs[index].Accepted, s.inputs[event] = now, index
}

func (s *sessionLane) beginStep(note *session.Note, now, origin time.Duration) {
	window := view.Span{Start: origin + note.Sample.Window.Start(), End: origin + note.Sample.Window.End()}
	if note.Step > 1 {
		if previous := s.Steps[s.steps[note.Step-1]].Window.End; previous < window.Start {
			s.Skips = append(s.Skips, view.Span{Start: previous, End: window.Start})
		}
	}
	s.steps[note.Step] = len(s.Steps)
	for _, event := range note.Arrivals {
		s.Inputs[s.inputs[event]].Step = len(s.Steps)
	}
	s.Steps = append(s.Steps, view.Step{Number: note.Step, Window: window, Work: view.Span{Start: now, End: now}})
}

func (t *timeline) write(w io.Writer, failures []outcome.Failure) error {
	for _, failure := range failures {
		t.run.Failures = append(t.run.Failures, view.Mark{At: min(failure.At, t.run.Duration), Text: failure.String()})
	}
	slices.SortStableFunc(t.run.Failures, func(a, b view.Mark) int { return cmp.Compare(a.At, b.At) })
	return view.Write(w, &t.run)
}
