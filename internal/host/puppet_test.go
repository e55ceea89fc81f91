package host

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

const ms = time.Millisecond

// puppet is a model that does what a test says, and writes down each call with
// its time. Its steps take 100 ms and make four frames of 4x2.
type puppet struct {
	info model.Info
	// on runs inside the calls that it names, such as "load" or "rewind".
	on    map[string]func(context.Context) error
	step  func(context.Context, *model.Step) (model.Chunk, error)
	flush model.Chunk
	// rates has each step's input rate, and ends the rollout after them. Nil is for ever.
	rates []timeline.Rate

	began time.Time
	mu    sync.Mutex
	lines []string
}

func newPuppet() *puppet {
	p := &puppet{began: time.Now(), on: map[string]func(context.Context) error{}, info: model.Info{
		Name: "puppet", Width: 4, Height: 2, Rate: timeline.FPS(16), Frames: 4, Input: input.Spec{Keys: input.DefaultKeys()},
	}}
	p.step = func(context.Context, *model.Step) (model.Chunk, error) {
		time.Sleep(100 * ms)
		return chunkOf(4, 4, 2), nil
	}
	return p
}

func chunkOf(frames, width, height int) model.Chunk {
	return model.Chunk{Tensor: tensor.Tensor{DType: tensor.Uint8, Shape: []int{frames, height, width, 3}, Data: make([]byte, frames*height*width*3)}}
}

// lend makes a chunk write down its release.
func (p *puppet) lend(chunk model.Chunk) model.Chunk {
	chunk.Release = func() { p.note("release") }
	return chunk
}

func (p *puppet) note(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lines = append(p.lines, fmt.Sprint(time.Since(p.began), " ", fmt.Sprintf(format, args...)))
}

// forget empties the journal, and counts time from now.
func (p *puppet) forget() {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.began, p.lines = time.Now(), nil
}

// want compares the journal's lines that have any of the words.
func (p *puppet) want(t *testing.T, words string, want ...string) {
	t.Helper()
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	got := slices.DeleteFunc(slices.Clone(p.lines), func(line string) bool {
		return !slices.Contains(strings.Fields(words), strings.Fields(line)[1])
	})
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// Write takes a line of the log.
func (p *puppet) Write(line []byte) (int, error) {
	_, text, _ := strings.Cut(string(line), "call=")
	text, _, hasStack := strings.Cut(strings.TrimSpace(text), ` stack="goroutine`)
	if hasStack {
		text += " with a stack"
	}
	p.note("log %s", text)
	return len(line), nil
}

func (p *puppet) do(ctx context.Context, call string) error {
	p.note("%s", call)
	if run := p.on[strings.Fields(call)[0]]; run != nil {
		return run(ctx)
	}
	return nil
}

func (p *puppet) Load(ctx context.Context) error { return p.do(ctx, "load") }
func (p *puppet) Close() error                   { return p.do(context.Background(), "unload") }

func (p *puppet) Describe(ctx context.Context) (model.Info, error) {
	return p.info, p.do(ctx, "describe")
}

func (p *puppet) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	return &puppetRollout{puppet: p, session: start.Session}, p.do(ctx, fmt.Sprint("start ", start.Session))
}

type puppetRollout struct {
	*puppet
	session, steps int
}

func (r *puppetRollout) Next() (int, bool) { return 4, r.rates == nil || r.steps < len(r.rates) }

func (r *puppetRollout) InputRate() timeline.Rate {
	if r.steps < len(r.rates) {
		return r.rates[r.steps]
	}
	return r.info.Rate
}

func (r *puppetRollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	r.note("step %d", r.session)
	r.steps++
	return r.step(ctx, step)
}

func (r *puppetRollout) AfterFrames(ctx context.Context) error { return r.do(ctx, "after") }
func (r *puppetRollout) Rewind(ctx context.Context) error      { r.steps--; return r.do(ctx, "rewind") }

func (r *puppetRollout) Flush(ctx context.Context) (model.Chunk, error) {
	return r.flush, r.do(ctx, "flush")
}

func (r *puppetRollout) Close() error {
	return r.do(context.Background(), fmt.Sprint("close ", r.session))
}

// batcher is a puppet that makes any number of steps in 100 ms.
type batcher struct {
	*puppet
	// spoil, if set, changes a batch's results.
	spoil func([]model.Result) []model.Result
}

func (b batcher) StepBatch(_ context.Context, rollouts []model.Rollout, _ []*model.Step) (results []model.Result) {
	var sessions []int
	for _, rollout := range rollouts {
		sessions, results = append(sessions, rollout.(*puppetRollout).session), append(results, model.Result{Chunk: b.lend(chunkOf(4, 4, 2))})
	}
	b.note("batch %v", sessions)
	if time.Sleep(100 * ms); b.spoil != nil {
		return b.spoil(results)
	}
	return results
}

func hostOf(t *testing.T, m model.Model) *Host {
	h := NewHost(m, clock.New(), DefaultLimits())
	t.Cleanup(func() {
		_ = h.Close()
		_ = h.Worker.Close(context.Background()) // a stuck call must end before the test does
	})
	return h
}

func takes(length time.Duration) func(context.Context) error {
	return func(context.Context) error { time.Sleep(length); return nil }
}

func fails(err error) func(context.Context) error { return func(context.Context) error { return err } }

func waits(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }

func pass(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

// eachCase runs a table's cases, each on a clock of its own.
func eachCase[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, c) }) })
	}
}

// wantError takes an empty part for no error.
func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || err != nil && !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want %q", err, part)
	}
}
