package input

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/base/mark"
)

var (
	markSkippedEdge  = mark.New("input: an edge in skipped time changes what is held")
	markPromptResent = mark.New("input: a prompt is sent again after a failed step")
)

// Options configure a Pipeline.
type Options struct {
	Policy Policy
	// MaxEvents is the size of the buffer. 0 means 1,024.
	MaxEvents int
	// Width and Height are the model's, and scale the default intrinsics.
	Width, Height int
}

// Pipeline buffers one player's events and samples them a window at a time.
// It reads no clock and is not safe for concurrent use.
type Pipeline struct {
	options Options
	spec    Spec
	buffer  buffer

	// latest is what the player is doing now, and sampled what the model has been told.
	latest, sampled state
	latestPad       Gamepad

	converters []Converter
	camera     *camera
	// prompt is the one that the model has, and previousPrompt the one before the latest sample.
	prompt, previousPrompt string
}

type state struct {
	keys  keyboard
	event string
}

// NewPipeline returns the pipeline for a model's declaration.
func NewPipeline(spec Spec, options Options) (*Pipeline, error) {
	p := &Pipeline{options: options, buffer: buffer{limit: cmp.Or(options.MaxEvents, 1024)}}
	p.spec.Keys = spec.Keys
	if err := p.Restart(spec); err != nil {
		return nil, err
	}
	return p, nil
}

// Restart begins a new rollout, which may have its own prompts and camera.
// The converters and the camera start afresh. Held keys and buffered events
// stay, and so does the active text event if the new catalogue has it.
func (p *Pipeline) Restart(spec Spec) error {
	spec.Keys = p.spec.Keys
	if err := spec.Validate(); err != nil {
		return err
	}
	p.spec = spec
	p.converters = slices.DeleteFunc(newConverters(&spec), func(converter Converter) bool {
		gives := converter.Role().Gives
		return !p.needs(gives) && (gives != Looking || !p.needs(Camera))
	})
	p.camera = newCamera(spec.Camera.withDefaults(p.options.Width, p.options.Height))
	p.prompt, p.previousPrompt = spec.BasePrompt, spec.BasePrompt
	p.latest.event = p.textEvent(p.latest.event).ID
	p.sampled.event = p.textEvent(p.sampled.event).ID
	return nil
}

// Supports reports whether the model takes a key, given by its normal name.
func (p *Pipeline) Supports(key string) bool {
	return slices.ContainsFunc(p.spec.Keys, func(declared Key) bool { return declared.Name == key })
}

// Push validates an event and buffers it. Keys that the model does not take,
// and unknown kinds, split a segment and change nothing. A full buffer refuses
// presses and text events, and never a release.
func (p *Pipeline) Push(event Event) error {
	event.Key = NormalizeKey(event.Key)
	if err := event.validate(); err != nil {
		return err
	}
	if event.Kind == Text && event.Text != p.textEvent(event.Text).ID {
		return p.unknownEvent(event.Text)
	}
	letsGo := event.Kind == KeyUp && slices.Contains(p.latest.keys, event.Key) ||
		event.Kind == Pad && event.Gamepad == Gamepad{} && p.latestPad != Gamepad{}
	if event.Kind == KeyUp && !letsGo && len(p.buffer.events) >= p.buffer.limit {
		return nil // the key is up already
	}
	if err := p.buffer.add(event, letsGo); err != nil {
		return err
	}
	switch {
	case event.Kind == Text:
		p.latest.event = event.Text
	case event.Kind == Pad:
		p.latestPad = event.Gamepad
	case p.Supports(event.Key):
		p.latest.keys.apply(event)
	}
	return nil
}

// Held returns the keys that are down after every event so far, sorted.
func (p *Pipeline) Held() []string { return p.latest.keys.down() }

// ActiveEvent returns the text event that is active after every event so far.
func (p *Pipeline) ActiveEvent() string { return p.latest.event }

