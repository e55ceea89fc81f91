package sim_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/sim"
)

// lamp is a model whose picture is bright while W is held. It is its own rollout.
type lamp struct {
	clock    clock.Clock
	stepTime time.Duration
}

func (lamp) Describe(context.Context) (model.Info, error) {
	keys := input.Spec{Keys: []input.Key{{Name: "w", Label: "Light"}}}
	return model.Info{Name: "lamp", Width: 32, Height: 32, Rate: timeline.FPS(20), Frames: 5, Input: keys}, nil
}

func (lamp) Load(context.Context) error                                  { return nil }
func (l lamp) Start(context.Context, model.Start) (model.Rollout, error) { return l, nil }
func (lamp) Next() (frames int, ok bool)                                 { return 5, true }
func (lamp) Close() error                                                { return nil }

func (l lamp) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	l.clock.Sleep(l.stepTime)
	var pixels []byte
	for frame := range step.Frames {
		level := byte(30)
		if step.Input.Held("w", frame, step.Frames) {
			level = 220
		}
		pixels = append(pixels, bytes.Repeat([]byte{level}, 32*32*3)...)
	}
	frames := tensor.Tensor{DType: tensor.Uint8, Shape: []int{step.Frames, 32, 32, 3}, Data: pixels}
	return model.Chunk{Tensor: frames, Layout: tensor.THWC}, nil
}

func lampAt(stepTime time.Duration) sim.NewModel {
	return func(clk clock.Clock) model.Model { return lamp{clk, stepTime} }
}

const tapping = `
duration: 10s
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 1s, do: tap, key: w, hold: 200ms, every: 1s}
expect:
  - player.frames_wrong == 0
  - player.freezes == 0
`

// A key shows after one window of 250 ms, one step and the link both ways.
func Example() {
	result, err := sim.Run(tapping, lampAt(100*time.Millisecond))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d failures, median latency %.2f s\n", len(result.Failures), result.Metrics["player.latency.p50"])
	// Output: 0 failures, median latency 0.38 s
}

// A step that takes longer than its frames last makes the picture freeze.
func ExampleRun() {
	result, err := sim.Run(tapping, lampAt(400*time.Millisecond))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Failures)
	// Output: [expected player.freezes == 0, but it is 24]
}
