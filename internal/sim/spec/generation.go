package spec

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

// generation follows a session's rollouts: their starts, steps and frames.
type generation struct {
	// number counts the resets that are due, and noted those that the session has made.
	number, noted int
	tailored      *input.Spec
	// given are the start inputs that resets have changed.
	given map[string]any
	// seed is set if somebody has chosen it.
	seed *uint32
	rollout
}

// rollout begins afresh with each generation.
type rollout struct {
	started, resting bool
	// carried counts the inputs of steps that made no frames.
	carried int
	// capacity is the playout queue's, and queued counts the frames made and not played.
	capacity, queued int
	chunks           int
	step             step
	// chunk is a finished step whose chunk_done has not come.
	chunk *chunk
	// unshown are the inputs with a seq that steps have had, and no frame has shown.
	unshown []reflection
	// known is what the model last took for its settings.
	known  settings
	camera camera
}

// maxReflected bounds the memory for a client that never reports.
const maxReflected = 1 << 14

type reflection struct {
	seq      uint32
	arrived  time.Duration
	optional bool
	// The first frame to show it is this one, or any later.
	step, making, frame int
}

type chunk struct {
	fields   fields
	madeAt   time.Duration
	arrivals []input.Event
}

func (s *Session) observeRollout(note *session.Note) {
	switch note.Kind {
	case session.Started:
		s.start(note)
	case session.Stepping:
		s.beginStep(note)
	case session.Stepped:
		s.endStep(note)
	case session.StepFailed:
		s.failStep(note)
	case session.Played:
		s.play(note)
	case session.Completed:
		s.complete()
	case session.Reset:
		if s.noted++; s.noted > s.number && s.resumable && !s.open { // an offer has brought new inputs
			s.beginGeneration()
			s.activeAt, s.given, s.seed = s.now, nil, nil
		}
	}
}

func (s *Session) reset(r *request) *refusal {
	for name, value := range r.Inputs {
		i := slices.IndexFunc(s.Info.StartInputs, func(field model.StartInput) bool { return field.Name == name })
		if i < 0 || !allows(&s.Info.StartInputs[i], value) {
			return &refusal{}
		}
	}
	if !s.placed {
		return &refusal{"reset"}
	}
	if s.given == nil {
		s.given = map[string]any{}
	}
	maps.Copy(s.given, r.Inputs)
	s.asked, s.activeAt = true, s.now
	s.beginGeneration()
	s.seed = cmp.Or(r.Seed, s.seed)
	s.promise("reset_ack", "a reset", fields{"generation": s.number})
	return nil
}

func allows(field *model.StartInput, value any) bool {
	switch value := value.(type) {
	case string:
		return field.Kind == model.TextInput && len([]rune(value)) <= maxText || field.Kind == model.ChoiceInput && slices.Contains(field.Choices, value)
	case float64:
		return field.Kind == model.NumberInput && (field.Min == 0 && field.Max == 0 || field.Min <= value && value <= field.Max)
	}
	return false
}

func (s *Session) beginGeneration() {
	s.number++
	s.rollout = rollout{}
}

// Seed gives the seed that the offer or the server's settings ask for.
func (s *Session) Seed(seed uint64) { s.seed = new(uint32(seed)) }

// Starts checks what a rollout of the present generation is started with.
func (s *Session) Starts(start *model.Start) {
	if start.Generation != s.number {
		return
	}
	if s.seed != nil && start.Seed != uint64(*s.seed) || start.Seed >= 1<<32 {
		s.broke(InputKept, "started generation %d with the seed %d, which is not its player's or has more than 32 bits", s.number, start.Seed)
	}
	for name, want := range s.given {
		if got := start.Inputs[name]; want != got.Text && want != got.Number {
			s.broke(InputKept, "started generation %d without the %s that a reset gave: %v", s.number, name, want)
		}
	}
}

func (s *Session) start(note *session.Note) {
	if s.started || !s.placed {
		s.broke(Protocol, "started a rollout with no place, or a second one for generation %d", s.number)
	}
	if own := s.tailored; own != nil {
		s.inputs.BasePrompt, s.inputs.Events = own.BasePrompt, own.Events
		s.inputs.Needs, s.inputs.Camera, s.inputs.Converters = own.Needs, own.Camera, own.Converters
	}
	s.latest.forgetUnknownEvent(&s.inputs)
	s.sampled.forgetUnknownEvent(&s.inputs)
	for i, event := range s.buffered {
		if event.Kind == input.Text && textEvent(&s.inputs, event.Text) == nil {
			s.buffered[i].Text = ""
		}
	}
	s.started, s.stateStale, s.capacity = true, true, note.QueueCapacity
	s.known = settings{s.inputs.BasePrompt, defaults(s.inputs.Controls)}
}

