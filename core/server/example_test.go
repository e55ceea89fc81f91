package server_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/server"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// lamp is white while the space bar is held. It has no state, so it is its own rollout.
type lamp struct{}

func (lamp) Describe(context.Context) (model.Info, error) {
	return model.Info{
		Name: "lamp", Width: 64, Height: 64, Rate: timeline.FPS(30), Frames: 1,
		Input: input.Spec{Keys: []input.Key{{Name: "space", Label: "Light"}}},
	}, nil
}

func (lamp) Load(context.Context) error                                { return nil }
func (lamp) Start(context.Context, model.Start) (model.Rollout, error) { return lamp{}, nil }
func (lamp) Next() (int, bool)                                         { return 1, true }
func (lamp) Close() error                                              { return nil }

func (lamp) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	frame := tensor.New(tensor.Uint8, 1, 64, 64, 3)
	if step.Input.Held("space", 0, 1) {
		for i := range frame.Data {
			frame.Data[i] = 255
		}
	}
	return model.Chunk{Tensor: frame, Layout: tensor.THWC}, nil
}

func Example() {
	config := server.DefaultConfig()
	config.Listen = "127.0.0.1:0"
	s, err := server.New(server.Options{Config: config, Model: lamp{}})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := s.Listen()
	if err != nil {
		log.Fatal(err)
	}

	// A real program would stop on a signal. This one checks its own health, and stops.
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		if s.WaitReady(ctx) != nil {
			return
		}
		if health, err := http.Get(fmt.Sprintf("http://%s/healthz", listener.Addr())); err == nil {
			defer health.Body.Close()
			_, _ = io.Copy(os.Stdout, health.Body)
		}
	}()
	if err := s.Serve(ctx, listener); err != nil {
		log.Fatal(err)
	}
	// Output: {"status":"ok","runtime_ready":true,"session_active":false}
}
