package scripted

import (
	"context"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
)

// Witness is a rollout that wants to see the input of a step that the script fails.
type Witness interface {
	Missed(step *model.Step)
}

type rollout struct {
	*host.Hooks
	model *Model
	life  *life
	// latest is the latest step's index, and next the Call that the coming one is.
	latest int
	next   Call
	// brief is the memory of chunks that are valid only until the next call.
	brief [][]byte
}

// turn is one step under way.
type turn struct {
	*rollout
	// step is the inner model's.
	step  model.Step
	fault Fault
	// took leaves out the fault's stall.
	took time.Duration
}

func (r *rollout) begin(step *model.Step) *turn {
	calls := &r.model.calls
	t := &turn{rollout: r, step: *step, fault: r.model.faults[occasion{step.Index, r.next}], took: calls.StepTime}
	switch {
	case step.Index < len(calls.StepTimes):
		t.took = calls.StepTimes[step.Index]
	case calls.StepJitter > 0:
		t.took += time.Duration(r.model.random.Int64N(int64(calls.StepJitter)))
	}
	r.latest, r.next = step.Index, ""
	if witness, ok := r.Rollout.(Witness); ok && t.fault.fails() {
		witness.Missed(step)
	}
	return t
}

// paceEarlyFrames lets frames that are handed over early leave at their share of the call's time.
func (t *turn) paceEarlyFrames(ctx context.Context, began time.Time, took time.Duration) {
	emit, emitted := t.step.Emit, 0
	t.step.Emit = func(chunk model.Chunk) error {
		emitted = min(emitted+countFrames(&chunk), t.step.Frames)
		err := t.model.wait(ctx, t.life, began.Add(took/time.Duration(max(t.step.Frames, 1))*time.Duration(emitted)))
		if err != nil || t.fault.Empty {
			release(&chunk)
			return err
		}
		return emit(t.spoil(chunk))
	}
}

func (r *rollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	result := r.model.StepBatch(ctx, []model.Rollout{r}, []*model.Step{step})[0]
	return result.Chunk, result.Err
}

// StepBatch implements model.Batcher. A batch takes its first step's time, and BatchTime for each further one.
func (m *Model) StepBatch(ctx context.Context, rollouts []model.Rollout, steps []*model.Step) []model.Result {
	began, took, turns := m.clock.Now(), time.Duration(0), make([]*turn, len(steps))
	for i, step := range steps {
		turns[i] = rollouts[i].(*rollout).begin(step)
		if took += turns[i].fault.Stall; i > 0 && m.calls.BatchTime != nil {
			took += *m.calls.BatchTime
		} else {
			took += turns[i].took
		}
	}
	if slices.ContainsFunc(turns, func(t *turn) bool { return t.fault.Stuck }) {
		ctx = context.WithoutCancel(ctx)
	}
	var inner []model.Rollout
	var innerSteps []*model.Step
	var places []int
	results := make([]model.Result, len(steps))
	for i, t := range turns {
		t.paceEarlyFrames(ctx, began, took)
		if results[i].Err = t.life.check(); results[i].Err == nil && !t.fault.fails() {
			inner, innerSteps, places = append(inner, t.Rollout), append(innerSteps, &t.step), append(places, i)
		}
	}
	if len(inner) > 0 {
		for i, result := range host.StepBatch(ctx, m.inner, inner, innerSteps) {
			results[places[i]] = result
		}
	}
	cut := m.wait(ctx, turns[0].life, began.Add(took))
	if i := slices.IndexFunc(turns, func(t *turn) bool { return t.fault.Panic != "" }); i >= 0 && cut == nil && results[i].Err == nil {
		for _, result := range results {
			release(&result.Chunk)
		}
		panic(Panic(turns[i].fault.Panic))
	}
	for i, t := range turns {
		results[i].Chunk, results[i].Err = t.finish(results[i].Chunk, results[i].Err, cut)
	}
	return results
}

// finish applies the fault to what the inner model returned. cut is why the wait ended early.
func (t *turn) finish(chunk model.Chunk, err, cut error) (model.Chunk, error) {
	switch {
	case err != nil:
		return chunk, err
	case cut != nil:
		release(&chunk)
		return model.Chunk{}, cut
	case t.fault.fails():
		return chunk, t.fault.strike()
	case t.fault.Empty:
		release(&chunk)
		return model.Chunk{Fields: chunk.Fields, Stages: chunk.Stages}, nil
	}
	return t.spoil(chunk), nil
}

func (r *rollout) AfterFrames(ctx context.Context) error {
	for _, data := range r.brief {
		clear(data)
	}
	r.brief = nil
	return r.call(ctx, occasion{r.latest, After}, r.model.calls.AfterTime, r.Hooks.AfterFrames)
}

func (r *rollout) Flush(ctx context.Context) (model.Chunk, error) {
	if _, spoiled := r.model.faults[occasion{0, Flush}]; spoiled {
		if err := r.call(ctx, occasion{0, Flush}, 0, func(context.Context) error { return nil }); err != nil {
			return model.Chunk{}, err
		}
	}
	return r.Hooks.Flush(ctx)
}

func (r *rollout) Rewind(ctx context.Context) error {
	r.next = Remake
	return r.call(ctx, occasion{r.latest, Rewind}, 0, r.Hooks.Rewind)
}

// call makes one of the calls that follow a step.
func (r *rollout) call(ctx context.Context, when occasion, takes time.Duration, inner func(context.Context) error) error {
	fault := r.model.faults[when]
	deadline := r.model.clock.Now().Add(takes + fault.Stall)
	if err := inner(ctx); err != nil {
		return err
	}
	if err := r.model.wait(ctx, r.life, deadline); err != nil {
		return err
	}
	return fault.strike()
}

// countFrames returns 0 for a chunk that the runtime will refuse.
func countFrames(chunk *model.Chunk) int {
	if chunk.Frames != nil {
		return chunk.Frames.Len()
	}
	video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
	if err != nil {
		return 0
	}
	return video.Len()
}

func release(chunk *model.Chunk) {
	if chunk.Release != nil {
		chunk.Release()
	}
}