func (s *Session) endStep(note *session.Note) {
	s.queued += max(note.Frames-s.step.most, 0)
	s.step.made, s.step.most = true, max(note.Frames, s.step.most)
	for i := range s.unshown {
		if waiting := &s.unshown[i]; waiting.step == note.Step && waiting.making == note.Remade {
			waiting.frame = min(waiting.frame, note.Frames) // a flush may follow
		}
	}
	if s.carryOver(note.Frames < s.step.frames); note.Remade > 0 {
		return
	}
	info, sample := s.Info, s.step.sample
	seconds := float64(note.Frames) * float64(info.Rate.Den) / float64(info.Rate.Num)
	s.chunk = &chunk{madeAt: s.now, arrivals: s.step.arrivals, fields: fields{
		"chunk_index": s.chunks, "num_frames": note.Frames, "enqueued_frames": note.Frames,
		"model": info.Name, "fps": float64(info.Rate.Num) / float64(info.Rate.Den),
		"resolution": map[string]any{"width": float64(info.Width), "height": float64(info.Height)},
		"gen_ms":     milliseconds(note.Took), "play_ms": milliseconds(seconds * float64(time.Second)),
		"lag_ms": milliseconds(s.step.beganAt - s.step.end), "active_event_id": orNull(sample.Event),
	}}
	for name, value := range note.Fields {
		if number, plain := value.(int); plain {
			s.chunk.fields[name] = number
		}
	}
	s.chunks++
}

func (s *Session) failStep(note *session.Note) {
	if !s.step.made { // or else it was the work after the frames that failed
		s.known = s.step.before.known
		s.carryOver(true)
	}
	s.promise("error", "a failed step", fields{"message": mentioning(note.Text)})
}

// carryOver leaves the inputs of a step that fell short to later frames. Too many may be forgotten.
func (s *Session) carryOver(fellShort bool) {
	if !fellShort && s.step.remade == 0 {
		s.carried = 0
		return
	}
	s.carried += len(s.step.arrivals)
	for i := range s.unshown {
		s.unshown[i].optional = s.unshown[i].optional || s.carried > s.Config.MaxBufferedEvents
	}
}

func (s *Session) checkChunkDone(message fields) {
	c := s.chunk
	if s.chunk = nil; c == nil {
		s.broke(Protocol, "sent a chunk_done with no step behind it")
		return
	}
	want := c.fields
	want["enqueue_ms"] = milliseconds(s.now - c.madeAt)
	want["latency_ms"], want["control_latency_ms"], want["consumed_actions"] = absent{}, absent{}, absent{}
	if len(c.arrivals) > 0 {
		latency := milliseconds(s.now - c.arrivals[0].At)
		want["latency_ms"], want["control_latency_ms"], want["consumed_actions"] = latency, latency, len(c.arrivals)
	}
	s.compare(message, "a step", want)
	// The frames of a failed step or a flush may be in the queue too.
	if depth, _ := message["queue_depth"].(float64); s.queued > s.capacity || int(depth) < s.queued || int(depth) > s.capacity {
		s.broke(Protocol, "sent %s with %d frames to play, and a queue of %d", show(message), s.queued, s.capacity)
	}
}

func (s *Session) play(note *session.Note) {
	s.queued--
	s.unshown = slices.DeleteFunc(s.unshown, func(r reflection) bool {
		shown := r.step < note.Step || r.step == note.Step && r.making <= note.Remade && r.frame <= note.Index
		if shown {
			s.reflect(r, note.RTP)
		}
		return shown
	})
	if note.QueueDepth < note.QueueCapacity && s.chunk != nil && s.chunk.madeAt < s.now-s.Lateness {
		s.missChunkDone()
	}
}

func (s *Session) reflect(r reflection, rtp uint32) {
	if !s.open {
		return
	}
	want := fields{"seq": float64(r.seq), "rtp_timestamp": float64(rtp)}
	s.promised = append(s.promised, promise{"reflects", "the first frame that shows an input", want, r.optional})
	s.reflected = append(s.reflected[max(len(s.reflected)-maxReflected, 0):], reflected{r.seq, r.arrived, s.now, r.optional})
	if beyond := len(s.reflected) - 1 - s.Config.MaxBufferedEvents; beyond >= 0 {
		s.reflected[beyond].optional = true
	}
}

func (s *Session) missChunkDone() {
	if s.chunk != nil && s.open && s.chunk.madeAt > s.openedAt {
		s.broke(Protocol, "sent no chunk_done for chunk %d", s.chunks-1)
	}
	s.chunk = nil
}

func (s *Session) complete() {
	s.missChunkDone()
	s.resting = true
	if !s.Info.StayOpen {
		return
	}
	s.skipBuffered()
	s.promise("generation_complete", "the end of a rollout", nil)
	// A prompt that came too late for the last step starts the next rollout.
	prompt, last := s.latest.promptIn(&s.inputs), s.step.sample
	if last != nil && (s.latest.event != "" && s.latest.event != last.Event || s.latest.event == "" && prompt != s.inputs.BasePrompt && prompt != last.Prompt) {
		s.beginGeneration()
	}
}

func (s *Session) settleRollout() {
	if s.noted != s.number {
		s.broke(Protocol, "is in generation %d, and its player's messages lead to %d", s.noted, s.number)
		s.noted = s.number
	}
	if s.resting && !s.Info.StayOpen && !s.closed {
		s.broke(Protocol, "stayed open after its rollout was complete")
	}
}
