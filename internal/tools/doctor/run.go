package doctor

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/host"
)

// maxFailuresInARow is when a server gives up on a session, by default.
const maxFailuresInARow = 3

// run is what one rollout did.
type run struct {
	started  time.Duration
	steps    []step
	complete bool

	// pictures are the first few, and checksum covers all so far.
	pictures           []*media.I420
	checksum           uint32
	darkest, brightest byte
	// signed means that the frames were read as -1..1.
	signed bool
}

type step struct {
	host.Result
	shape    model.Shape
	checksum uint32
}

// script gives the events that come just before one step.
type script func(spec *input.Spec, step int) []input.Event

// play starts a rollout, makes at most that many steps, and closes it.
func (e *exam) play(ctx context.Context, host *host.Host, steps int, events script) (_ *run, err error) {
	began := e.Clock.Now()
	player, err := host.Play(ctx, e.info, e.inputs, 0, input.Options{})
	if err != nil {
		return nil, fmt.Errorf("its start: %w", err)
	}
	defer func() { err = errors.Join(err, player.Close(ctx)) }()
	r := &run{started: e.Clock.Since(began), darkest: 255}
	for index, failures := 0, 0; len(r.steps) < steps && !player.Shape().Complete; index++ {
		if events != nil {
			for _, event := range events(&player.Spec, index) {
				event.At = player.Time()
				if err := player.Input.Push(event); err != nil {
					return nil, fmt.Errorf("the input for step %d: %w", index, err)
				}
			}
		}
		shape := player.Shape()
		result, err := player.Step(ctx, r.look)
		if err == nil {
			r.steps, failures = append(r.steps, step{result, shape, r.checksum}), 0
			continue
		}
		if failures++; model.IsFatal(err) || failures == maxFailuresInARow || ctx.Err() != nil {
			return nil, fmt.Errorf("step %d: %w", index, err)
		}
		e.warn("step %d failed and the rollout went on: %v", index, err)
	}
	r.complete = player.Shape().Complete
	return r, nil
}

// tryEveryInput holds the first key for the first steps, then takes each key
// and each text event in turn, and moves the mouse.
func tryEveryInput(spec *input.Spec, step int) (events []input.Event) {
	turn := max(step-quietSteps+1, 0)
	if keys := spec.Keys; len(keys) > 0 {
		if turn > 0 {
			events = append(events, input.Event{Kind: input.KeyUp, Key: keys[(turn-1)%len(keys)].Name})
		}
		events = append(events, input.Event{Kind: input.KeyDown, Key: keys[turn%len(keys)].Name})
	}
	if turn > 0 && len(spec.Events) > 0 {
		event := input.Event{Kind: input.Text}
		if choice := (turn - 1) % (len(spec.Events) + 1); choice < len(spec.Events) {
			event.Text = spec.Events[choice].ID
		}
		events = append(events, event)
	}
	if turn > 0 && slices.Contains(spec.Needs, input.Camera) {
		events = append(events, input.Event{Kind: input.Look, DX: 20})
	}
	return events
}

func (r *run) look(frames media.Frames) error {
	if video, ok := frames.(*media.Video); ok {
		r.signed = video.Geometry().Range == tensor.MinusOneOne
	}
	picture := media.NewI420(frames.Size())
	for index := range frames.Len() {
		if err := frames.ToI420(index, picture); err != nil {
			return err
		}
		r.checksum = crc32.Update(r.checksum, crc32.IEEETable, picture.Pix)
		r.darkest, r.brightest = min(r.darkest, slices.Min(picture.Y)), max(r.brightest, slices.Max(picture.Y))
		if len(r.pictures) < encoderSample {
			r.pictures, picture = append(r.pictures, picture), media.NewI420(frames.Size())
		}
	}
	return nil
}

func discard(media.Frames) error { return nil }

func (r *run) frames() (count int) {
	for _, step := range r.steps {
		count += step.Frames + step.Flushed
	}
	return count
}

// startsLike reports whether two runs' first steps gave the same pictures.
func (r *run) startsLike(other *run, steps int) bool {
	last := min(steps, len(r.steps), len(other.steps)) - 1
	return last < 0 || r.steps[last].checksum == other.steps[last].checksum
}
