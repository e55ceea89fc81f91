package audit

import (
	"context"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
)

// warmUp counts the steps of a rollout that nobody plays.
type warmUp struct {
	*host.Hooks
	worker *worker
	steps  int
	// cutShort is set if it failed or ran out.
	cutShort bool
}

func (w *worker) startWarmUp(ctx context.Context, start model.Start) (model.Rollout, error) {
	inner, err := w.Model.Start(ctx, start)
	if err != nil || inner == nil {
		return inner, err
	}
	w.auditor.locked(func() { w.rollouts++ })
	return &warmUp{Hooks: host.WithDefaults(&w.declared, inner), worker: w}, nil
}

func (u *warmUp) Next() (int, bool) {
	frames, more := u.Hooks.Next()
	u.cutShort = u.cutShort || !more
	return frames, more
}

func (u *warmUp) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	chunk, err := u.Hooks.Step(ctx, step)
	u.steps, u.cutShort = u.steps+1, u.cutShort || err != nil
	return chunk, err
}

func (u *warmUp) Close() error {
	a := u.worker.auditor
	a.locked(func() {
		u.worker.rollouts--
		want := a.config.WarmupChunks
		if want < 0 {
			want = u.worker.declared.WarmupChunks
		}
		if want >= 0 && (u.steps > want || u.steps < want && !u.cutShort && u.worker.lostAt == 0 && u.worker.isPattern()) {
			a.Broke(Windows, "the warm-up had %d steps, and warmup_chunks is %d", u.steps, want)
		}
	})
	return u.Hooks.Close()
}
