package host

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

// Hooks is a rollout with every optional interface, each of which falls back
// to the runtime's default. A wrapper embeds it and overrides what it needs.
type Hooks struct {
	model.Rollout
	info *model.Info
	next int
}

// WithDefaults gives a rollout the optional interfaces that it lacks.
func WithDefaults(info *model.Info, rollout model.Rollout) *Hooks {
	return &Hooks{Rollout: rollout, info: info}
}

// Next implements model.Rollout.
func (h *Hooks) Next() (frames int, ok bool) {
	h.next, ok = h.Rollout.Next()
	return h.next, ok
}

// InputRate implements model.InputRater.
func (h *Hooks) InputRate() timeline.Rate {
	if own, ok := h.Rollout.(model.InputRater); ok {
		return own.InputRate()
	}
	return h.info.Rate
}

// NextInputFrames implements model.InputCounter.
func (h *Hooks) NextInputFrames() int {
	if own, ok := h.Rollout.(model.InputCounter); ok {
		return own.NextInputFrames()
	}
	return h.next
}

// SteadyOutputFrames implements model.OutputCounter.
func (h *Hooks) SteadyOutputFrames() int {
	if own, ok := h.Rollout.(model.OutputCounter); ok {
		return own.SteadyOutputFrames()
	}
	return h.info.Frames
}

// Tailor implements model.Tailor.
func (h *Hooks) Tailor(declared input.Spec) input.Spec {
	if own, ok := h.Rollout.(model.Tailor); ok {
		return own.Tailor(declared)
	}
	return declared
}

// AfterFrames implements model.Finisher.
func (h *Hooks) AfterFrames(ctx context.Context) error {
	if own, ok := h.Rollout.(model.Finisher); ok {
		return own.AfterFrames(ctx)
	}
	return nil
}

// Flush implements model.Flusher.
func (h *Hooks) Flush(ctx context.Context) (model.Chunk, error) {
	if own, ok := h.Rollout.(model.Flusher); ok {
		return own.Flush(ctx)
	}
	return model.Chunk{}, nil
}

// Rewind implements model.Rewinder.
func (h *Hooks) Rewind(ctx context.Context) error {
	if own, ok := h.Rollout.(model.Rewinder); ok {
		return own.Rewind(ctx)
	}
	return fmt.Errorf("a rollout of model %q has no Rewind method", h.info.Name)
}

// MaxBatch returns how many steps a model takes in one call. A wrapper that is
// a model.Batcher declares that of the model inside it.
func MaxBatch(m model.Model, info *model.Info) int {
	if _, batches := m.(model.Batcher); !batches {
		return 1
	}
	if info.MaxBatch == 0 {
		return math.MaxInt32
	}
	return info.MaxBatch
}

// StepBatch steps rollouts in one call if the model can, and else in turn. It
// returns one result for each.
func StepBatch(ctx context.Context, m model.Model, rollouts []model.Rollout, steps []*model.Step) []model.Result {
	results := make([]model.Result, len(steps))
	batcher, batches := m.(model.Batcher)
	if !batches || len(steps) == 1 {
		for i, step := range steps {
			results[i].Chunk, results[i].Err = rollouts[i].Step(ctx, step)
		}
		return results
	}
	given := batcher.StepBatch(ctx, rollouts, steps)
	if len(given) == len(steps) {
		return given
	}
	for _, result := range given {
		release(result.Chunk)
	}
	for i := range results {
		results[i].Err = model.Fatal(fmt.Errorf("the model returned %d results for a batch of %d steps", len(given), len(steps)))
	}
	return results
}

// CheckRewind says why a model cannot run under the rewind policy, if it cannot.
func CheckRewind(info *model.Info) error {
	if !info.Rewinds {
		return fmt.Errorf("the input policy rewind needs a rollout with rewind(), and model %q has none; "+
			"add it (in Go, Rewind and Info.Rewinds), or use eager", info.Name)
	}
	for _, build := range info.Input.Converters {
		if _, clones := build().(input.Cloner); !clones {
			return errors.New("the input policy rewind samples a window twice, so the model's own input converters must implement input.Cloner")
		}
	}
	return nil
}
