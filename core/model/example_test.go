package model_test

import (
	"bytes"
	"context"
	"fmt"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// lamp is white while w is held, and black otherwise. It keeps no state, so it
// is its own rollout.
type lamp struct{}

func (lamp) Describe(context.Context) (model.Info, error) {
	keys := []input.Key{{Name: "w", Label: "Light"}}
	return model.Info{Name: "lamp", Width: 64, Height: 48, Rate: timeline.FPS(16), Frames: 4, Input: input.Spec{Keys: keys}}, nil
}

func (lamp) Load(context.Context) error                                { return nil }
func (lamp) Start(context.Context, model.Start) (model.Rollout, error) { return lamp{}, nil }
func (lamp) Next() (int, bool)                                         { return 4, true }
func (lamp) Close() error                                              { return nil }

func (lamp) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	var pixels []byte
	for frame := range step.Frames {
		level := byte(0)
		if step.Input.Held("w", frame, step.Frames) {
			level = 255
		}
		pixels = append(pixels, bytes.Repeat([]byte{level}, 48*64*3)...)
	}
	return model.Chunk{Tensor: tensor.Tensor{DType: tensor.Uint8, Shape: []int{step.Frames, 48, 64, 3}, Data: pixels}}, nil
}

// A model is two small interfaces. The runtime calls them on a Worker, as here.
func Example() {
	worker := model.NewWorker(clock.New())
	defer worker.Close(context.Background())

	var m model.Model = lamp{}
	err := worker.Do(context.Background(), model.Call{Run: func(ctx context.Context) error {
		rollout, err := m.Start(ctx, model.Start{})
		if err != nil {
			return err
		}
		defer rollout.Close()
		frames, _ := rollout.Next()
		chunk, err := rollout.Step(ctx, &model.Step{Frames: frames})
		fmt.Println(chunk.Tensor.Shape)
		return err
	}})
	fmt.Println(err)
	// Output:
	// [4 48 64 3]
	// <nil>
}
