package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

// probe is a rollout that the bench makes up.
type probe struct {
	start  model.Start
	events []input.Event
	length time.Duration
}

// startingWith gives each rollout a start of the bench's choice.
type startingWith struct {
	model.Model
	start model.Start
}

func (m startingWith) Start(ctx context.Context, _ model.Start) (model.Rollout, error) {
	return m.Model.Start(ctx, m.start)
}

// errRefused means that the rollout does not take one of a probe's events.
var errRefused = errors.New("refused")

// play returns a probe's frames. It ends early once enough, if set, is content with those so far.
func (b *Bench) play(doing string, p probe, enough func([]frame) bool) ([]frame, error) {
	ctx, refused := context.Background(), false
	rollout, err := b.recording(doing, func() error {
		own := b.host.Model
		b.host.Model = startingWith{own, p.start}
		defer func() { b.host.Model = own }()
		player, err := b.host.Play(ctx, b.info, p.start.Inputs, p.start.Seed, input.Options{MaxEvents: len(p.events) + 1})
		if err != nil {
			return err
		}
		defer player.Close(ctx)
		for _, event := range slices.SortedStableFunc(slices.Values(p.events), func(a, b input.Event) int { return cmp.Compare(a.At, b.At) }) {
			refused = refused || player.Input.Push(event) != nil
		}
		for !refused && player.Time() < p.length && !player.Shape().Complete {
			if _, err := player.Step(ctx, func(media.Frames) error { return nil }); model.IsFatal(err) {
				return err
			}
			if enough != nil && enough(b.recorder.records[0].frames()) {
				break
			}
		}
		return nil
	})
	if err == nil && refused {
		err = errRefused
	}
	if err != nil {
		return nil, err
	}
	return rollout.frames(), nil
}

// beat is the time between the parts of a probe: at least a chunk, so that they fall in different steps.
func (b *Bench) beat() time.Duration {
	return max(b.info.Rate.Duration(int64(b.info.Frames)), 250*time.Millisecond)
}

// using returns the events of one use over a stretch of time: a key is held, and the mouse keeps moving.
func (b *Bench) using(use input.Event, from, until time.Duration) []input.Event {
	use.At = from
	events := []input.Event{use}
	switch use.Kind {
	case input.KeyDown:
		events = append(events, input.Event{At: until, Kind: input.KeyUp, Key: use.Key})
	case input.Pad:
		events = append(events, input.Event{At: until, Kind: input.Pad})
	case input.Look, input.Wheel:
		for use.At += b.beat(); use.At < until; use.At += b.beat() {
			events = append(events, use)
		}
	}
	return events
}

// busy returns a probe that uses each of the inputs in turn.
func (b *Bench) busy(start model.Start, inputs []Input) probe {
	p := probe{start: start, length: b.beat()}
	for _, in := range inputs {
		p.events = append(p.events, b.using(in.Uses[0], p.length, p.length+b.beat())...)
		p.length += b.beat()
	}
	p.length += 2 * b.beat()
	return p
}

// inputsOf returns the inputs of a rollout, which may have text events of its own.
func inputsOf(rollout *record) []Input { return Inputs(&rollout.spec) }
