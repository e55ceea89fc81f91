// Package model is the interface that a video model implements, and the worker
// that makes every call into it, in order, on one operating-system thread.
package model

import (
	"context"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// Model makes rollouts. A call's context ends at the limit for that call.
type Model interface {
	// Describe returns what the model declares. It comes before Load and is quick.
	Describe(ctx context.Context) (Info, error)
	// Load does the slow work, such as reading weights.
	Load(ctx context.Context) error
	// Start begins one player's world.
	Start(ctx context.Context, start Start) (Rollout, error)
	// Close frees the model. It is called once, even if Describe or Load failed.
	Close() error
}

// Watched is a Model that can be lost, such as one in another process. After a
// loss the runtime ends every session, waits, and calls Describe and Load again.
type Watched interface {
	// Lost returns a channel that yields the cause once if what the latest
	// Load set up is gone.
	Lost() <-chan error
}

// Start is what a rollout begins with.
type Start struct {
	// Session numbers the player's session from 1. It is 0 for a warm-up or a render.
	Session int
	// Generation counts the session's resets.
	Generation int
	// Inputs has a value for each declared start input, apart from files left out.
	// In a warm-up, those that are required are made up.
	Inputs map[string]Value
	// Seed is for all of the rollout's randomness, so that it can be replayed. It is below 2^32.
	Seed uint64
}

// Rollout is one world, made a chunk at a time.
type Rollout interface {
	// Next returns how many frames the next step is to make, or false when the
	// rollout is complete. It is asked after the start and after every step.
	Next() (frames int, ok bool)
	// Step makes the next chunk. After an error the next window goes on,
	// unless the error is Fatal.
	Step(ctx context.Context, step *Step) (Chunk, error)
	// Close frees the rollout. It is called once.
	Close() error
}

// InputRater is a Rollout that samples input at another rate than the video's.
type InputRater interface {
	InputRate() timeline.Rate
}

// InputCounter is a Rollout whose next step samples another number of input
// frames than Next returns.
type InputCounter interface {
	NextInputFrames() int
}

// OutputCounter is a Rollout whose steady step puts out another number of
// frames than Info.Frames. That number sizes the playout queue.
type OutputCounter interface {
	SteadyOutputFrames() int
}

// Tailor is a Rollout that answers its start inputs with its own base prompt,
// text events or camera. Changes to the keys and controls are ignored.
type Tailor interface {
	Tailor(declared input.Spec) input.Spec
}

// Finisher is a Rollout with work to do after a step's frames have left.
type Finisher interface {
	AfterFrames(ctx context.Context) error
}

// Flusher is a Rollout that holds frames back, and gives them up once complete.
type Flusher interface {
	Flush(ctx context.Context) (Chunk, error)
}

// Rewinder is a Rollout that can undo its latest step, with the work after it.
// The step is then asked for again, with the same Index and Frames and more
// input. The model must also set Info.Rewinds.
type Rewinder interface {
	Rewind(ctx context.Context) error
}

// Batcher is a Model that steps several of its rollouts in one call, for less
// than it costs to step them in turn. It returns a Result for each, in order.
// A step that is due alone goes to Rollout.Step.
type Batcher interface {
	StepBatch(ctx context.Context, rollouts []Rollout, steps []*Step) []Result
}

// Result is what Rollout.Step would have returned for one step of a batch.
type Result struct {
	Chunk Chunk
	Err   error
}

// Step asks for one chunk.
type Step struct {
	// Index counts the rollout's attempts from 0, failed ones included.
	Index int
	// Frames is what Next returned.
	Frames int
	Input  input.Sample
	// Emit hands over frames before the chunk is complete. They play before
	// the frames that Step returns. Call it only from Step's own goroutine.
	Emit func(Chunk) error
}

// Chunk is any number of frames, none included.
type Chunk struct {
	// Tensor holds the frames. With no shape there are none.
	Tensor tensor.Tensor
	Layout tensor.Layout
	Range  tensor.Range
	// Frames, if set, stands in for Tensor: frames that convert themselves, as on a GPU.
	Frames media.Frames
	// Release, if set, lets the runtime read the frames while the next call
	// runs. It is called once, from any goroutine, when they have been read.
	// Without it they are read before the next call into the model.
	Release func()
	// Fields go to the player in chunk_done, and into the performance log.
	Fields map[string]any
	// Stages are the model's own timings, for the performance log.
	Stages []Stage
	// Audio is the sound of these frames, as Info.Audio declares it, in -1..1
	// with the channels interleaved. Too little is padded with silence. Of too
	// much, 20 ms carry over to the next frames.
	Audio []float32
}

// Stage is how long one named part of a step took.
type Stage struct {
	Name string
	Took time.Duration
}
