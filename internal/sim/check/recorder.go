package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

// Recorder hashes the frames that a model makes. With checks, it also keeps
// each rollout's calls and frames, and makes the checks that need no replay.
type Recorder struct {
	now func() time.Duration

	mu sync.Mutex
	// options are nil without checks.
	options  *Options
	info     model.Info
	records  []*record
	failures []outcome.Failure
	erredAt  time.Duration
	picture  *media.I420
	// room is how many more bytes of whole frames may be kept.
	room int
}

const maxKeptBytes = 256 << 20

// NewRecorder returns a Recorder. With nil options it only hashes.
func NewRecorder(options *Options, now func() time.Duration) *Recorder {
	r := &Recorder{now: now, room: maxKeptBytes}
	if options != nil {
		r.options = new(*options)
	}
	return r
}

// Wrap returns the model with its calls recorded. Each of a server's workers is wrapped.
func (r *Recorder) Wrap(inner model.Model) model.Model { return &recorded{Model: inner, Recorder: r} }

// SHA256 sums up every frame, whatever the order in which the sessions took turns.
func (r *Recorder) SHA256() string {
	sum := sha256.New()
	for _, rollout := range r.played() {
		sum.Write(rollout.sum.Sum(nil))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Failures returns the first failure of each check so far.
func (r *Recorder) Failures() []outcome.Failure {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.failures)
}

// ErredAt returns when a call first failed for good, or 0.
func (r *Recorder) ErredAt() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.erredAt
}

// played returns the rollouts by session and generation, less the warm-up's.
func (r *Recorder) played() []*record {
	r.mu.Lock()
	defer r.mu.Unlock()
	records := slices.DeleteFunc(slices.Clone(r.records), func(one *record) bool { return one.start.Session == 0 })
	slices.SortStableFunc(records, func(a, b *record) int { return cmp.Compare(a.start.Session, b.start.Session) })
	return records
}

// fail needs the lock.
func (r *Recorder) fail(check, format string, args ...any) {
	if r.options != nil && r.options.on(check) && !slices.ContainsFunc(r.failures, func(f outcome.Failure) bool { return f.Rule == check }) {
		r.failures = append(r.failures, *failed(check, r.now(), format, args...))
	}
}

type recorded struct {
	model.Model
	*Recorder
	// open are this worker's rollouts.
	open []*record
}

func (m *recorded) Describe(ctx context.Context) (model.Info, error) {
	info, err := m.Model.Describe(ctx)
	info.MaxBatch = host.MaxBatch(m.Model, &info)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.info = info; err == nil && m.options != nil {
		*m.options, err = m.options.For(&info)
	}
	return info, err
}

func (m *recorded) Lost() <-chan error {
	if watched, ok := m.Model.(model.Watched); ok {
		return watched.Lost()
	}
	return nil
}

func (m *recorded) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	inner, err := m.Model.Start(ctx, start)
	m.mu.Lock()
	defer m.mu.Unlock()
	rollout := &record{start: start, spec: m.info.Input, sum: sha256.New()}
	if err != nil || inner == nil {
		m.erredAt = cmp.Or(m.erredAt, m.now())
		// A model may refuse the start inputs that a warm-up makes up.
		if isModelsOwn(ctx, err) && start.Session != 0 {
			m.fail(Errors, "%v failed to start: %v", rollout, err)
		}
		return inner, err
	}
	m.records, m.open = append(m.records, rollout), append(m.open, rollout)
	for _, one := range m.open {
		one.overlapped = one.overlapped || len(m.open) > 1
	}
	return &recordedRollout{host.WithDefaults(&m.info, inner), inner, m, rollout}, nil
}

func (m *recorded) StepBatch(ctx context.Context, rollouts []model.Rollout, steps []*model.Step) []model.Result {
	inner, watched, calls := make([]model.Rollout, len(steps)), make([]*model.Step, len(steps)), make([]*call, len(steps))
	for i, step := range steps {
		r := rollouts[i].(*recordedRollout)
		r.record.batched = r.record.batched || len(steps) > 1
		calls[i], watched[i] = r.beginStep(step)
		inner[i] = r.inner
	}
	results := host.StepBatch(ctx, m.Model, inner, watched)
	for i, result := range results {
		rollouts[i].(*recordedRollout).end(ctx, calls[i], &result.Chunk, result.Err)
	}
	return results
}

type recordedRollout struct {
	*host.Hooks
	inner  model.Rollout
	model  *recorded
	record *record
}

func (r *recordedRollout) Tailor(declared input.Spec) input.Spec {
	wanted := r.Hooks.Tailor(declared)
	r.record.spec = declared.Tailored(wanted)
	return wanted
}

func (r *recordedRollout) begin(kind callKind) *call {
	// It has failed until it returns, since it may panic.
	c := &call{kind: kind, at: r.model.now(), failed: true}
	if r.model.options != nil {
		r.record.calls = append(r.record.calls, c)
	}
	return c
}

func (r *recordedRollout) beginStep(step *model.Step) (*call, *model.Step) {
	c, watched := r.begin(stepCall), *step
	c.step = model.Step{Index: step.Index, Frames: step.Frames, Input: step.Input}
	watched.Emit = func(early model.Chunk) error {
		r.model.take(r.record, c, &early)
		return step.Emit(early)
	}
	return c, &watched
}

func (r *recordedRollout) end(ctx context.Context, c *call, chunk *model.Chunk, err error) {
	if c.failed = err != nil; err == nil && chunk != nil {
		r.model.take(r.record, c, chunk)
	}
	if !model.IsFatal(err) && (err == nil || c.kind != flushCall && c.kind != closeCall) {
		return
	}
	r.model.mu.Lock()
	defer r.model.mu.Unlock()
	if r.model.erredAt = cmp.Or(r.model.erredAt, r.model.now()); isModelsOwn(ctx, err) {
		r.model.fail(Errors, "%v of %v failed: %v", c, r.record, err)
	}
}

func (r *recordedRollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	c, watched := r.beginStep(step)
	chunk, err := r.Hooks.Step(ctx, watched)
	r.end(ctx, c, &chunk, err)
	return chunk, err
}

func (r *recordedRollout) Flush(ctx context.Context) (model.Chunk, error) {
	c := r.begin(flushCall)
	chunk, err := r.Hooks.Flush(ctx)
	r.end(ctx, c, &chunk, err)
	return chunk, err
}

func (r *recordedRollout) AfterFrames(ctx context.Context) error {
	c := r.begin(afterCall)
	err := r.Hooks.AfterFrames(ctx)
	r.end(ctx, c, nil, err)
	return err
}

func (r *recordedRollout) Rewind(ctx context.Context) error {
	c := r.begin(rewindCall)
	err := r.Hooks.Rewind(ctx)
	r.end(ctx, c, nil, err)
	return err
}

func (r *recordedRollout) Close() error {
	r.model.open = slices.DeleteFunc(r.model.open, func(one *record) bool { return one == r.record })
	err := r.Hooks.Close()
	r.end(context.Background(), &call{kind: closeCall}, nil, err)
	return err
}

// isModelsOwn leaves out the end of a call's time, and the loss of the model, which are reported elsewhere.
func isModelsOwn(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !errors.Is(err, model.ErrLost)
}
