package process

import (
	"context"
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process/internal/wire"
)

// StepBatch makes one call for all the steps. The worker reports each rollout's
// outcome in a message of its own, so a batch holds no more buffers than its steps would.
func (m *remoteModel) StepBatch(ctx context.Context, rollouts []model.Rollout, steps []*model.Step) []model.Result {
	results := make([]model.Result, len(rollouts))
	w := m.current.Load()
	var body wire.Batch
	places, waiting := map[int]int{}, map[int]*stepping{}
	for i, given := range rollouts {
		own, ok := given.(interface{ remote() *rollout })
		if !ok || own.remote().worker != w || m.info.MaxBatch == 1 {
			results[i].Chunk, results[i].Err = given.Step(ctx, steps[i])
			continue
		}
		r := own.remote()
		places[r.id], waiting[r.id] = i, &stepping{rollout: r, step: steps[i]}
		body.Steps = append(body.Steps, r.describe(steps[i]))
	}
	if len(waiting) == 0 {
		return results
	}
	defer w.buffers.Recall()
	err := w.call(ctx, call{kind: "step_batch", body: body, part: func(kind string, part *wire.Chunk) error {
		s := waiting[part.Rollout]
		switch {
		case s == nil:
			return fmt.Errorf("%q names rollout %d, which is not waiting in the batch", kind, part.Rollout)
		case kind == "emit":
			s.emit(part)
		default:
			result := &results[places[part.Rollout]]
			result.Chunk, result.Err = s.finish(s.rollout.conclude(part, raised(part.Error)))
			delete(waiting, part.Rollout)
		}
		return nil
	}})
	if err == nil && len(waiting) > 0 {
		w.brokeProtocol(errors.New(`"step_batch" ended without an outcome for each rollout`))
		err = model.Fatal(w.cause)
	}
	for id := range waiting {
		results[places[id]].Err = err
	}
	return results
}

// raised returns a rollout's own failure as worker.call would.
func raised(body *wire.Failure) error {
	switch {
	case body == nil:
		return nil
	case body.Retryable:
		return &failure{*body}
	}
	return model.Fatal(&failure{*body})
}
