// Package pattern is a test picture for scenarios and measurements.
package pattern

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/models/scripted"
)

// Options are the keys under "model" in a scenario, and those of --model-opt.
type Options struct {
	Size        media.Size    `yaml:"size"`
	FPS         timeline.Rate `yaml:"fps"`
	FirstFrames int           `yaml:"first_frames"`
	Frames      int           `yaml:"frames"`
	// The split clocks. A nil one is not declared, so the runtime falls back.
	InputFPS           *timeline.Rate `yaml:"input_fps"`
	InputFrames        *int           `yaml:"input_frames"`
	SteadyOutputFrames *int           `yaml:"steady_output_frames"`

	Layout        tensor.Layout `yaml:"layout"`
	DeclareLayout bool          `yaml:"declare_layout"`
	DType         tensor.DType  `yaml:"dtype"`
	Cache         Cache         `yaml:"cache"`

	scripted.Calls `yaml:",inline"`
	// Steps is how many steps complete a rollout. Nil is endless.
	Steps *int `yaml:"steps"`

	// WarmupChunks is the model's own number, or -1 for "until step times settle".
	WarmupChunks int `yaml:"warmup_chunks"`

	// EarlyFrames of each chunk are handed over before the rest, at their share of the step's time.
	EarlyFrames int `yaml:"early_frames"`
	// FlushFrames come out of the last flush.
	FlushFrames int  `yaml:"flush_frames"`
	AutoStart   bool `yaml:"auto_start"`
	StayOpen    bool `yaml:"stay_open"`

	// Events and StartInputs name further text events, and start inputs that take
	// any text. They change nothing, and let another model's recording run.
	Events      []string `yaml:"events"`
	StartInputs []string `yaml:"start_inputs"`

	// Keys replace the default keys, and Opposed the default groups of opposed keys.
	Keys       []string   `yaml:"keys"`
	Opposed    [][]string `yaml:"opposed"`
	Mouse      bool       `yaml:"mouse"`
	Pointer    bool       `yaml:"pointer"`
	Gamepad    bool       `yaml:"gamepad"`
	Controls   []Control  `yaml:"controls"`
	LivePrompt bool       `yaml:"live_prompt"`
	// Needs ask for a camera's poses or a vehicle's controls, which the picture does not show.
	Needs  []input.Need `yaml:"needs"`
	Camera Camera       `yaml:"camera"`
	// OwnPrompts gives each rollout but the third, sixth and so on a base prompt of its own, and fewer text events.
	OwnPrompts bool `yaml:"own_prompts"`
	// Audio, if set, gives the model sound.
	Audio *Audio `yaml:"audio"`
	// Hum adds a quiet, unbroken tone to the sound, of another pitch in each channel.
	Hum bool `yaml:"hum"`
	// Seeded makes the picture depend on the rollout's seed.
	Seeded bool `yaml:"seeded"`
}

// Control declares an input.Control. Default is read as a value of its Kind.
type Control struct {
	Name    string   `yaml:"name,required"`
	Kind    string   `yaml:"kind,required" choices:"number,integer,switch,choice,text"`
	Label   string   `yaml:"label"`
	Default string   `yaml:"default"`
	Min     float64  `yaml:"min"`
	Max     float64  `yaml:"max"`
	Step    float64  `yaml:"step"`
	Choices []string `yaml:"choices"`
}

// Audio is the format of the model's sound.
type Audio struct {
	Rate     int `yaml:"rate"`
	Channels int `yaml:"channels"`
}

// SetDefaults implements strictyaml.Defaulter.
func (a *Audio) SetDefaults() { *a = Audio{Rate: 48000, Channels: 1} }

// Cache gives the cache's sizes in tokens.
type Cache struct {
	Sink   int `yaml:"sink"`
	Window int `yaml:"window"`
	Chunk  int `yaml:"chunk"`
}

// Fault spoils one step.
type Fault = scripted.Fault

// DefaultOptions returns the default model of a scenario.
func DefaultOptions() Options {
	return Options{
		Size:          media.Size{Width: 160, Height: 96},
		FPS:           timeline.FPS(16),
		FirstFrames:   9,
		Frames:        12,
		Layout:        tensor.TCHW,
		DeclareLayout: true,
		DType:         tensor.Float32,
		Cache:         Cache{Window: 21, Chunk: 3},
		Calls:         scripted.Calls{StepTime: 300 * time.Millisecond},
	}
}
