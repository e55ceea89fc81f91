package host

import (
	"context"
	"errors"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

// Player steps a rollout as fast as it goes, on windows that follow one
// another from time 0. It is for one goroutine.
type Player struct {
	// Input takes the events, which may all be pushed before the first step.
	Input *input.Pipeline
	// Spec is what the rollout takes.
	Spec input.Spec

	host    *Host
	rollout *Rollout
	shape   model.Shape
	window  input.Window
	index   int
}

// Result is what one call of Player.Step did.
type Result struct {
	Report
	// Flushed counts the frames of the last flush, which Frames leaves out.
	Flushed int
	// Took is the step's time, less the time spent on its last frames, and
	// After that of the work that follows it.
	Took, After time.Duration
}

// Play starts a rollout. Start inputs that are not given take their defaults.
// The options' size is filled in from info.
func (h *Host) Play(ctx context.Context, info *model.Info, given map[string]model.Value, options input.Options) (*Player, error) {
	inputs, err := info.ResolveInputs(given)
	if err != nil {
		return nil, err
	}
	options.Width, options.Height = info.Width, info.Height
	p := &Player{host: h}
	err = h.do(ctx, "the start of the rollout", h.Limits.Start, func(ctx context.Context) (err error) {
		if p.rollout, err = Start(ctx, h.Model, info, model.Start{Inputs: inputs}, h.Limits); err != nil {
			return err
		}
		p.Spec = p.rollout.Spec()
		p.Spec.Keys = info.Input.Keys
		if p.Input, err = input.NewPipeline(p.Spec, options); err != nil {
			return err
		}
		p.shape, err = p.rollout.Shape()
		return err
	})
	if err != nil {
		// Queued behind the start, which may still be running.
		_ = h.Worker.Go(p.closeCall(), nil)
		return nil, err
	}
	p.window.Rate = p.shape.InputRate
	return p, nil
}

// Shape returns what the next step asks for, or that the rollout is complete.
func (p *Player) Shape() model.Shape { return p.shape }

// Time returns the input time that the steps so far have covered.
func (p *Player) Time() time.Duration { return p.window.End() }

// Step makes the next chunk, and the last flush if that completes the rollout.
// Each batch of frames goes to use, on the worker's thread, and is valid until
// that returns. After an error that is not model.IsFatal, Step can go on.
func (p *Player) Step(ctx context.Context, use func(media.Frames) error) (Result, error) {
	if p.shape.Complete {
		return Result{}, model.Fatal(errors.New("the rollout is complete"))
	}
	if p.window.Rate != p.shape.InputRate {
		p.window = input.Window{Origin: p.window.End(), Rate: p.shape.InputRate}
	}
	p.window = p.window.Next(p.shape.InputFrames)
	sample, _, err := p.Input.Sample(p.window)
	if err != nil {
		return Result{}, model.Fatal(err)
	}
	step := &model.Step{Index: p.index, Frames: p.shape.Frames, Input: sample}
	p.index++
	sink := func(batch Batch) error {
		if batch.Release != nil {
			defer batch.Release()
		}
		return use(batch.Frames)
	}
	result, err := call(ctx, p.host, "the step", p.host.Limits.Step, func(ctx context.Context) (Result, error) {
		return p.timedStep(ctx, step, sink)
	})
	if err != nil {
		p.Input.StepFailed()
		return Result{}, err
	}
	return result, p.finish(ctx, &result, sink)
}

func (p *Player) timedStep(ctx context.Context, step *model.Step, sink Sink) (Result, error) {
	clk := p.host.Clock
	began, spent := clk.Now(), time.Duration(0)
	report, err := p.rollout.Step(ctx, step, sink, func(batch Batch) error {
		returned := clk.Now()
		defer func() { spent = clk.Since(returned) }()
		return sink(batch)
	})
	return Result{Report: report, Took: clk.Since(began) - spent}, err
}

func (p *Player) finish(ctx context.Context, result *Result, sink Sink) error {
	type outcome struct {
		shape   model.Shape
		after   time.Duration
		flushed int
	}
	done, err := call(ctx, p.host, "the work after the step", p.host.Limits.Step, func(ctx context.Context) (o outcome, err error) {
		began := p.host.Clock.Now()
		if err = p.rollout.AfterFrames(ctx); err != nil {
			return o, err
		}
		o.after = p.host.Clock.Since(began)
		if o.shape, err = p.rollout.Shape(); err == nil && o.shape.Complete {
			o.flushed, err = p.rollout.Flush(ctx, sink)
		}
		return o, err
	})
	if err == nil {
		p.shape, result.After, result.Flushed = done.shape, done.after, done.flushed
	}
	return err
}

// Close closes the rollout, and waits for that until ctx ends.
func (p *Player) Close(ctx context.Context) error {
	return p.host.Worker.Do(ctx, p.closeCall())
}

func (p *Player) closeCall() model.Call {
	return model.Call{Name: "closing the rollout", Limit: p.host.Limits.Step, Run: func(context.Context) error {
		rollout := p.rollout
		if p.rollout = nil; rollout == nil {
			return nil
		}
		return rollout.Close()
	}}
}
