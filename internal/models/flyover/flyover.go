// Package flyover is a landscape to fly through, with weather as text events.
// It is drawn by ordinary code: there is no neural model in it.
package flyover

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

// maxRollouts is generous: a rollout is a few hundred bytes, and the processor is the real limit.
const maxRollouts = 64

// Options are the keys of --model-opt.
type Options struct {
	Size media.Size    `yaml:"size"`
	FPS  timeline.Rate `yaml:"fps"`
	// Frames is a chunk's length. A key waits for up to one chunk.
	Frames int `yaml:"frames"`
	// Speed is in metres a second.
	Speed float64 `yaml:"speed"`
}

// DefaultOptions returns 832x480 at 30 fps, in chunks of a tenth of a second.
func DefaultOptions() Options {
	return Options{Size: media.Size{Width: 832, Height: 480}, FPS: timeline.FPS(30), Frames: 3, Speed: 320}
}

// Validate reports the first option that cannot work.
func (o Options) Validate() error {
	switch {
	case o.Size.Width < 1 || o.Size.Height < 1:
		return fmt.Errorf("size is %v; write a positive width and height like 832x480", o.Size)
	case !o.FPS.Valid():
		return fmt.Errorf("fps is %v; it must be between 0.001 and 10000", o.FPS)
	case o.Frames < 1:
		return fmt.Errorf("frames is %d; a chunk needs at least 1", o.Frames)
	case !(o.Speed > 0 && o.Speed <= 10_000):
		return fmt.Errorf("speed is %v; it must be above 0 and at most 10000 metres a second", o.Speed)
	}
	return nil
}

// sharedWorld is built once: it is the same for every model, and never changes.
var sharedWorld = sync.OnceValue(newWorld)

type flyover struct {
	options Options
	// crew serves all rollouts, since calls come one at a time.
	crew   crew
	frames sync.Pool
}

// New returns the model. Describe reports options that cannot work.
func New(options Options) model.Model { return &flyover{options: options} }

func (f *flyover) Describe(context.Context) (model.Info, error) {
	if err := f.options.Validate(); err != nil {
		return model.Info{}, fmt.Errorf("flyover: %w", err)
	}
	return model.Info{
		Name:        "flyover",
		Description: "Fly over mountains and lakes, and change the weather. This is a procedural landscape, not a neural model.",
		Width:       f.options.Size.Width,
		Height:      f.options.Size.Height,
		Rate:        f.options.FPS,
		Frames:      f.options.Frames,
		MaxRollouts: maxRollouts,
		Input: input.Spec{
			Keys:       input.DefaultKeys(),
			Needs:      []input.Need{input.Camera},
			BasePrompt: "Snowy mountains and lakes on a clear afternoon.",
			Events:     textEvents(),
			Camera:     input.CameraSpec{MoveSpeed: f.options.Speed, TurnSpeed: 45},
		},
	}, nil
}

func (f *flyover) Load(context.Context) error {
	f.crew = newCrew(sharedWorld(), f.options.Size, runtime.GOMAXPROCS(0))
	return nil
}

func (f *flyover) Start(context.Context, model.Start) (model.Rollout, error) {
	return &flight{model: f, scene: scene{weather: clearDay}}, nil
}

func (f *flyover) Close() error { return nil }
