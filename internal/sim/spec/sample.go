package spec

import (
	"maps"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
)

// settings are the inputs whose changes a model is told of.
type settings struct {
	prompt string
	values map[string]any
}

// step is the latest one. Its window runs from start to end.
type step struct {
	index, remade       int
	sample              *input.Sample
	arrivals            []input.Event
	beganAt, start, end time.Duration
	// frames are those asked for, and most the most that any making has made.
	frames, most int
	made         bool
	// before is what a rewind goes back to.
	before struct {
		sampled controls
		known   settings
		camera  camera
	}
}

// frameAt returns the output frame that covers an instant. Skipped time belongs to the first.
func (t *step) frameAt(at time.Duration) int {
	return int(min(max(at-t.start, 0)*time.Duration(t.frames)/(t.end-t.start), time.Duration(t.frames-1)))
}

func (s *Session) beginStep(note *session.Note) {
	if !s.asked || !s.open || !s.started || s.resting {
		s.broke(Protocol, "began a step with no rollout, or for a player who is away or has not sent any input")
	}
	sample, t := note.Sample, &s.step
	var earlier []input.Event
	due := len(s.buffered)
	if note.Remade > 0 {
		earlier, s.sampled, s.known, s.camera = t.sample.Events, t.before.sampled, t.before.known, t.before.camera
	} else {
		s.missChunkDone()
		*t = step{index: note.Step, start: sample.Window.Start(), end: sample.Window.End(), frames: note.Frames}
		t.before.sampled, t.before.known, t.before.camera = s.sampled, s.known, s.camera
		for due > 0 && s.buffered[due-1].At >= t.end {
			due--
		}
	}
	t.sample, t.remade, t.beganAt, t.made = sample, note.Remade, s.now, false
	t.arrivals, s.buffered = slices.Concat(t.arrivals, s.buffered[:due]), s.buffered[due:]
	if !slices.Equal(note.Arrivals, t.arrivals) || len(sample.Events) != len(t.arrivals) {
		s.broke(InputKept, "gave step %d the events %v, and its player had sent %v", t.index, brief(note.Arrivals), brief(t.arrivals))
		return
	}
	if note.Remade > 0 {
		s.checkAdded(earlier, note.Index)
	} else {
		s.checkPolicy()
	}
	for i, event := range sample.Events {
		if event.Seq != 0 && i >= len(earlier) {
			s.unshown = append(s.unshown, reflection{seq: event.Seq, arrived: t.arrivals[i].At, step: t.index, making: t.remade, frame: t.frameAt(event.At)})
		}
	}
	s.checkSegments()
	s.checkDevices()
	s.checkMotion()
	for i := range sample.Events {
		s.sampled.apply(&sample.Events[i])
		s.sampled.forgetUnknownEvent(&s.inputs)
	}
	s.checkSettings()
}

func brief(events []input.Event) (names []string) {
	for _, event := range events[:min(len(events), 12)] {
		names = append(names, string(event.Kind)+" "+event.Key+event.Name+" at "+event.At.String())
	}
	return names
}

func isEdge(event input.Event) bool { return event.Kind == input.KeyDown || event.Kind == input.KeyUp }

// checkPolicy checks where in the window each event takes effect.
func (s *Session) checkPolicy() {
	t := &s.step
	first := slices.IndexFunc(t.arrivals, func(event input.Event) bool { return isEdge(event) || event.Kind == input.Pad })
	if s.policy() != input.Aligned && first >= 0 {
		s.checkMoved(t.sample.Events, t.arrivals, first, t.start)
	} else if !slices.Equal(t.sample.Events, t.arrivals) {
		s.broke(InputKept, "moved the events of step %d from %v to %v", t.index, brief(t.arrivals), brief(t.sample.Events))
	}
}

func (w *World) policy() input.Policy {
	for _, policy := range []input.Policy{w.Config.InputPolicy, w.Info.InputPolicy} {
		if policy != "" {
			return policy
		}
	}
	return input.Aligned
}

