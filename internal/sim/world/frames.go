package world

import (
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/sim/viewer"
)

// OnFrame is the rule of a failure that Job.OnFrame reported.
const OnFrame = "on-frame"

// Frame is a picture on a client's screen, with where it came from. Package sim documents its fields.
type Frame struct {
	Client              string
	At                  time.Duration
	Session, Generation int
	Step, Index, Frames int
	Input               input.Sample
	Picture             *media.I420
}

// frameHook follows each frame from its step to the screens.
type frameHook struct {
	mu       sync.Mutex
	sessions map[int]*sessionFrames
}

type sessionFrames struct {
	// steps are the present generation's, and played the frames by their number.
	steps  map[int]*Frame
	played map[int64]playedFrame
}

type playedFrame struct {
	step  *Frame
	index int
}

// keptFrames is more than any link holds back.
const keptFrames = 1 << 16

func (w *world) observeFrames(note *session.Note) {
	if w.OnFrame == nil {
		return
	}
	hook := &w.frames
	hook.mu.Lock()
	defer hook.mu.Unlock()
	if hook.sessions == nil {
		hook.sessions = map[int]*sessionFrames{}
	}
	s := hook.sessions[note.Session]
	if s == nil {
		s = &sessionFrames{map[int]*Frame{}, map[int64]playedFrame{}}
		hook.sessions[note.Session] = s
	}
	switch note.Kind {
	case session.Started:
		clear(s.steps)
	case session.Stepping:
		s.steps[note.Step] = &Frame{Session: note.Session, Generation: note.Generation, Step: note.Step, Frames: note.Frames, Input: *note.Sample}
	case session.Played:
		s.played[note.Number] = playedFrame{s.steps[note.Step], note.Index}
		delete(s.played, note.Number-keptFrames)
	}
}

func (w *world) shown(shown viewer.Shown) {
	if w.outputs.shown(shown); w.OnFrame == nil {
		return
	}
	var origin playedFrame
	w.frames.mu.Lock()
	if s := w.frames.sessions[shown.Session]; s != nil {
		origin = s.played[shown.Number]
	}
	w.frames.mu.Unlock()
	frame := Frame{Session: shown.Session}
	if origin.step != nil {
		frame = *origin.step
	}
	frame.Client, frame.At, frame.Index, frame.Picture = w.plans[shown.Client].Name, shown.At, origin.index, shown.Picture
	if err := w.OnFrame(frame); err != nil {
		w.audit.Broke(OnFrame, "%s, frame %d of step %d: %v", frame.Client, frame.Index, frame.Step, err)
	}
}
