package pattern

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

type rollout struct {
	model  *Model
	number int
	fields map[string]any
	tokens *tokenStore
	// steps counts those that succeeded, and frames those handed over.
	steps, frames int
	// latest holds the input as the latest step left it.
	latest Stamp
	stamps []Stamp
}

func (r *rollout) Next() (frames int, ok bool) {
	options := &r.model.options
	switch {
	case options.Steps != nil && r.steps >= *options.Steps:
		return 0, false
	case r.steps == 0:
		return options.FirstFrames, true
	}
	return options.Frames, true
}

func (r *rollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	began := r.model.clock.Now()
	fault := r.model.faults[step.Index]
	took := r.stepTime(step.Index) + fault.Stall
	stamps := r.stampFrames(&step.Input, step.Frames)
	if fault.Error != "" || fault.Panic != "" {
		return model.Chunk{}, r.fail(ctx, began.Add(took), fault)
	}
	if fault.Empty {
		stamps = nil
	}
	if early := min(r.model.options.EarlyFrames, len(stamps)); early > 0 {
		share := took / time.Duration(len(stamps)) * time.Duration(early)
		chunk, err := r.deliver(ctx, stamps[:early], began.Add(share))
		if err == nil {
			err = step.Emit(chunk)
		}
		if err != nil {
			return model.Chunk{}, err
		}
		stamps = stamps[early:]
	}
	chunk, err := r.deliver(ctx, stamps, began.Add(took))
	if err != nil {
		return model.Chunk{}, err
	}
	rolled, mismatch := r.tokens.write(r.steps)
	if cached := r.model.hooks.Cached; cached != nil {
		cached(r.number, rolled, mismatch)
	}
	r.steps++
	return chunk, nil
}

func (r *rollout) Close() error { return r.tokens.close() }

func (r *rollout) stepTime(attempt int) time.Duration {
	options := &r.model.options
	switch {
	case attempt < len(options.StepTimes):
		return options.StepTimes[attempt]
	case options.StepJitter > 0:
		return options.StepTime + time.Duration(r.model.random.Int64N(int64(options.StepJitter)))
	}
	return options.StepTime
}

func (r *rollout) fail(ctx context.Context, at time.Time, fault Fault) error {
	if err := r.model.waitUntil(ctx, at); err != nil {
		return err
	}
	if fault.Panic != "" {
		panic(fault.Panic)
	}
	if fault.Fatal {
		return model.Fatal(errors.New(fault.Error))
	}
	return errors.New(fault.Error)
}

// blankStamps returns stamps for the next frames that show the input as it last stood.
func (r *rollout) blankStamps(frames int) []Stamp {
	r.stamps = r.stamps[:0]
	for i := range frames {
		stamp := r.latest
		stamp.Rollout, stamp.Frame = uint8(r.number), uint32(r.frames+i)&FrameMask
		r.stamps = append(r.stamps, stamp)
	}
	return r.stamps
}

// stampFrames spreads a step's input over its frames, as Sample.Held does.
func (r *rollout) stampFrames(sample *input.Sample, frames int) []Stamp {
	r.latest.Event, r.latest.Keys = events[max(slices.Index(events, sample.Event), 0)], 0
	stamps := r.blankStamps(frames)
	for _, segment := range sample.Segments {
		held := KeysOf(segment.Keys...)
		if held == 0 {
			continue
		}
		last := sample.Window.FrameAt(segment.End-1, frames)
		for i := sample.Window.FrameAt(segment.Start, frames); i <= last; i++ {
			stamps[i].Keys |= held
		}
	}
	for _, event := range sample.Events {
		if event.Kind != input.KeyDown || event.Seq == 0 {
			continue
		}
		r.latest.Seq = event.Seq & SeqMask
		for i := sample.Window.FrameAt(event.At, frames); i < frames; i++ {
			stamps[i].Seq = r.latest.Seq
		}
	}
	r.latest.Keys = KeysOf(sample.Keys...)
	return stamps
}

// deliver draws frames at once and returns them at a deadline, so that drawing counts towards the step's time.
func (r *rollout) deliver(ctx context.Context, stamps []Stamp, at time.Time) (model.Chunk, error) {
	chunk := r.model.draw(stamps)
	if err := r.model.waitUntil(ctx, at); err != nil {
		return model.Chunk{}, err
	}
	if drew := r.model.hooks.Drew; drew != nil && len(stamps) > 0 {
		drew(r.number, stamps)
	}
	r.frames += len(stamps)
	chunk.Fields = r.fields
	return chunk, nil
}