// checkAdded checks a remade step: its earlier events stay, and the new
// ones follow, from the first frame that it replaces.
func (s *Session) checkAdded(earlier []input.Event, from int) {
	t := &s.step
	kept, added := t.sample.Events[:len(earlier)], t.sample.Events[len(earlier):]
	if s.policy() != input.Rewind || len(added) == 0 || !slices.Equal(kept, earlier) || len(kept) > 0 && added[0].At < kept[len(kept)-1].At {
		s.broke(InputKept, "made step %d again, with the events %v in place of %v", t.index, brief(t.sample.Events), brief(earlier))
		return
	}
	if frame := t.frameAt(added[0].At); frame < from || frame > from && (len(kept) == 0 || t.frameAt(kept[len(kept)-1].At+1) < frame) {
		s.broke(InputKept, "made step %d again from frame %d, and put the new input on frame %d", t.index, from, frame)
	}
	s.checkMoved(added, t.arrivals[len(earlier):], 0, max(added[0].At, t.start))
}

// checkMoved checks that one event has gone to an instant, and that the others
// keep their order and their spacing, squeezed evenly if the window needs it.
func (s *Session) checkMoved(moved, arrivals []input.Event, first int, to time.Duration) {
	t, origin := &s.step, arrivals[first].At
	scale := min(1, float64(t.end-to)/float64(max(arrivals[len(arrivals)-1].At-origin, 1)))
	slack := 2*time.Duration(len(moved)) + 2
	for i, event := range moved {
		want := to + time.Duration(scale*float64(max(arrivals[i].At-origin, 0)))
		misplaced := (event.At-want).Abs() > slack || event.At < to || event.At >= t.end || i > 0 && event.At < moved[i-1].At
		if event.At = arrivals[i].At; misplaced || event != arrivals[i] {
			s.broke(InputKept, "moved the events of step %d from %v to %v, in a window from %v", t.index, brief(arrivals), brief(moved), t.start)
			return
		}
		shows := func(segment input.Segment) bool { return slices.Contains(segment.Keys, event.Key) }
		if event.Kind == input.KeyDown && moved[i].At < t.end-1 && !slices.ContainsFunc(t.sample.Segments, shows) {
			s.broke(InputKept, "lost a tap of %s in step %d", event.Key, t.index)
		}
	}
}

