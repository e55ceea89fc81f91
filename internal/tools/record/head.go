package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
)

// linger is how long a replay goes on after the last line.
const linger = 500 * time.Millisecond

// head returns a scenario in which the pattern stands in for the model, and a player connects.
func (t *tape) head(first *session.Note) *scenario.Scenario {
	s := scenario.Default()
	s.Description = fmt.Sprintf("Session %d of %s, recorded at %s.", t.session, t.info.Name,
		first.Origin.Add(first.At).UTC().Format(time.RFC3339))
	s.Recording, s.Linger = scenario.RecordingVersion, linger
	s.Server.Config, s.Server.EncodeTime = t.options.Config, t.encodeTime
	s.Server.InputPolicy = t.policy
	// The replay is one player alone, on a model that is warm.
	s.Server.MaxSessions, s.Server.MaxWaiting, s.Server.WarmupChunks = 1, 0, session.DefaultConfig().WarmupChunks

	m := &s.Model
	m.Size, m.FPS = media.Size{Width: t.info.Width, Height: t.info.Height}, t.info.Rate
	m.FirstFrames, m.Frames, m.DType = first.Frames, t.info.Frames, tensor.Uint8
	if shape := t.shape; shape.InputRate != m.FPS {
		m.InputFPS = &shape.InputRate
	}
	if shape := t.shape; shape.SteadyOutputFrames != m.Frames {
		m.SteadyOutputFrames = &shape.SteadyOutputFrames
	}
	for _, event := range t.events {
		m.Events = append(m.Events, event.ID)
	}
	for _, field := range t.info.StartInputs {
		m.StartInputs = append(m.StartInputs, field.Name)
	}
	m.Imitate(t.info)
	player := scenario.NewClient("player", scenario.Action{Do: scenario.Connect, Inputs: t.startInputs()})
	player.Seed = new(t.seed)
	// Loss comes by a later line, since it could hold up the handshake.
	player.Link.Delay, player.Link.Jitter = t.link.latest.Delay, t.link.latest.Jitter
	s.Clients = []scenario.Client{player}
	return s
}

// facts are what only running a model shows.
type facts struct {
	// inputFrames is the latest window's, where that was not the step's frame count.
	inputFrames int
	steps       []time.Duration
	afters      []time.Duration
	// stepping is the step under way, or -1. early is set once a frame has played before its step ended.
	stepping int
	early    bool
}

// maxFacts is how many steps the facts come from.
const maxFacts = 64

func (f *facts) observe(note *session.Note) {
	if len(f.steps) == maxFacts || note.Remade > 0 {
		return
	}
	switch note.Kind {
	case session.Stepping:
		f.stepping, f.inputFrames = note.Step, 0
		if frames := note.Sample.Window.Frames; frames != note.Frames {
			f.inputFrames = frames
		}
	case session.Played:
		f.early = f.early || note.Step == f.stepping
	case session.Stepped, session.StepFailed:
		f.stepping, f.steps = -1, append(f.steps, note.Took+note.Waited)
	case session.Finished:
		f.afters = append(f.afters, note.Took)
	}
}

func (f *facts) applyTo(m *pattern.Options) {
	m.InputFrames = nil
	if f.inputFrames > 0 {
		m.InputFrames = new(f.inputFrames)
	}
	if f.early {
		m.EarlyFrames = 1
	}
	// Steps past the last recorded one take the usual time.
	m.StepTime, m.AfterTime = median(f.steps), median(f.afters)
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[len(times)/2].Round(time.Millisecond)
}
