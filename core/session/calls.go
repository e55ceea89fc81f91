package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
)

// calls queues one session's calls on the worker, and posts their answers as events.
type calls struct {
	manager *Manager
	loaded  *loadedModel
	logger  *slog.Logger
	post    func(event)
	// ended stops calls that are queued and have not begun.
	ended atomic.Bool

	// These belong to the worker's thread.
	rollout      *host.Rollout
	stepErr      error
	warnedFields bool
}

var errEnded = model.Fatal(errors.New("the session has ended"))

// submit queues run, which fills in an answer. Past its limit it may be running
// still, so then done gets an empty answer.
func submit[Answer any](c *calls, name string, limit time.Duration, run func(context.Context, *Answer) error, done func(Answer, error)) {
	var answer, none Answer
	call := model.Call{Name: name, Limit: limit, Run: func(ctx context.Context) error {
		if c.ended.Load() {
			return errEnded
		}
		return run(ctx, &answer)
	}}
	finish := func(err error) {
		c.logFailure(name, err)
		if errors.Is(err, model.ErrOverrun) {
			c.ended.Store(true)
			c.manager.noteOverrun()
			done(none, err)
			return
		}
		done(answer, err)
	}
	if err := c.manager.host.Worker.Go(call, finish); err != nil {
		done(none, model.Fatal(err))
	}
}

func (c *calls) start(start model.Start) {
	h := c.manager.host
	submit(c, "the start of the rollout", h.Limits.Start, func(ctx context.Context, answer *started) (err error) {
		c.logFailure("closing the rollout", c.closeRollout(ctx))
		if c.rollout, err = host.Start(ctx, h.Model, c.loaded.info, start, h.Limits); err != nil {
			return err
		}
		answer.spec = c.rollout.Spec()
		answer.shape, err = c.rollout.Shape()
		return err
	}, func(answer started, err error) {
		answer.err = err
		c.post(answer)
	})
}

func (c *calls) step(step *model.Step) {
	clk, limit := c.manager.clock, c.manager.host.Limits.Step
	queued := clk.Now()
	submit(c, "the step", limit, func(ctx context.Context, answer *stepped) error {
		began := clk.Now()
		answer.waited = began.Sub(queued)
		defer func() { answer.took = clk.Since(began) }() // for a panic too
		var last conversion
		report, err := c.rollout.Step(ctx, step, c.deliver, func(batch host.Batch) error {
			last = c.loaded.pictures.begin(batch)
			return nil
		})
		if err == nil && ctx.Err() == nil {
			// Posted before the conversion, so that the first frame does not wait for the rest.
			c.post(stepped{
				pictures: last.pictures, took: clk.Since(began), waited: answer.waited, fields: c.bound(report.Fields),
				stages: slices.Clone(report.Stages[:min(len(report.Stages), maxFields)]),
			})
		}
		c.convert(last)
		return err
	}, func(answer stepped, err error) {
		if errors.Is(err, model.ErrOverrun) {
			answer.took = limit
		} else {
			c.stepErr = err
		}
		if answer.err = err; err != nil {
			c.post(answer)
		}
	})
	submit(c, "the work after the step", limit, c.finishStep, func(answer readied, err error) {
		answer.err = err
		c.post(answer)
	})
}

func (c *calls) finishStep(ctx context.Context, answer *readied) error {
	if model.IsFatal(c.stepErr) {
		return errEnded
	}
	var afterErr error
	if c.stepErr == nil {
		began := c.manager.clock.Now()
		afterErr = c.rollout.AfterFrames(ctx)
		answer.after = c.manager.clock.Since(began)
	}
	if model.IsFatal(afterErr) {
		return afterErr
	}
	shape, err := c.rollout.Shape()
	if err == nil && shape.Complete {
		_, err = c.rollout.Flush(ctx, c.deliver)
	}
	if err == nil {
		answer.shape = &shape
	}
	return errors.Join(afterErr, err)
}

// deliver posts frames that come on their own: early ones, or a flush's.
func (c *calls) deliver(batch host.Batch) error {
	pending := c.loaded.pictures.begin(batch)
	c.post(made{pending.pictures})
	c.convert(pending)
	return nil
}

// convert overlaps the model's next call, if the model lends its memory that long.
func (c *calls) convert(pending conversion) {
	if pending.release == nil {
		c.finishConversion(pending)
		return
	}
	c.loaded.converting.Go(func() { c.finishConversion(pending) })
}

func (c *calls) finishConversion(pending conversion) {
	if err := pending.finish(); err != nil {
		c.logFailure("converting frames", err)
		c.post(stopped{reasonModelFailed, fmt.Errorf("converting frames: %w", err)})
	}
}

// end closes the rollout, behind any call that is under way.
func (c *calls) end() {
	c.ended.Store(true)
	call := model.Call{Name: "closing the rollout", Limit: c.manager.host.Limits.Step, Run: c.closeRollout}
	c.logFailure(call.Name, c.manager.host.Worker.Go(call, func(err error) { c.logFailure(call.Name, err) }))
}

func (c *calls) closeRollout(context.Context) error {
	rollout := c.rollout
	if c.rollout = nil; rollout == nil {
		return nil
	}
	return rollout.Close()
}

func (c *calls) bound(given map[string]any) fields {
	kept := boundFields(given)
	if kept.refused != "" && !c.warnedFields {
		c.warnedFields = true
		c.logger.Warn("a field of the model is left out of chunk_done: it must be JSON, have a name of its own and fit the limits",
			"field", kept.refused, "max_fields", maxFields, "max_bytes", maxFieldBytes)
	}
	return kept
}

func (c *calls) logFailure(call string, err error) {
	if err == nil || errors.Is(err, errEnded) {
		return
	}
	attributes := []any{"call", call, "error", err.Error()}
	if panicked := new(model.PanicError); errors.As(err, &panicked) {
		attributes = append(attributes, "stack", string(panicked.Stack))
	}
	c.logger.Error("the model failed", attributes...)
}
