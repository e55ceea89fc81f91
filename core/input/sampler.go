package input

import (
	"fmt"
	"slices"
	"time"
)

// sampler turns one rollout's windows of events into samples. It has all the
// state that sampling changes, so a copy of it can sample a window again.
type sampler struct {
	spec *Spec
	state
	converters []Converter
	camera     camera
	// told is what the model has, and toldBefore what it had before the latest sample.
	told, toldBefore settings
	// err is a converter's panic. It fails every later sample.
	err error
}

// restart keeps what the player holds and has set, and renews the rest.
func (s *sampler) restart(spec *Spec, options Options) {
	defer s.catch()
	s.spec, s.err = spec, nil
	s.event = spec.textEvent(s.event).ID
	s.camera = *newCamera(spec.Camera.withDefaults(options.Width, options.Height))
	s.told = settings{spec.BasePrompt, newState(spec).controls}
	s.toldBefore = s.told
	s.converters = slices.DeleteFunc(newConverters(spec), func(converter Converter) bool {
		gives := converter.Role().Gives
		return !spec.needs(gives) && (gives != Looking || !spec.needs(Camera))
	})
}

func (s *sampler) clone() *sampler {
	defer s.catch()
	twin := *s
	twin.keys, twin.converters = slices.Clone(s.keys), slices.Clone(s.converters)
	for i, converter := range twin.converters {
		if cloner, ok := converter.(Cloner); ok {
			twin.converters[i] = cloner.Clone()
		}
	}
	return &twin
}

func (s *sampler) sample(window Window, events []Event) (Sample, error) {
	sample := s.advance(window, events)
	if s.err != nil {
		return Sample{}, s.err
	}
	sample.FrameTimes = make([]time.Duration, window.Frames)
	for i := range sample.FrameTimes {
		sample.FrameTimes[i] = window.boundary(i + 1)
	}
	sample.Event, sample.Prompt, sample.Controls = s.event, s.activePrompt(s.spec), s.controls
	s.told, s.toldBefore = settings{sample.Prompt, s.controls}, s.told
	sample.PromptChanged, sample.Changed = sample.Prompt != s.toldBefore.prompt, s.told.changedFrom(s.toldBefore)
	sample.Drive = sample.Values[Driving].Drive
	if !s.spec.needs(Camera) {
		return sample, nil
	}
	err := s.camera.fill(&sample)
	return sample, err
}

// advance runs events through the keyboard and every converter.
func (s *sampler) advance(window Window, events []Event) Sample {
	defer s.catch()
	sample := Sample{Window: window, Events: events, PointerBefore: s.pointer, GamepadBefore: s.pad}
	sample.Segments = resample(&s.keys, window, events, s.spec)
	sample.Keys, sample.Down = s.keys.effective(s.spec.OpposedKeys()), s.keys.down()
	for i := range events {
		s.apply(&events[i], s.spec)
	}
	if len(s.converters) > 0 {
		sample.Values = make(map[Need]Value, len(s.spec.Needs))
	}
	for _, converter := range s.converters {
		value, ok := converter.Convert(&sample)
		need := converter.Role().Gives
		if _, taken := sample.Values[need]; ok && !taken {
			sample.Values[need] = value
		}
	}
	return sample
}

// catch is deferred around a model's own converters, which run off the worker.
func (s *sampler) catch() {
	if value := recover(); value != nil {
		s.err = fmt.Errorf("the model's input converter panicked: %v", value)
	}
}
