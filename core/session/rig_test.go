package session_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// journal is a list of lines that several goroutines add to.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

func (j *journal) with(part string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.lines), func(line string) bool { return !strings.Contains(line, part) })
}

// grey is a model whose frames are 2x2 and whose steps take 100 ms.
type grey struct {
	journal
	info   model.Info
	step   func(ctx context.Context, index int) model.Chunk
	load   func(ctx context.Context) error
	lost   chan error
	tailor bool
}

func newGrey() *grey {
	return &grey{
		info: model.Info{
			Name: "grey", Width: 2, Height: 2, Rate: timeline.FPS(16), Frames: 8, MaxRollouts: 3,
			Input: input.Spec{Keys: input.DefaultKeys()},
		},
		step: func(context.Context, int) model.Chunk { return frames(8) },
		load: func(context.Context) error { return nil },
		lost: make(chan error, 1),
	}
}

func frames(count int) model.Chunk {
	return model.Chunk{
		Tensor: tensor.Tensor{DType: tensor.Uint8, Shape: []int{count, 2, 2, 3}, Data: make([]byte, count*12)},
		Fields: map[string]any{"entropy": 0.5}, Stages: []model.Stage{{Name: "denoise", Took: 70 * time.Millisecond}},
	}
}

func (g *grey) Describe(context.Context) (model.Info, error) { return g.info, nil }
func (g *grey) Load(ctx context.Context) error               { g.add("load"); return g.load(ctx) }
func (g *grey) Lost() <-chan error                           { return g.lost }
func (g *grey) Close() error                                 { g.add("unload"); return nil }

func (g *grey) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	g.add("start %d", start.Session)
	if file := start.Inputs["image"].File; file != nil {
		g.add("given %s", file.MediaType)
	}
	return &greyRollout{g, start}, nil
}

type greyRollout struct {
	*grey
	start model.Start
}

func (r *greyRollout) Next() (int, bool) { return 8, true }
func (r *greyRollout) Close() error      { r.add("close %d", r.start.Session); return nil }

func (r *greyRollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	r.add("step %d", r.start.Session)
	time.Sleep(100 * time.Millisecond)
	return r.step(ctx, step.Index), nil
}

func (r *greyRollout) Tailor(spec input.Spec) input.Spec {
	if r.tailor {
		spec.Events = []input.TextEvent{{ID: r.start.Inputs["theme"].Text}}
	}
	return spec
}

// client is a Transport that writes down what it gets.
type client struct {
	journal
	*session.Conn
}

func (c *client) Send(message []byte) { c.add("%s", message) }
func (c *client) Close()              { c.add("hung up") }

func (c *client) Play(frame session.Frame) bool {
	defer frame.Release()
	_, err := frame.I420()
	c.add("picture %d %v", frame.Number, err)
	return true
}

type rig struct {
	*session.Manager
	t    *testing.T
	logs bytes.Buffer
	stop func() error
}

func serve(t *testing.T, m model.Model, configure func(*session.Config)) *rig {
	return serveAll(t, []model.Model{m}, configure)
}

func serveAll(t *testing.T, models []model.Model, configure func(*session.Config)) *rig {
	config := session.DefaultConfig()
	config.SilenceTimeout = time.Hour
	if configure != nil {
		configure(&config)
	}
	r := &rig{t: t}
	var err error
	r.Manager, err = session.NewManager(session.Options{Config: config, Models: models, Logger: slog.New(slog.NewJSONHandler(&r.logs, nil))})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- r.Run(ctx) }()
	r.stop = sync.OnceValue(func() error { cancel(); return <-result })
	t.Cleanup(func() { _ = r.stop() })
	synctest.Wait()
	return r
}

func (r *rig) join(request session.Request) *client {
	r.t.Helper()
	c := &client{}
	request.Transport = c
	var err error
	if c.Conn, err = r.Admit(request); err != nil {
		r.t.Fatal(err)
	}
	c.Message([]byte(`{"type":"action","event":"step"}`))
	synctest.Wait()
	return c
}

func (r *rig) refuses(request session.Request, want error) {
	r.t.Helper()
	request.Transport = &client{}
	if _, err := r.Admit(request); !errors.Is(err, want) {
		r.t.Fatalf("Admit: got %v, want %v", err, want)
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}
