package model

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/timeline"
)

// Info is what a model declares.
type Info struct {
	Name string
	// Description is a sentence or two for the player.
	Description   string
	Width, Height int
	// Rate is the video's.
	Rate timeline.Rate
	// Frames is the length of a steady chunk.
	Frames int
	Input  input.Spec
	// MaxRollouts is how many rollouts it can hold at once. 0 means 1.
	MaxRollouts int
	// WarmupChunks is how many chunks to make before the first player is
	// admitted, or WarmUntilSettled.
	WarmupChunks int
	StartInputs  []StartInput
	// AutoStart begins generating without waiting for input.
	AutoStart bool
	// StayOpen keeps the connection after a rollout is complete, for the next prompt.
	StayOpen bool
	// Assets are served under /model-static/. For a folder use an os.Root: os.DirFS follows links out of it.
	Assets fs.FS
	// Routes answers under /api/session/, off the worker's thread. It sees the whole path.
	Routes http.Handler
	// Audio is the zero value for a model without sound.
	Audio Audio
	// InputPolicy is the one to use unless the operator names another.
	InputPolicy input.Policy
	// Rewinds says that every rollout is a Rewinder.
	Rewinds bool
	// MaxBatch bounds the steps in one call of a Batcher. 0 is no bound, and 1 turns batches off.
	MaxBatch int
	// Unchecked names the harness's checks that do not apply, each with the reason.
	Unchecked map[string]string
}

// WarmUntilSettled is the Info.WarmupChunks that warms up until step times stop
// falling, for a model that compiles kernels over its first chunks.
const WarmUntilSettled = -1

// Audio declares a model's sound.
type Audio struct {
	// Rate is in samples a second, from 8,000 to 192,000.
	Rate int `json:"rate"`
	// Channels is 1 or 2.
	Channels int `json:"channels"`
}

// Validate reports what is wrong with a declaration.
func (info *Info) Validate() error {
	switch {
	case info.Name == "":
		return errors.New("the model has no name")
	case info.Width <= 0 || info.Height <= 0:
		return fmt.Errorf("the size is %dx%d; both sides must be positive", info.Width, info.Height)
	case !info.Rate.Valid():
		return fmt.Errorf("the frame rate is %v; it must be between 0.001 and 10000", info.Rate)
	case info.Frames <= 0:
		return fmt.Errorf("a steady chunk has %d frames; the count must be positive", info.Frames)
	case info.MaxRollouts < 0 || info.WarmupChunks < WarmUntilSettled:
		return fmt.Errorf("%d rollouts and %d warm-up chunks; neither may be negative", info.MaxRollouts, info.WarmupChunks)
	case info.MaxBatch < 0:
		return fmt.Errorf("the largest batch is %d; it may not be negative", info.MaxBatch)
	case info.Audio != Audio{} && (info.Audio.Rate < 8000 || info.Audio.Rate > 192_000 || info.Audio.Channels < 1 || info.Audio.Channels > 2):
		return fmt.Errorf("the audio has %d channels at %d Hz; it takes 1 or 2, at 8000 to 192000", info.Audio.Channels, info.Audio.Rate)
	}
	if policy := info.InputPolicy; policy != "" {
		if err := policy.UnmarshalText([]byte(policy)); err != nil {
			return err
		}
	}
	for i, field := range info.StartInputs {
		if field.Name == "" || slices.ContainsFunc(info.StartInputs[:i], func(other StartInput) bool { return other.Name == field.Name }) {
			return fmt.Errorf("start input %d is named %q; each needs a name of its own", i+1, field.Name)
		}
		if err := field.validate(); err != nil {
			return fmt.Errorf("start input %q: %w", field.Name, err)
		}
	}
	return info.Input.Validate()
}
