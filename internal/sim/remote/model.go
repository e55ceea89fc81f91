package remote

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
)

// Model returns the worker as the model of one server, inside a bubble or not.
// The first Describe and Load take over a process that is running already, and
// Close leaves it running. A later Describe, which follows a crash, starts another.
func (w *Worker) Model() model.Model { return &borrowed{Worker: w} }

type borrowed struct {
	*Worker
	described bool
}

func (m *borrowed) Describe(context.Context) (model.Info, error) {
	if m.described && m.Lost() == nil {
		m.Stop()
	}
	m.described = true
	if m.info != nil {
		return *m.info, nil
	}
	var info model.Info
	err := m.call("starting", m.options.LoadLimit, func(ctx context.Context) (err error) {
		info, err = m.process.Describe(ctx)
		return err
	})
	if err == nil {
		info = withStandIns(info)
		info.Routes, m.info = nil, &info // No simulated client calls them.
	}
	return info, err
}

// withStandIns gives required start inputs the values that warm-up makes up, so
// that any scenario can be played, and generated players need bring no image.
func withStandIns(info model.Info) model.Info {
	standIns, _ := startinput.WithStandIns(&info, nil) // What cannot be made up stays required.
	info.StartInputs = slices.Clone(info.StartInputs)
	for i, field := range info.StartInputs {
		if value, ok := standIns[field.Name]; ok {
			info.StartInputs[i].Required, info.StartInputs[i].Default = false, value
		}
	}
	return info
}

func (m *borrowed) Load(context.Context) error {
	if m.loaded {
		return nil
	}
	err := m.call("load", m.options.LoadLimit, m.process.Load)
	m.loaded = err == nil
	return err
}

func (m *borrowed) Close() error { return nil }

func (m *borrowed) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	var inner model.Rollout
	err := m.call("the start of a rollout", m.options.CallLimit, func(ctx context.Context) (err error) {
		inner, err = m.process.Start(ctx, start)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &rollout{host.WithDefaults(m.info, inner), inner, m.Worker}, nil
}

func (m *borrowed) StepBatch(_ context.Context, rollouts []model.Rollout, steps []*model.Step) []model.Result {
	inner, held := make([]model.Rollout, len(steps)), make([]*model.Step, len(steps))
	early, results := make([][]model.Chunk, len(steps)), make([]model.Result, len(steps))
	for i, step := range steps {
		inner[i], held[i] = rollouts[i].(*rollout).inner, holdingEarly(step, &early[i])
	}
	lost := m.call(fmt.Sprintf("a batch of %d steps", len(steps)), m.options.CallLimit, func(ctx context.Context) (fatal error) {
		for i, result := range host.StepBatch(ctx, m.process, inner, held) {
			if results[i] = (model.Result{Chunk: copied(result.Chunk), Err: result.Err}); model.IsFatal(result.Err) {
				fatal = result.Err
			}
		}
		return fatal
	})
	for i := range results {
		if m.Lost() != nil {
			results[i] = model.Result{Err: lost}
		} else if err := emit(steps[i], early[i]); err != nil {
			results[i] = model.Result{Err: err}
		}
	}
	return results
}

// rollout passes on the hooks that only read what the latest answer said.
type rollout struct {
	*host.Hooks
	inner  model.Rollout
	worker *Worker
}

func (r *rollout) call(name string, run func(context.Context) error) error {
	return r.worker.call(name, r.worker.options.CallLimit, run)
}

func (r *rollout) Step(_ context.Context, step *model.Step) (chunk model.Chunk, err error) {
	var early []model.Chunk
	err = r.call(fmt.Sprint("step ", step.Index), func(ctx context.Context) error {
		made, err := r.Hooks.Step(ctx, holdingEarly(step, &early))
		chunk = copied(made)
		return err
	})
	if refused := emit(step, early); refused != nil {
		return model.Chunk{}, refused
	}
	return chunk, err
}

func (r *rollout) Flush(context.Context) (chunk model.Chunk, err error) {
	err = r.call("flush", func(ctx context.Context) error {
		made, err := r.Hooks.Flush(ctx)
		chunk = copied(made)
		return err
	})
	return chunk, err
}

func (r *rollout) AfterFrames(context.Context) error {
	return r.call("after_frames", r.Hooks.AfterFrames)
}

func (r *rollout) Rewind(context.Context) error { return r.call("rewind", r.Hooks.Rewind) }

func (r *rollout) Close() error {
	if r.worker.Lost() != nil {
		return nil
	}
	return r.call("the close of a rollout", func(context.Context) error { return r.Hooks.Close() })
}

// holdingEarly returns a step whose early frames wait in a list, since Emit belongs to the bubble.
func holdingEarly(step *model.Step, early *[]model.Chunk) *model.Step {
	held := *step
	held.Emit = func(chunk model.Chunk) error {
		*early = append(*early, copied(chunk))
		return nil
	}
	return &held
}

func emit(step *model.Step, early []model.Chunk) error {
	for _, chunk := range early {
		if err := step.Emit(chunk); err != nil {
			return err
		}
	}
	return nil
}

// copied gives the shared memory back at once. The process could otherwise wait
// for a buffer that only the passing of virtual time would free.
func copied(chunk model.Chunk) model.Chunk {
	if chunk.Release != nil && chunk.Frames == nil {
		defer chunk.Release()
		buffer := buffers.Get().(*[]byte)
		*buffer = append((*buffer)[:0], chunk.Tensor.Data...)
		chunk.Tensor.Data, chunk.Release = *buffer, func() { buffers.Put(buffer) }
	}
	return chunk
}

// buffers spare a large chunk the page faults of new memory.
var buffers = sync.Pool{New: func() any { return new([]byte) }}
