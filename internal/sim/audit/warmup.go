package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/host"
)

// warmUp follows a rollout that nobody plays.
type warmUp struct {
	*host.Hooks
	worker *worker
	// began has when each step did, by the bubble's clock: the loop's is set back after the first warm-up.
	began  []time.Time
	since  time.Time
	window input.Window
	// cutShort is set if it failed or ran out.
	cutShort bool
}

func (w *worker) startWarmUp(ctx context.Context, start model.Start) (model.Rollout, error) {
	u := &warmUp{worker: w, since: time.Now()}
	w.auditor.locked(func() { w.warmUp = u })
	inner, err := w.Model.Start(ctx, start)
	if err != nil || inner == nil {
		w.auditor.locked(u.end)
		return inner, err
	}
	w.auditor.locked(func() { w.rollouts++ })
	u.Hooks = host.WithDefaults(&w.declared, inner)
	return u, nil
}

func (u *warmUp) end() { u.worker.warmUp, u.worker.busy = nil, u.worker.busySoFar() }

func (u *warmUp) Next() (int, bool) {
	frames, more := u.Hooks.Next()
	u.cutShort = u.cutShort || !more
	return frames, more
}

func (u *warmUp) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	a := u.worker.auditor
	a.locked(func() {
		if window := step.Input.Window; step.Index != len(u.began) || step.Index > 0 && window.Start() != u.window.End() {
			a.Broke(Windows, "step %d of the warm-up has the index %d, and a window from %v", len(u.began), step.Index, window.Start())
		}
		u.began, u.window = append(u.began, time.Now()), step.Input.Window
	})
	chunk, err := u.Hooks.Step(ctx, step)
	u.cutShort = u.cutShort || err != nil
	return chunk, err
}

// wantedWarmUp returns its length as set, which is negative for "until step times settle".
func (w *worker) wantedWarmUp() int {
	if chunks := w.auditor.config.WarmupChunks; chunks >= 0 {
		return chunks
	}
	return w.declared.WarmupChunks
}

// settledAfter returns after how many of its steps the times had settled, or one more than it made.
func (u *warmUp) settledAfter() int {
	const inARow, least, most = 3, 12, 32
	info := &u.worker.declared
	var took []time.Duration
	for i, end := range append(slices.Clone(u.began), time.Now())[1:] {
		if took = append(took, end.Sub(u.began[i])); len(took) < inARow {
			continue
		}
		even := slices.Max(took[len(took)-inARow:]) <= slices.Min(took)*3/2+20*time.Millisecond
		alwaysQuick := slices.Max(took) <= min(slices.Min(took)*3/2+20*time.Millisecond, info.Rate.Duration(int64(info.Frames)))
		if len(took) < least && alwaysQuick || len(took) >= least && even || len(took) == most {
			return len(took)
		}
	}
	return len(took) + 1
}

func (u *warmUp) checkProgress(status session.Status) {
	want := fmt.Sprintf("chunk %d of %d", len(u.began), u.worker.wantedWarmUp())
	if u.worker.wantedWarmUp() < 0 {
		want = fmt.Sprintf("chunk %d,", len(u.began))
	}
	if len(u.began) > 0 && (status.Phase != session.Warming || !strings.HasPrefix(status.Detail, want)) {
		u.worker.auditor.Broke(Restarts, "the server is %s (%s) at %s of a warm-up", status.Phase, status.Detail, want)
	}
}

func (u *warmUp) Close() error {
	w, a := u.worker, u.worker.auditor
	w.awaitTurn()
	a.locked(func() {
		w.rollouts--
		w.warmed = true
		u.end()
		want, steps := u.worker.wantedWarmUp(), len(u.began)
		if want < 0 && !w.isPattern() {
			return
		} else if want < 0 {
			want = u.settledAfter()
		}
		if steps > want || steps < want && !u.cutShort && w.lostAt == 0 && w.isPattern() {
			a.Broke(Windows, "the warm-up had %d steps, and should have %d", steps, want)
		}
	})
	return u.Hooks.Close()
}
