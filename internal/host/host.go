package host

import (
	"context"
	"errors"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// AllDevices are what a browser offers.
var AllDevices = []input.Device{input.Keyboard, input.Mouse, input.Controller}

// Host is a model on its worker.
type Host struct {
	Model  model.Model
	Worker *model.Worker
	Clock  clock.Clock
	Limits Limits

	scheduler scheduler
	// overran yields after a call has passed its limit.
	overran chan struct{}
}

// NewHost starts a worker for a model. Close ends both.
func NewHost(m model.Model, clk clock.Clock, limits Limits) *Host {
	h := &Host{Model: m, Worker: model.NewWorker(clk), Clock: clk, Limits: limits, overran: make(chan struct{}, 1)}
	h.scheduler.clock = clk
	return h
}

// Describe returns the model's checked declaration.
func (h *Host) Describe(ctx context.Context, offered ...input.Device) (*model.Info, error) {
	return call(ctx, h, "describing the model", h.Limits.Load, func(ctx context.Context) (*model.Info, error) {
		return Describe(ctx, h.Model, h.Limits, offered...)
	})
}

// Load loads the model.
func (h *Host) Load(ctx context.Context) error {
	_, err := call(ctx, h, "loading the model", h.Limits.Load, func(ctx context.Context) (struct{}, error) { return struct{}{}, h.Model.Load(ctx) })
	return err
}

// Close waits for queued calls and closes the model. It gives up on a model
// that takes longer than a step and then a start may.
func (h *Host) Close() error {
	ctx, cancel := h.Clock.WithTimeout(context.Background(), h.Limits.Step+h.Limits.Start)
	defer cancel()
	err := h.Worker.Do(ctx, model.Call{Name: "closing the model", Limit: h.Limits.Step, Run: func(context.Context) error {
		return h.Model.Close()
	}})
	if errors.Is(err, model.ErrWorkerClosed) {
		return nil
	}
	if errors.Is(err, model.ErrOverrun) {
		cancel()
	}
	if h.Worker.Close(ctx) != nil && h.Worker.Stuck() {
		return errors.New("the model is stuck in a call, and was left unclosed")
	}
	return err
}

// call waits for a result from the worker. Unlike Worker.Do, the end of ctx
// ends the call's context too: nobody else wants the result.
func call[T any](ctx context.Context, h *Host, name string, limit time.Duration, run func(context.Context) (T, error)) (T, error) {
	var result, none T
	err := h.Worker.Do(ctx, model.Call{Name: name, Limit: limit, Run: func(callCtx context.Context) (err error) {
		callCtx, cancel := context.WithCancel(callCtx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		result, err = run(callCtx)
		return err
	}})
	if err != nil {
		return none, err // an abandoned call may still be writing result
	}
	return result, nil
}
