package input

import (
	"cmp"
	"errors"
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
	spec    *Spec
	buffer  buffer
	// latest is what the player is doing now. The sampler has what the model was given.
	latest  state
	sampler *sampler
	// checkpoint is kept under the Rewind policy only.
	checkpoint *checkpoint
}

// checkpoint is the latest window, its events, and the sampler as it was before them.
type checkpoint struct {
	sampler          *sampler
	window           Window
	events, arrivals []Event
}

// NewPipeline returns the pipeline for a model's declaration.
func NewPipeline(spec Spec, options Options) (*Pipeline, error) {
	p := &Pipeline{
		options: options, spec: &spec, buffer: buffer{limit: cmp.Or(options.MaxEvents, 1024)},
		latest: newState(&spec), sampler: &sampler{state: newState(&spec)},
	}
	if err := p.Restart(spec); err != nil {
		return nil, err
	}
	return p, nil
}

// Restart begins a new rollout, which may have its own prompts and camera.
// The converters and the camera start afresh. Held keys, controls, the live
// prompt and buffered events stay, and so does the active text event if the
// new catalogue has it. A buffered one that it lacks becomes a clear.
func (p *Pipeline) Restart(spec Spec) error {
	spec = p.spec.Tailored(spec)
	if err := spec.Validate(); err != nil {
		return err
	}
	p.spec, p.checkpoint = &spec, nil
	p.latest.event = spec.textEvent(p.latest.event).ID
	for i, event := range p.buffer.events {
		if event.Kind == Text {
			p.buffer.events[i].Text = spec.textEvent(event.Text).ID
		}
	}
	p.sampler.restart(p.spec, p.options)
	return p.sampler.err
}

// Supports reports whether the model takes a key, given as Spec.KeyName returns it.
func (p *Pipeline) Supports(key string) bool { return p.spec.hasKey(key) }

// Check returns an event as Push would buffer it, or why this rollout cannot take it.
func (p *Pipeline) Check(event Event) (Event, error) { return p.spec.CheckEvent(event) }

// Push validates an event and buffers it. Keys that the model does not take,
// and unknown kinds, split a segment and change nothing. A full buffer refuses
// everything but a release.
func (p *Pipeline) Push(event Event) error {
	event, err := p.spec.CheckEvent(event)
	if err != nil {
		return err
	}
	letsGo := event.Kind == KeyUp && slices.Contains(p.latest.keys, event.Key) ||
		event.Kind == Pad && event.Gamepad == Gamepad{} && p.latest.pad != Gamepad{}
	if event.Kind == KeyUp && !letsGo && len(p.buffer.events) >= p.buffer.limit {
		return nil // the key is up already
	}
	if err := p.buffer.add(event, letsGo); err != nil {
		return err
	}
	p.latest.apply(&event, p.spec)
	if p.Supports(event.Key) {
		p.latest.keys.apply(event)
	}
	return nil
}

// Held returns the keys that are down after every event so far, sorted.
func (p *Pipeline) Held() []string { return p.latest.keys.down() }

// ActiveEvent returns the text event that is active after every event so far.
func (p *Pipeline) ActiveEvent() string { return p.latest.event }

// Prompt returns the prompt in force after every event so far.
func (p *Pipeline) Prompt() string { return p.latest.activePrompt(p.spec) }

// Controls returns each control's value after every event so far. Do not change it.
func (p *Pipeline) Controls() map[string]any { return p.latest.controls }

// Buffered counts the events that no window has taken yet.
func (p *Pipeline) Buffered() int { return len(p.buffer.events) }

// Releases returns the events that would let go of all that is held.
func (p *Pipeline) Releases(at time.Duration) []Event {
	var events []Event
	for _, key := range p.Held() {
		events = append(events, Event{At: at, Kind: KeyUp, Key: key})
	}
	if p.latest.pad != (Gamepad{}) {
		events = append(events, Event{At: at, Kind: Pad})
	}
	return events
}

// Sample consumes the events before a window's end and returns the input of
// one step, and those events as they arrived. Events before the window's start
// are from skipped time: they change what is held, their prompts apply, and
// their taps and motion show on the first frame.
func (p *Pipeline) Sample(window Window) (sample Sample, arrivals []Event, err error) {
	if !window.Rate.Valid() || window.Frames <= 0 {
		return Sample{}, nil, fmt.Errorf("a window of %d frames at %v a second; both must be positive", window.Frames, window.Rate)
	}
	arrivals = p.buffer.take(window.End())
	events := arrivals
	if p.options.Policy == Eager || p.options.Policy == Rewind {
		events = hasten(window, arrivals)
	}
	if len(events) > 0 && events[0].Kind.isEdge() && events[0].At < window.Start() {
		markSkippedEdge.Hit()
	}
	if p.options.Policy == Rewind {
		p.checkpoint = &checkpoint{p.sampler.clone(), window, events, arrivals}
	}
	sample, err = p.sampler.sample(window, events)
	return sample, arrivals, err
}

// Resample samples the latest window again, with every buffered event added
// from an instant inside it onwards. It needs the Rewind policy.
func (p *Pipeline) Resample(from time.Duration) (sample Sample, arrivals []Event, err error) {
	c := p.checkpoint
	if c == nil || c.sampler == nil {
		return Sample{}, nil, errors.New("there is no window to sample again")
	}
	if len(c.events) > 0 {
		from = max(from, c.events[len(c.events)-1].At+1)
	}
	added := p.buffer.events
	p.buffer.events = nil
	end := c.window.End()
	c.events = slices.Concat(c.events, move(added, 0, min(max(from, c.window.Start()), end-1), end))
	c.arrivals = slices.Concat(c.arrivals, added)
	p.sampler, c.sampler = c.sampler, c.sampler.clone()
	sample, err = p.sampler.sample(c.window, c.events)
	return sample, c.arrivals, err
}

// Skip consumes the events before an instant without a step, while no rollout
// is running. They change what is held, the controls and the prompt.
func (p *Pipeline) Skip(until time.Duration) {
	p.checkpoint = nil
	p.sampler.advance(Window{Origin: until, Rate: timeline.FPS(1), Frames: 1}, p.buffer.take(until))
}

// StepFailed says that the latest sample's step failed, so that its changes of
// prompt and controls are announced again.
func (p *Pipeline) StepFailed() {
	if p.sampler.told.prompt != p.sampler.toldBefore.prompt {
		markPromptResent.Hit()
	}
	p.sampler.told = p.sampler.toldBefore
}
