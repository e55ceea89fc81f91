package host

import "time"

// Limits bound a model's calls and its frames.
type Limits struct {
	Load, Start, Step            time.Duration
	MaxFrameSide, MaxChunkFrames int
}

// DefaultLimits leave room for a model that compiles its kernels on first use.
func DefaultLimits() Limits {
	return Limits{Load: 30 * time.Minute, Start: 2 * time.Minute, Step: 30 * time.Second, MaxFrameSide: 4096, MaxChunkFrames: 1024}
}
