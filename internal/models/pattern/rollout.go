package pattern

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

type rollout struct {
	model              *drawer
	number, generation int
	fields             map[string]any
	seed               uint64
	tokens             *tokenStore
	stamps             []Stamp
	progress
	// before is the progress that the latest step began with.
	before progress
}

// progress is all that a step changes, apart from the cache.
type progress struct {
	// steps counts those that succeeded, and frames those handed over.
	steps, frames int
	// latest and devices hold the input as the latest step left it.
	latest  Stamp
	devices devices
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

func (r *rollout) InputRate() timeline.Rate {
	return *cmp.Or(r.model.options.InputFPS, &r.model.options.FPS)
}

func (r *rollout) NextInputFrames() int {
	frames, _ := r.Next()
	return *cmp.Or(r.model.options.InputFrames, &frames)
}

func (r *rollout) SteadyOutputFrames() int {
	return *cmp.Or(r.model.options.SteadyOutputFrames, &r.model.options.Frames)
}

func (r *rollout) Tailor(declared input.Spec) input.Spec {
	if dropped := (r.generation + 1) % 3; r.model.options.OwnPrompts && dropped > 0 {
		declared.BasePrompt, declared.Events = fmt.Sprintf("Test picture %d.", r.generation), declared.Events[dropped:]
	}
	return declared
}

func (r *rollout) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	r.before = r.progress
	stamps := r.stampFrames(&step.Input, step.Frames)
	if early := min(r.model.options.EarlyFrames, len(stamps)); early > 0 {
		if err := step.Emit(r.deliver(stamps[:early])); err != nil {
			return model.Chunk{}, err
		}
		stamps = stamps[early:]
	}
	rolled, mismatch := r.tokens.write(r.steps)
	if cached := r.model.hooks.Cached; cached != nil {
		cached(r.number, rolled, mismatch)
	}
	r.steps++
	return r.deliver(stamps), nil
}

func (r *rollout) Rewind(context.Context) error {
	r.progress = r.before
	return r.tokens.rewind()
}

// Missed implements scripted.Witness, so that later frames answer for the presses of a failed step.
func (r *rollout) Missed(step *model.Step) { r.stampFrames(&step.Input, step.Frames) }

func (r *rollout) Flush(context.Context) (model.Chunk, error) {
	return r.deliver(r.blankStamps(r.model.options.FlushFrames)), nil
}

func (r *rollout) Close() error { return r.tokens.close() }

// blankStamps returns stamps for the next frames that show the input as it last stood.
func (r *rollout) blankStamps(frames int) []Stamp {
	r.stamps = r.stamps[:0]
	for i := range frames {
		stamp := r.latest
		stamp.Rollout, stamp.Frame = uint8(r.number), uint32(r.frames+i)&FrameMask
		stamp.Beep = r.model.options.beeps(r.frames + i)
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
	if r.model.options.declaresMore() {
		r.digestInputs(sample, stamps)
	}
	return stamps
}

func (r *rollout) deliver(stamps []Stamp) model.Chunk {
	chunk := r.model.draw(stamps)
	if drew := r.model.hooks.Drew; drew != nil && len(stamps) > 0 {
		drew(r.number, stamps)
	}
	chunk.Fields, chunk.Audio = r.fields, r.model.options.sound(r.frames, stamps)
	r.frames += len(stamps)
	return chunk
}
