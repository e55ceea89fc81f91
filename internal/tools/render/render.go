package render

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

// maxEvents bounds the events of one window. A file cannot be told to slow down, so it is generous.
const maxEvents = 1 << 16

// Job is one video to make. An error that the job's caller can cure is a cli.BadInput.
type Job struct {
	Model  model.Model
	Inputs *Inputs
	Out    string
	// Bitrate is in bits a second. 0 picks it from the size.
	Bitrate int
	Limits  host.Limits
	Clock   clock.Clock
	Logger  *slog.Logger
	// Take, if set, gets each batch of frames as the model made it, and no video is written.
	Take func(media.Frames) error
	// EndWithScript ends inputs that have no duration after the step that takes their last line.
	EndWithScript bool
	// Progress, if set, is called after each frame. The total is 0 while it is not known.
	Progress func(frames, total int64)
}

// Video describes what was written.
type Video struct {
	Frames   int64
	Size     media.Size
	Duration time.Duration
}

type run struct {
	Job
	host   *host.Host
	info   *model.Info
	values map[string]model.Value
	out    *output
	// steps counts the calls of the model so far.
	steps     int
	warnedNaN bool

	player *host.Player
	seed   uint64
	// began is the script's time at the rollout's start, and posed its input frames so far.
	began time.Duration
	posed int
}

// Run makes the video and closes the model. After a failure the path is as it was before.
func Run(ctx context.Context, job Job) (video Video, err error) {
	r := &run{Job: job, host: host.NewHost(job.Model, job.Clock, job.Limits), seed: job.Inputs.Seed}
	if r.out, err = newOutput(&job); err != nil {
		return video, errors.Join(cli.BadInput(err), r.host.Close())
	}
	defer r.out.discard()
	play := r.playScript
	if len(job.Inputs.recorded) > 0 {
		play = r.playRecording
	}
	if err = r.prepare(ctx); err == nil {
		err = play(ctx)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted" + r.unwritten())
	}
	// The worker must be done with the output before that is closed.
	if closeErr := r.close(ctx); closeErr != nil {
		job.Logger.Warn("the model did not close cleanly", "error", closeErr)
	}
	if err != nil {
		return video, err
	}
	return r.out.close()
}

func (r *run) unwritten() string {
	if r.Take != nil {
		return ""
	}
	return fmt.Sprintf(", so %s was not written", r.Out)
}

// prepare finds what mistakes it can before the model loads, since that may take minutes.
func (r *run) prepare(ctx context.Context) (err error) {
	in := r.Inputs
	if in.warning != "" {
		r.Logger.Warn(in.warning)
	}
	if r.info, err = r.host.Describe(ctx, host.AllDevices...); err != nil {
		return err
	}
	if r.values, err = in.startValues(r.info); err != nil {
		return err
	}
	if in.Policy == input.Rewind && !r.info.Rewinds {
		return in.errorf("input_policy", "the policy is rewind, and %s has no rewind method", r.info.Name)
	}
	if r.EndWithScript {
		err = in.checkScriptEnds()
	}
	if err := errors.Join(err, in.fitTrace(r.info), cli.BadInput(r.out.begin(r.info))); err != nil {
		return err
	}
	if err := r.host.Load(ctx); err != nil {
		return err
	}
	if err := r.start(ctx); err != nil {
		return err
	}
	return in.fitScript(r.info.Name, &r.player.Spec, r.Logger)
}

func (r *run) start(ctx context.Context) (err error) {
	r.posed = 0
	r.player, err = r.host.Play(ctx, r.info, r.values, r.seed, input.Options{Policy: r.Inputs.Policy, MaxEvents: maxEvents})
	if err != nil {
		return err
	}
	r.Inputs.trace.ApplyTo(&r.player.Spec.Camera, r.info.Width, r.info.Height)
	return r.player.Input.Restart(r.player.Spec)
}

// stepped takes the result of a call whose frames went to the output.
func (r *run) stepped(result *host.Result, err error) error {
	step := r.steps
	if r.steps++; err != nil {
		return fmt.Errorf("step %d failed%s: %w", step, r.unwritten(), err)
	}
	if result.NotFinite && !r.warnedNaN {
		r.warnedNaN = true
		r.Logger.Warn("the model's frames hold NaN or infinity; NaN shows as black", "step", step)
	}
	r.out.chunk.sound = result.Audio
	return nil
}

// remake makes the latest chunk again, and replaces all but its first frames.
func (r *run) remake(ctx context.Context, sample input.Sample, kept int) error {
	r.steps--
	earlier := r.out.withdraw()
	result, err := r.player.Remake(ctx, sample, r.out.add)
	if err = r.stepped(&result, err); err != nil {
		kept = len(earlier.pictures)
	}
	r.out.restore(earlier, kept)
	return err
}

func (r *run) close(ctx context.Context) (err error) {
	if r.player != nil {
		ctx, cancel := r.Clock.WithTimeout(context.WithoutCancel(ctx), r.Limits.Step)
		defer cancel()
		err = r.player.Close(ctx)
	}
	return errors.Join(err, r.host.Close())
}