// effective leaves out each key that a later one opposes.
func (s *Session) effective(down []string) (keys []string) {
	groups := s.inputs.Opposed
	if groups == nil {
		if groups = [][]string{{"w", "s"}, {"a", "d"}}; slices.Contains(s.inputs.Needs, input.Camera) {
			groups = [][]string{{"w", "s"}, {"a", "d", "j", "l"}, {"q", "e"}, {"i", "k"}}
		}
	}
	for _, key := range down {
		for _, group := range groups {
			if slices.Contains(group, key) {
				keys = without(keys, group...)
			}
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

func (s *Session) checkSegments() {
	t, state := &s.step, s.sampled
	events, at := t.sample.Events, t.start
	// taps came and went in skipped time, and show on the first frame.
	var pressed, taps []string
	for _, segment := range t.sample.Segments {
		for ; len(events) > 0 && (events[0].At <= at || !isEdge(events[0])); events = events[1:] {
			switch event := &events[0]; {
			case event.Kind == input.KeyDown && event.At < t.start:
				pressed, taps = append(pressed, event.Key), without(taps, event.Key)
			case event.Kind == input.KeyUp && event.At <= t.start && slices.Contains(pressed, event.Key):
				taps = append(without(taps, event.Key), event.Key)
			}
			state.apply(&events[0])
		}
		until := t.end
		if at >= t.sample.FrameTimes[0] {
			taps = nil
		} else if len(taps) > 0 {
			until = t.sample.FrameTimes[0]
		}
		if len(events) > 0 {
			until = min(until, events[0].At)
		}
		want := input.Segment{Start: at, End: until, Keys: s.effective(append(without(state.down, taps...), taps...))}
		if segment.Start != want.Start || segment.End != want.End || !slices.Equal(segment.Keys, want.Keys) {
			s.broke(InputKept, "gave step %d the segment %v, and its events make %v", t.index, segment, want)
			return
		}
		at = until
	}
	if at != t.end {
		s.broke(InputKept, "gave step %d segments that end %v before its window", t.index, t.end-at)
	}
}

// checkDevices checks what the model reads for each output frame.
func (s *Session) checkDevices() {
	t, state, declared := &s.step, s.sampled, &s.inputs
	if !declared.Mouse && !declared.Pointer && !declared.Gamepad && len(t.arrivals) == 0 {
		return
	}
	sample, events := t.sample, t.sample.Events
	mouse, wheel, pointer, axes := sample.Mouse(t.frames), sample.Wheel(t.frames), sample.Pointer(t.frames), sample.Axes(t.frames)
	for frame := range t.frames {
		var moved [2]float64
		var turned float64
		for ; len(events) > 0 && t.frameAt(events[0].At) == frame; events = events[1:] {
			switch event := &events[0]; event.Kind {
			case input.Look:
				moved = [2]float64{moved[0] + event.DX, moved[1] + event.DY}
			case input.Wheel:
				turned += event.DY
			case input.Point, input.Pad:
				state.apply(event)
			}
		}
		pad := state.pad
		sticks := [6]float64{pad.LeftX, pad.LeftY, pad.RightX, pad.RightY, pad.LeftTrigger, pad.RightTrigger}
		if mouse[frame] != moved || wheel[frame] != turned || pointer[frame] != state.pointer || axes[frame] != sticks {
			s.broke(InputKept, "gave frame %d of step %d the mouse, wheel, pointer and axes %v %v %v %v, and its events make %v %v %v %v",
				frame, t.index, mouse[frame], wheel[frame], pointer[frame], axes[frame], moved, turned, state.pointer, sticks)
		}
	}
	if edge := slices.IndexFunc(sample.Events, isEdge); edge >= 0 {
		s.checkHeld(sample.Events[edge].Key)
	}
}

func (s *Session) checkHeld(key string) {
	t := &s.step
	held := make([]bool, t.frames)
	for _, segment := range t.sample.Segments {
		for frame := t.frameAt(segment.Start); frame <= t.frameAt(segment.End-1); frame++ {
			held[frame] = held[frame] || slices.Contains(segment.Keys, key)
		}
	}
	for frame, want := range held {
		if t.sample.Held(key, frame, t.frames) != want {
			s.broke(InputKept, "says in step %d that %s is held in frame %d: %v", t.index, key, frame, !want)
		}
	}
}

// checkSettings checks what holds at the end of the window.
func (s *Session) checkSettings() {
	t, sample, state := &s.step, s.step.sample, &s.sampled
	now := settings{state.promptIn(&s.inputs), state.values}
	var changed []string
	for name, value := range now.values {
		if value != s.known.values[name] {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	switch stuck := without(sample.Down, state.down...); {
	case len(stuck) > 0:
		s.broke(NoReleaseLost, "gave step %d the keys %v, which had been released", t.index, stuck)
	case !slices.Equal(sample.Keys, s.effective(state.down)) || len(sample.Down) != len(state.down):
		s.broke(InputKept, "gave step %d the keys %v of %v, and its player was holding %v", t.index, sample.Keys, sample.Down, state.down)
	case sample.Event != state.event || sample.Prompt != now.prompt:
		s.broke(InputKept, "gave step %d the text event %q and the prompt %.80q, and its player's are %q and %.80q",
			t.index, sample.Event, sample.Prompt, state.event, now.prompt)
	case sample.PromptChanged != (now.prompt != s.known.prompt):
		s.broke(InputKept, "gave step %d the prompt %.80q after %.80q, and PromptChanged is %v", t.index, now.prompt, s.known.prompt, sample.PromptChanged)
	case !maps.Equal(sample.Controls, now.values) || !slices.Equal(sample.Changed, changed):
		s.broke(InputKept, "gave step %d the controls %v with %v changed, and its player's are %v with %v changed",
			t.index, sample.Controls, sample.Changed, now.values, changed)
	}
	s.known = now
}
