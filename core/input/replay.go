package input

import (
	"errors"
	"fmt"
)

// Replay repeats a sample that another pipeline made, from its Window and Events.
// The events keep their times, whatever the policy. With again, the sample takes
// the place of the latest one from Replay, as after a rewind.
func (p *Pipeline) Replay(window Window, events []Event, again bool) (Sample, error) {
	if !window.Rate.Valid() || window.Frames <= 0 {
		return Sample{}, fmt.Errorf("a window of %d frames at %v a second; both must be positive", window.Frames, window.Rate)
	}
	var checked []Event
	for _, event := range events {
		event, err := p.spec.CheckEvent(event)
		if err != nil {
			return Sample{}, err
		}
		if event.At >= window.End() {
			return Sample{}, fmt.Errorf("a %s at %v is after its window's end, %v", event.Kind, event.At, window.End())
		}
		checked = append(checked, event)
	}
	if again {
		if p.checkpoint == nil || p.checkpoint.sampler == nil {
			return Sample{}, errors.New("there is no window to sample again")
		}
		p.sampler = p.checkpoint.sampler
	}
	p.checkpoint = &checkpoint{sampler: p.sampler.clone(), window: window, events: checked}
	return p.sampler.sample(window, checked)
}
