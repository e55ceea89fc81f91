package profile

import (
	"maps"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
)

// journeySlots is how many inputs can be on their way to the screen: four
// seconds' worth at the default limit on messages.
const journeySlots = 4096

// journey is one numbered input's way through the server, in session time.
type journey struct {
	Input
	seq                      uint32
	generation, step         int
	claimed, stepped, played time.Duration
	isStepped, isPlayed      bool
}

// segment turns one session's notes into records.
type segment struct {
	recorder *Recorder
	origin   time.Duration
	inputs   []Input
	// journeys is indexed by Seq, and made when the first numbered input comes.
	journeys *[journeySlots]journey
	// stepping are the numbers of the inputs that the running step took.
	stepping []uint32
	// claimed counts the latest step's inputs, which a remake of it has again.
	claimed int
	// playing is which making the latest frame came from.
	playing int
}

func (s *segment) start(note *session.Note, extra map[string]any) error {
	settings := map[string]any{
		"producer":           "worldtick",
		"session":            note.Session,
		"client_window_type": "webrtc",
		"output_layout":      "auto",
		"presentation_mode":  "continuous",
		"backpressure_mode":  "block",
	}
	if note.Label != "" {
		settings["label"] = note.Label
	}
	if info := note.Info; info != nil && info.Rate.Valid() {
		settings["model"] = info.Name
		settings["video_width"], settings["video_height"] = info.Width, info.Height
		settings["frames_per_second_for_ui"] = info.Rate.Float()
		settings["frames_per_second_for_step"] = info.Rate.Float()
	}
	maps.Copy(settings, extra)
	if note.Policy != "" {
		settings["input_policy"] = note.Policy
	}
	return s.recorder.Start(s.origin+note.At, &s.origin, settings)
}

func (s *segment) observe(note *session.Note) error {
	switch note.Kind {
	case session.Stepping:
		return s.claim(note)
	case session.Stepped:
		for _, seq := range s.stepping {
			if j := s.journey(seq); j != nil && !j.isStepped {
				j.stepped, j.isStepped = note.At, true
			}
		}
	case session.Played:
		return s.play(note)
	case session.Displayed:
		return s.display(note)
	default:
	}
	return nil
}

func (s *segment) claim(note *session.Note) error {
	s.inputs, s.stepping = s.inputs[:0], s.stepping[:0]
	arrivals := note.Arrivals
	if note.Remade > 0 {
		arrivals = arrivals[s.claimed:]
	}
	s.claimed = len(note.Arrivals)
	for i := range arrivals {
		event := &arrivals[i]
		in := Input{inputType(event.Kind), event.At}
		s.inputs = append(s.inputs, in)
		if event.Seq == 0 {
			continue
		}
		if s.journeys == nil {
			s.journeys = new([journeySlots]journey)
		}
		s.stepping = append(s.stepping, event.Seq)
		s.journeys[event.Seq%journeySlots] = journey{
			Input: in, seq: event.Seq, generation: note.Generation, step: note.Step, claimed: note.At,
		}
	}
	return s.recorder.claim(s.origin+note.At, note.Generation, note.Step, note.Remade, s.inputs)
}

func (s *segment) play(note *session.Note) error {
	for i := range note.Reflects {
		if j := s.journey(note.Reflects[i].Seq); j != nil && !j.isPlayed {
			j.played, j.isPlayed = note.At, true
			if !j.isStepped { // The frame was handed over before its step ended.
				j.stepped, j.isStepped = note.At, true
			}
		}
	}
	first := note.Index == 0 || note.Remade != s.playing
	s.playing = note.Remade
	switch {
	case !first:
		return nil
	case !note.Delivered:
		s.recorder.undelivered++
		return nil
	}
	// A later step may have claimed its inputs while this one's frames were queued.
	return s.recorder.write(s.origin+note.At, note.Generation, note.Step, note.Step, note.Remade)
}

// display believes a player only about an input whose frame has left, and only once.
func (s *segment) display(note *session.Note) error {
	report := note.Display
	j := s.journey(report.Seq)
	if j == nil || !j.isPlayed || report.Latency < 0 {
		return nil
	}
	j.seq = 0
	return s.recorder.display(s.origin+note.At, j, report.Latency, min(max(report.Decode, 0), report.Latency))
}

func (s *segment) journey(seq uint32) *journey {
	if seq == 0 || s.journeys == nil || s.journeys[seq%journeySlots].seq != seq {
		return nil
	}
	return &s.journeys[seq%journeySlots]
}

func inputType(kind input.Kind) string {
	switch kind {
	case input.KeyDown, input.KeyUp:
		return "keyboard"
	case input.Look, input.Wheel, input.Point:
		return "mouse"
	default:
		return string(kind)
	}
}
