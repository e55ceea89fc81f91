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
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/mp4"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

const (
	// maxEvents bounds the events of one window. A file cannot be told to slow down, so it is generous.
	maxEvents = 1 << 16
	// maxEmptySteps in a row end a run that would otherwise never finish.
	maxEmptySteps = 1000
	// defaultDuration ends a rollout that has no end of its own.
	defaultDuration = time.Minute
)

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
	// Progress is called after each frame. The total is 0 while it is not known.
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
	host    *host.Host
	info    *model.Info
	values  map[string]model.Value
	file    *mp4.File
	picture *media.I420
	// frames counts those written, up to most.
	frames, most int64

	player *host.Player
	// began is the script's time at the rollout's start, and posed its input frames so far.
	began time.Duration
	posed int
}

// Run makes the video and closes the model. After a failure the path is as it was before.
func Run(ctx context.Context, job Job) (video Video, err error) {
	r := &run{Job: job, host: host.NewHost(&tailored{Model: job.Model, trace: &job.Inputs.Camera}, job.Clock, job.Limits)}
	if r.file, err = mp4.Create(job.Out); err != nil {
		return video, errors.Join(cli.BadInput(err), r.host.Close())
	}
	defer r.file.Discard()
	if err = r.prepare(ctx); err == nil {
		err = r.play(ctx)
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("interrupted, so %s was not written", job.Out)
	}
	// The worker must be done with the file before that is closed.
	if closeErr := r.close(ctx); closeErr != nil {
		job.Logger.Warn("the model did not close cleanly", "error", closeErr)
	}
	if err != nil {
		return video, err
	}
	video = Video{r.frames, media.Size{Width: r.picture.Width, Height: r.picture.Height}, r.info.Rate.Duration(r.frames)}
	return video, r.file.Close(video.Duration)
}

// prepare finds what mistakes it can before the model loads, since that may take minutes.
func (r *run) prepare(ctx context.Context) (err error) {
	if r.info, err = r.host.Describe(ctx, host.AllDevices...); err != nil {
		return err
	}
	if r.values, err = r.Inputs.startValues(r.info); err != nil {
		return err
	}
	if err := errors.Join(r.Inputs.fitTrace(r.info), cli.BadInput(codec.CheckSize(r.info.Width, r.info.Height))); err != nil {
		return err
	}
	r.picture = media.NewI420(r.info.Width, r.info.Height)
	r.file.SetRate(r.info.Rate.Float(), r.Bitrate)
	if err := r.host.Load(ctx); err != nil {
		return err
	}
	if err := r.start(ctx); err != nil {
		return err
	}
	return r.Inputs.fitScript(r.info.Name, r.info.Input.Keys, r.player.Spec.Events, r.Logger)
}

func (r *run) start(ctx context.Context) (err error) {
	r.posed = 0
	r.player, err = r.host.Play(ctx, r.info, r.values, 0, input.Options{Policy: r.Inputs.Policy, MaxEvents: maxEvents})
	return err
}

func (r *run) play(ctx context.Context) error {
	length := r.Inputs.limit()
	if r.Inputs.Duration == 0 && len(r.player.Spec.Camera.Trace) == 0 {
		length = defaultDuration
	}
	r.most = max(int64(length.Seconds()*r.info.Rate.Float()+0.5), 1)
	cues := r.Inputs.cues()
	defer cues.stop()
	for step, empty := 0, 0; r.frames < r.most; step++ {
		if err := r.feed(ctx, cues); err != nil || r.player.Shape().Complete {
			return err
		}
		if ended, err := r.traceEnded(); ended {
			return err
		}
		result, err := r.player.Step(ctx, r.write)
		if err != nil {
			return fmt.Errorf("step %d failed, so %s was not written: %w", step, r.Out, err)
		}
		if empty++; result.Frames > 0 {
			empty = 0
		} else if empty == maxEmptySteps {
			return fmt.Errorf("%d steps in a row made no frames", empty)
		}
	}
	if r.Inputs.Duration == 0 && !r.player.Shape().Complete {
		r.Logger.Warn("the rollout goes on, so the video ends here; set a duration in the inputs", "after", length)
	}
	return nil
}

// feed pushes the lines that fall before the end of the next window.
func (r *run) feed(ctx context.Context, cues *cues) error {
	for ; cues.more; cues.advance() {
		shape, at := r.player.Shape(), max(cues.due.At-r.began, 0)
		// Rounding may put the window's end a nanosecond later than this sum.
		if shape.Complete || at > r.player.Time()+shape.InputRate.Duration(int64(shape.InputFrames)) {
			return nil
		}
		if cues.due.Do != scenario.Reset {
			if err := r.player.Input.Push(eventOf(&cues.due, at)); err != nil {
				return r.Inputs.errorf("script", "%v: %w", cues.due, err)
			}
		} else if at > r.player.Time() {
			return nil // The window that it falls in plays first.
		} else if err := r.reset(ctx); err != nil {
			return err
		}
	}
	return nil
}

// reset starts a new rollout. As in play, held keys and the text event stay.
func (r *run) reset(ctx context.Context) error {
	old := r.player
	r.began += old.Time()
	if err := errors.Join(old.Close(ctx), r.start(ctx)); err != nil {
		return err
	}
	var err error
	for _, key := range old.Input.Held() {
		err = errors.Join(err, r.player.Input.Push(input.Event{Kind: input.KeyDown, Key: key}))
	}
	if active := old.Input.ActiveEvent(); active != "" {
		err = errors.Join(err, r.player.Input.Push(input.Event{Kind: input.Text, Text: active}))
	}
	return err
}

// traceEnded reports whether the next step lacks poses, which is a mistake if the duration asks for more.
func (r *run) traceEnded() (bool, error) {
	poses := len(r.player.Spec.Camera.Trace)
	r.posed += r.player.Shape().InputFrames
	switch {
	case poses == 0 || r.posed <= poses:
		return false, nil
	case r.Inputs.Duration == 0 && r.frames > 0:
		return true, nil
	}
	return true, r.Inputs.errorf("camera.poses", "the camera's trace has %d poses, and the step at %v needs %d; add poses, or leave out the duration",
		poses, r.info.Rate.Duration(r.frames), r.posed)
}

func (r *run) write(frames media.Frames) error {
	total := r.most
	if r.Inputs.Duration == 0 {
		total = 0
	}
	for i := 0; i < frames.Len() && r.frames < r.most; i++ {
		if err := frames.ToI420(i, r.picture); err != nil {
			return err
		}
		if err := r.file.Write(r.picture, r.info.Rate.Duration(r.frames)); err != nil {
			return err
		}
		r.frames++
		r.Progress(r.frames, total)
	}
	return nil
}

func (r *run) close(ctx context.Context) (err error) {
	if r.player != nil {
		ctx, cancel := r.Clock.WithTimeout(context.WithoutCancel(ctx), r.Limits.Step)
		defer cancel()
		err = r.player.Close(ctx)
	}
	return errors.Join(err, r.host.Close())
}
