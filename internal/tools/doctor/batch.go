package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
)

const (
	// maxBatched rollouts are stepped together, batchRounds times. The first may compile, so the median counts.
	maxBatched  = 4
	batchRounds = 5
)

// timeBatches finds what each further session adds to a step, if the model takes batches.
func (e *exam) timeBatches(ctx context.Context, f *figures) error {
	count := min(host.MaxBatch(e.host.Model, e.info), e.info.MaxRollouts, maxBatched)
	if count < 2 {
		return nil
	}
	var times durations
	err := e.host.Worker.Do(ctx, model.Call{Name: "the batches", Limit: e.host.Limits.Load, Run: func(ctx context.Context) (err error) {
		times, err = e.stepTogether(ctx, count)
		return err
	}})
	if err != nil {
		return fmt.Errorf("a batch of %d: %w", count, err)
	}
	if len(times) > 0 {
		together := times.quantile(0.5)
		f.batchTime = new(rounded(max(together-f.took.quantile(0.5), 0) / time.Duration(count-1)))
		e.ok("a batch of %d takes %v: each further player adds %v to a step", count, rounded(together), *f.batchTime)
	}
	return nil
}

// stepTogether belongs on the worker.
func (e *exam) stepTogether(ctx context.Context, count int) (times durations, err error) {
	inputs, err := e.info.ResolveInputs(e.inputs)
	if err != nil {
		return nil, err
	}
	var rollouts []model.Rollout
	defer func() {
		for _, rollout := range rollouts {
			err = errors.Join(err, rollout.Close())
		}
	}()
	for range count {
		rollout, err := e.host.Model.Start(ctx, model.Start{Inputs: inputs, Seed: seed})
		if err != nil {
			return nil, err
		}
		rollouts = append(rollouts, rollout)
	}
	// The rollouts have one seed and no input, so one pipeline serves them all.
	spec := e.info.Input.Tailored(host.WithDefaults(e.info, rollouts[0]).Tailor(e.info.Input))
	pipeline, err := input.NewPipeline(spec, input.Options{Width: e.info.Width, Height: e.info.Height})
	var window input.Window
	for index := 0; err == nil && index < batchRounds; index++ {
		var shape model.Shape
		for _, rollout := range rollouts {
			if shape, err = model.ShapeOf(e.info, rollout); err != nil || shape.Complete {
				return times, err
			}
		}
		window.Rate = shape.InputRate
		window = window.Next(shape.InputFrames)
		step := model.Step{Index: index, Frames: shape.Frames, Emit: drop}
		if step.Input, _, err = pipeline.Sample(window); err != nil {
			return nil, err
		}
		var steps []*model.Step
		for range rollouts {
			steps = append(steps, new(step))
		}
		began := e.Clock.Now()
		results := host.StepBatch(ctx, e.host.Model, rollouts, steps)
		times = append(times, e.Clock.Since(began))
		for i, result := range results {
			if err = errors.Join(err, result.Err, drop(result.Chunk)); err == nil {
				err = host.WithDefaults(e.info, rollouts[i]).AfterFrames(ctx)
			}
		}
	}
	return times, err
}

func drop(chunk model.Chunk) error {
	if chunk.Release != nil {
		chunk.Release()
	}
	return nil
}