// Releases returns the events that would let go of all that is held.
func (p *Pipeline) Releases(at time.Duration) []Event {
	var events []Event
	for _, key := range p.Held() {
		events = append(events, Event{At: at, Kind: KeyUp, Key: key})
	}
	if p.latestPad != (Gamepad{}) {
		events = append(events, Event{At: at, Kind: Pad})
	}
	return events
}

// Sample consumes the events before a window's end and returns the input of
// one step, and those events as they arrived. Events before the window's start
// are from skipped time: they change what is held, and their prompts apply.
func (p *Pipeline) Sample(window Window) (sample Sample, arrivals []Event, err error) {
	if !window.Rate.Valid() || window.Frames <= 0 {
		return Sample{}, nil, fmt.Errorf("a window of %d frames at %v a second; both must be positive", window.Frames, window.Rate)
	}
	arrivals = p.buffer.take(window.End())
	events := arrivals
	if p.options.Policy == Eager {
		events = hasten(window, arrivals)
	}
	if len(events) > 0 && events[0].Kind.isEdge() && events[0].At < window.Start() {
		markSkippedEdge.Hit()
	}
	sample = p.advance(window, events)

	sample.FrameTimes = make([]time.Duration, window.Frames)
	for i := range sample.FrameTimes {
		sample.FrameTimes[i] = window.boundary(i + 1)
	}
	sample.Event, sample.Prompt = p.sampled.event, p.spec.BasePrompt
	if sample.Event != "" {
		sample.Prompt = p.textEvent(sample.Event).Prompt
	}
	sample.PromptChanged = sample.Prompt != p.prompt
	p.prompt, p.previousPrompt = sample.Prompt, p.prompt
	sample.Drive = sample.Values[Driving].Drive
	if p.needs(Camera) {
		err = p.camera.fill(&sample)
	}
	return sample, arrivals, err
}

// Skip consumes the events before an instant without a step, while no rollout
// is running. They change what is held and which prompt is active.
func (p *Pipeline) Skip(until time.Duration) {
	p.advance(Window{Origin: until, Rate: timeline.FPS(1), Frames: 1}, p.buffer.take(until))
}

// StepFailed says that the latest sample's step failed, so that a change of
// prompt in it is announced again.
func (p *Pipeline) StepFailed() {
	if p.prompt != p.previousPrompt {
		markPromptResent.Hit()
		p.prompt = p.previousPrompt
	}
}

// advance runs events through the keyboard and every converter.
func (p *Pipeline) advance(window Window, events []Event) Sample {
	sample := Sample{Window: window, Events: events}
	sample.Segments = resample(&p.sampled.keys, window, events, p.Supports)
	sample.Keys, sample.Down = sample.Segments[len(sample.Segments)-1].Keys, p.sampled.keys.down()
	for _, event := range events {
		if event.Kind == Text {
			p.sampled.event = p.textEvent(event.Text).ID
		}
	}
	if len(p.converters) > 0 {
		sample.Values = make(map[Need]Value, len(p.spec.Needs))
	}
	for _, converter := range p.converters {
		value, ok := converter.Convert(&sample)
		need := converter.Role().Gives
		if _, taken := sample.Values[need]; ok && !taken {
			sample.Values[need] = value
		}
	}
	return sample
}

func (p *Pipeline) needs(need Need) bool { return slices.Contains(p.spec.Needs, need) }

// textEvent returns the catalogue's entry, or a zero one.
func (p *Pipeline) textEvent(id string) TextEvent {
	for _, event := range p.spec.Events {
		if event.ID == id {
			return event
		}
	}
	return TextEvent{}
}

func (p *Pipeline) unknownEvent(id string) error {
	const maxListed = 20
	var ids []string
	for _, event := range p.spec.Events[:min(len(p.spec.Events), maxListed)] {
		ids = append(ids, event.ID)
	}
	return fmt.Errorf("unknown text event %.64q; the model has %q", id, ids)
}
