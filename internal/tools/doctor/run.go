package doctor

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/host"
)

// maxFailuresInARow is when a server gives up on a session, by default.
const maxFailuresInARow = 3

// seed is given to every rollout, so that they can be compared.
const seed = 1

// run is what one rollout did.
type run struct {
	started  time.Duration
	steps    []step
	complete bool
	// failed is set if the rollout went on after an error.
	failed bool

	// pictures are the first few, and checksum covers all so far.
	pictures           []*media.I420
	checksum           uint32
	darkest, brightest byte
	// signed means that the frames were read as -1..1.
	signed bool
}

type step struct {
	host.Result
	shape    model.Shape
	checksum uint32
	loudest  float32
}

// script gives the events that come midway through one step's window.
type script func(spec *input.Spec, step int) []input.Event

func (e *exam) start(ctx context.Context) (*host.Player, error) {
	return e.host.Play(ctx, e.info, e.inputs, seed, input.Options{})
}

// after ends a run at a number of steps.
func after(steps int) func(*run) bool { return func(r *run) bool { return len(r.steps) >= steps } }

// warm ends a run where a server's warm-up would end.
func (e *exam) warm(r *run) bool {
	if e.info.WarmupChunks != model.WarmUntilSettled {
		return len(r.steps) >= max(e.info.WarmupChunks, quietSteps)
	}
	var took durations
	for _, step := range r.steps {
		took = append(took, step.Took+step.After)
	}
	return len(took) >= quietSteps && host.Settled(e.info, took)
}

// play starts a rollout, steps until it is done or complete, and closes it.
func (e *exam) play(ctx context.Context, done func(*run) bool, events script) (_ *run, err error) {
	began := e.Clock.Now()
	player, err := e.start(ctx)
	if err != nil {
		return nil, fmt.Errorf("its start: %w", err)
	}
	defer func() { err = errors.Join(err, player.Close(ctx)) }()
	r := &run{started: e.Clock.Since(began), darkest: 255}
	for index, failures := 0, 0; !done(r) && !player.Shape().Complete; index++ {
		if events != nil {
			for _, event := range events(&player.Spec, index) {
				event.At = player.Time() + midway(player.Shape())
				if err := player.Input.Push(event); err != nil {
					return nil, fmt.Errorf("the input for step %d: %w", index, err)
				}
			}
		}
		shape := player.Shape()
		result, err := player.Step(ctx, r.look)
		if err == nil {
			e.checkFinite(&result, index)
			loudest := peak(result.Audio)
			result.Audio = nil
			r.steps, failures = append(r.steps, step{result, shape, r.checksum, loudest}), 0
			continue
		}
		if failures++; model.IsFatal(err) || failures == maxFailuresInARow || ctx.Err() != nil {
			return nil, fmt.Errorf("step %d: %w", index, err)
		}
		r.failed = true
		e.warn("step %d failed and the rollout went on: %v", index, err)
	}
	r.complete = player.Shape().Complete
	return r, nil
}

// midway is how far into a window its middle frame begins.
func midway(shape model.Shape) time.Duration {
	return shape.InputRate.Duration(int64(shape.InputFrames/2)) + time.Microsecond
}

func (e *exam) checkFinite(result *host.Result, step int) {
	if result.NotFinite && !e.sawNaN {
		e.sawNaN = true
		e.warn("the frames of step %d hold NaN or infinity; NaN shows as black", step)
	}
}

func (r *run) look(frames media.Frames) error {
	if video, ok := frames.(*media.Video); ok {
		r.signed = video.Geometry().Range == tensor.MinusOneOne
	}
	picture := media.NewI420(frames.Size())
	for index := range frames.Len() {
		if err := frames.ToI420(index, picture); err != nil {
			return err
		}
		r.checksum = crc32.Update(r.checksum, crc32.IEEETable, picture.Pix)
		r.darkest, r.brightest = min(r.darkest, slices.Min(picture.Y)), max(r.brightest, slices.Max(picture.Y))
		if len(r.pictures) < encoderSample {
			r.pictures, picture = append(r.pictures, picture), media.NewI420(frames.Size())
		}
	}
	return nil
}

func peak(samples []float32) (loudest float32) {
	for _, sample := range samples {
		loudest = max(loudest, sample, -sample)
	}
	return loudest
}

func discard(media.Frames) error { return nil }

func (r *run) frames() (count int) {
	for _, step := range r.steps {
		count += step.Frames + step.Flushed
	}
	return count
}

// startsLike reports whether two runs' first steps gave the same pictures.
func (r *run) startsLike(other *run, steps int) bool {
	last := min(steps, len(r.steps), len(other.steps)) - 1
	return last < 0 || r.steps[last].checksum == other.steps[last].checksum
}
