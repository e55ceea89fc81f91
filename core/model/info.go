package model

import (
	"io/fs"
	"net/http"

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
	// WarmupChunks is how many chunks to make before the first player is admitted.
	WarmupChunks int
	StartInputs  []StartInput
	// AutoStart begins generating without waiting for input.
	AutoStart bool
	// StayOpen keeps the connection after a rollout is complete, for the next prompt.
	StayOpen bool
	// Assets are served under /model-static/.
	Assets fs.FS
	// Routes answers under /api/session/, off the worker's thread. It sees the whole path.
	Routes http.Handler
}
