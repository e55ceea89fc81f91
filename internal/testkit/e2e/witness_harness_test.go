package e2e

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	public "github.com/worldtick/worldtick/core/server"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// witness is a model that remembers what it was given. It draws grey, and hums if it declares sound.
type witness struct {
	info model.Info
	// inner, if set, makes the frames instead.
	inner model.Model
	// loaded, if set, holds Load back until it is closed.
	loaded chan struct{}
	// lost, if set, makes the server load the model again.
	lost chan error
	// gate holds steps back while it is locked.
	gate sync.Mutex

	mu sync.Mutex
	// steps, if not 0, complete a rollout.
	steps   int
	failure error
	starts  []model.Start
	latest  input.Sample
	events  []input.Event
}

func newWitness(keys ...string) *witness {
	w := &witness{info: model.Info{Name: "<i>witness</i>", Width: 64, Height: 36, Rate: timeline.FPS(20), Frames: 2}}
	for _, key := range keys {
		w.info.Input.Keys = append(w.info.Input.Keys, input.Key{Name: key})
	}
	return w
}

func (w *witness) Close() error { return nil }

func (w *witness) Lost() <-chan error { return w.lost }

func (w *witness) Describe(ctx context.Context) (model.Info, error) {
	if w.inner != nil {
		return w.inner.Describe(ctx)
	}
	return w.info, nil
}

func (w *witness) Load(ctx context.Context) error {
	if w.inner != nil {
		return w.inner.Load(ctx)
	}
	var loaded chan struct{}
	if w.change(func() { loaded = w.loaded }); loaded == nil {
		return nil
	}
	select {
	case <-loaded:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *witness) Start(ctx context.Context, start model.Start) (_ model.Rollout, err error) {
	w.change(func() { w.starts = append(w.starts, start) })
	rollout := &witnessRollout{witness: w}
	if w.inner != nil {
		rollout.inner, err = w.inner.Start(ctx, start)
	}
	return rollout, err
}

type witnessRollout struct {
	*witness
	inner model.Rollout
	done  int
}

func (r *witnessRollout) Next() (int, bool) {
	if r.inner != nil {
		return r.inner.Next()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.info.Frames, r.steps == 0 || r.done < r.steps
}

func (r *witnessRollout) Close() error {
	if r.inner != nil {
		return r.inner.Close()
	}
	return nil
}

func (r *witnessRollout) Step(ctx context.Context, step *model.Step) (model.Chunk, error) {
	r.gate.Lock()
	defer r.gate.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest, r.events = step.Input, append(r.events, step.Input.Events...)
	r.done++
	if r.inner != nil {
		return r.inner.Step(ctx, step)
	}
	// At 400 Hz, each chunk holds a whole number of waves.
	hum := make([]float32, step.Frames*r.info.Audio.Rate/20)
	for i := range hum {
		hum[i] = float32(math.Sin(2*math.Pi*400*float64(i)/float64(r.info.Audio.Rate))) / 2
	}
	grey := bytes.Repeat([]byte{128}, step.Frames*36*64*3)
	frames := tensor.Tensor{Shape: []int{step.Frames, 36, 64, 3}, DType: tensor.Uint8, Data: grey}
	return model.Chunk{Tensor: frames, Layout: tensor.THWC, Audio: hum}, r.failure
}

// change runs between steps.
func (w *witness) change(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	work()
}

func (w *witness) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	eventually(t, what, func() (held bool) {
		w.change(func() { held = holds() })
		return held
	})
}

// awaitKeys waits until exactly these keys are down, given in sorted order.
func (w *witness) awaitKeys(t *testing.T, keys ...string) {
	t.Helper()
	w.await(t, fmt.Sprintf("the keys to be %q", keys), func() bool { return slices.Equal(w.latest.Down, keys) })
}

// seen returns the events of one kind. Call it inside await or change.
func (w *witness) seen(kind input.Kind) []input.Event {
	return slices.DeleteFunc(slices.Clone(w.events), func(event input.Event) bool { return event.Kind != kind })
}

// moved adds up the events of one kind. Call it inside await or change.
func (w *witness) moved(kind input.Kind) (sum point) {
	for _, event := range w.seen(kind) {
		sum = sum.plus(event.DX, event.DY)
	}
	return sum
}

// embed serves the model from this process, through the public package, and returns the address.
func (w *witness) embed(t *testing.T, settings ...func(*public.Config)) string {
	t.Helper()
	url, _ := w.embedUntilStopped(t, settings...)
	return url
}

func (w *witness) embedUntilStopped(t *testing.T, settings ...func(*public.Config)) (url string, stop func()) {
	t.Helper()
	config := public.DefaultConfig()
	config.Listen, config.DrainTimeout, config.MaxUploadBytes = "127.0.0.1:0", 0, 1<<20
	for _, set := range settings {
		set(&config)
	}
	s, err := public.New(public.Options{Config: config, Model: w, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := s.Listen()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- s.Serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	url = "http://" + listener.Addr().String()
	eventually(t, "the model to be ready", func() bool {
		status, _, _, _ := call(http.MethodGet, url+"/readyz", "", "", "")
		return status == http.StatusOK || w.loaded != nil
	})
	return url, stop
}
