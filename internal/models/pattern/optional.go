package pattern

import (
	"context"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/optional"
)

// withOptions gives a rollout exactly the interfaces whose options are set, so
// that the runtime's fallbacks run for the others.
func withOptions(r *rollout) model.Rollout {
	var parts optional.Parts
	options := &r.model.options
	if options.InputFPS != nil {
		parts.Rater = r
	}
	if options.InputFrames != nil {
		parts.Counter = r
	}
	if options.SteadyOutputFrames != nil {
		parts.Sizer = r
	}
	if options.AfterTime > 0 {
		parts.Finisher = r
	}
	if options.FlushFrames > 0 {
		parts.Flusher = r
	}
	return optional.Combine(r, parts)
}

func (r *rollout) InputRate() timeline.Rate { return *r.model.options.InputFPS }
func (r *rollout) NextInputFrames() int     { return *r.model.options.InputFrames }
func (r *rollout) SteadyOutputFrames() int  { return *r.model.options.SteadyOutputFrames }

func (r *rollout) AfterFrames(ctx context.Context) error {
	return r.model.waitUntil(ctx, r.model.clock.Now().Add(r.model.options.AfterTime))
}

func (r *rollout) Flush(ctx context.Context) (model.Chunk, error) {
	return r.deliver(ctx, r.blankStamps(r.model.options.FlushFrames), r.model.clock.Now())
}
