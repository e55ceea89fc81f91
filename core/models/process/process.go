// Package process runs a model in another process, usually a Python program
// that uses the worldtick package (python/ in the repository), alone or under torchrun.
//
// Calls go over a Unix socket and frames through shared memory. A worker that
// exits, hangs or breaks the protocol is killed with all its descendants and
// reported through [model.Watched], so that the runtime starts it again.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process/internal/launch"
	"github.com/worldtick/worldtick/core/models/process/internal/wire"
	"github.com/worldtick/worldtick/python"
)

// DefaultLivenessTimeout stands in for a zero Options.LivenessTimeout.
const DefaultLivenessTimeout = 20 * time.Second

// Options say which program to run. Only Command is required.
type Options struct {
	// Command is the program and its arguments, such as {"python", "model.py"}.
	// It can import the Python package without installing it.
	Command []string
	// Dir is its working directory, and Env adds KEY=VALUE entries to its environment.
	Dir string
	Env []string
	// LivenessTimeout is how long the worker may stay silent between calls, and
	// take to close a rollout or itself. Other calls end with their contexts.
	LivenessTimeout time.Duration
	Clock           clock.Clock
	// Logger receives what the worker prints, a line at a time.
	Logger *slog.Logger
	// RawFrames keeps frames on an accelerator as the tensor that the model returned.
	// Without it they are converted there, and arrive in Chunk.Frames.
	RawFrames bool
}

// New returns a model that is also a [model.Watched] and a [model.Batcher]. Describe starts the process.
//
// It also has a method Memory(context.Context) (int64, error), which returns the
// bytes that rank 0 holds, or [errors.ErrUnsupported] if the worker cannot say.
func New(options Options) model.Model {
	options.LivenessTimeout = cmp.Or(max(options.LivenessTimeout, 0), DefaultLivenessTimeout)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Clock == nil {
		options.Clock = clock.New()
	}
	return &remoteModel{options: options, routeSlots: make(chan struct{}, maxRoutesAtOnce)}
}

type remoteModel struct {
	options    Options
	routeSlots chan struct{}
	// current is also read by routes and Lost, off the model's thread.
	current atomic.Pointer[worker]
	info    model.Info
	// fresh means that current has described itself and has not been asked to load.
	fresh    bool
	rollouts int
}

func (m *remoteModel) Describe(ctx context.Context) (model.Info, error) {
	if m.fresh && m.current.Load().alive() {
		return m.info, nil
	}
	if len(m.options.Command) == 0 {
		return model.Info{}, errors.New("the model's command is empty; give one such as: python my_model.py")
	}
	if err := m.Close(); err != nil {
		m.options.Logger.Warn("the previous model process did not close cleanly", "error", err)
	}
	process, err := launch.Start(launch.Options{
		Command: m.options.Command, Dir: m.options.Dir, Env: m.options.Env, Library: python.Files,
	})
	if err != nil {
		return model.Info{}, fmt.Errorf("starting the model's process: %w", err)
	}
	w := watch(process, &m.options)
	m.current.Store(w)
	var description wire.Description
	if err := w.call(ctx, call{kind: "describe", result: &description}); err != nil {
		return model.Info{}, err
	}
	if err := description.ReadTrace(); err != nil {
		return model.Info{}, model.Fatal(err)
	}
	m.info, m.fresh = description.Info(), true
	if description.Assets != "" {
		// Unlike os.DirFS, a root follows no link out of its folder.
		root, err := os.OpenRoot(description.Assets)
		if err != nil {
			m.fresh = false
			return model.Info{}, fmt.Errorf("opening the model's assets: %w", err)
		}
		m.info.Assets = root.FS()
	}
	if description.Routes {
		m.info.Routes = http.HandlerFunc(m.route)
	}
	return m.info, nil
}

func (m *remoteModel) Load(ctx context.Context) error {
	if _, err := m.Describe(ctx); err != nil {
		return err
	}
	m.fresh = false
	return m.current.Load().call(ctx, call{kind: "load", body: wire.Load{I420: !m.options.RawFrames}})
}

func (m *remoteModel) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	w := m.current.Load()
	if w == nil {
		return nil, errors.New("the model is not loaded")
	}
	m.rollouts++
	r := &rollout{worker: w, info: m.info, id: m.rollouts}
	body, files := wire.NewStart(r.id, start)
	if err := w.call(ctx, call{kind: "start", body: body, attachment: files, result: &r.state}); err != nil {
		return nil, err
	}
	if err := r.state.Tailoring.ReadTrace(); err != nil {
		return nil, model.Fatal(errors.Join(err, r.Close()))
	}
	return r.withHooks(), nil
}

func (m *remoteModel) Memory(ctx context.Context) (int64, error) {
	w := m.current.Load()
	if w == nil || !isClosed(w.connected) {
		return 0, errors.New("the model is not loaded")
	}
	if w.leader.Protocol < 2 {
		return 0, errors.ErrUnsupported
	}
	var memory wire.Memory
	err := w.call(ctx, call{kind: "memory", result: &memory})
	return memory.Bytes, err
}

func (m *remoteModel) Lost() <-chan error {
	if w := m.current.Load(); w != nil {
		return w.lost
	}
	return nil
}

func (m *remoteModel) Close() error {
	m.fresh = false
	if w := m.current.Load(); w != nil {
		return w.close()
	}
	return nil
}
