package world

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/profile"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/viewer"
	"github.com/worldtick/worldtick/internal/stream/mp4"
)

// outputs are the files that a run writes. Each is nil unless it was asked for.
type outputs struct {
	end         time.Duration
	trace, html *os.File
	timeline    *timeline
	profiler    *profile.Profiler

	video    *mp4.File
	videoErr error
	// viewer is the index of the client in the video, or -1 until one shows a frame.
	viewer int
}

func openOutputs(job *Job, plans []scenario.Client, l *loop.Loop) (o *outputs, err error) {
	files := job.Files
	o = &outputs{end: job.Scenario.Duration}
	o.viewer = slices.IndexFunc(plans, func(plan scenario.Client) bool { return plan.Name == files.Viewer })
	if path := cmp.Or(files.Profile, job.Scenario.Server.Profile); path != "" {
		if o.profiler, err = profile.Open(path, job.Name, files.Trace, files.HTML, files.Video); err != nil {
			return nil, err
		}
		o.profiler.Settings = map[string]any{"input_policy": job.Scenario.Server.InputPolicy, "simulated": true}
		o.profiler.Log = slog.New(slog.DiscardHandler) // Close returns the cause
	}
	if files.Video != "" {
		o.video, err = mp4.Create(files.Video)
	}
	if files.Trace != "" && err == nil {
		o.trace, err = os.Create(files.Trace)
	}
	if files.HTML != "" && err == nil {
		o.timeline = newTimeline(job, plans, l)
		o.html, err = os.Create(files.HTML)
	}
	if err != nil {
		o.discard()
		return nil, err
	}
	return o, nil
}

func (o *outputs) traceWriter() io.Writer {
	if o.trace == nil {
		return nil
	}
	return o.trace
}

func (o *outputs) observers() (observers []session.Observer) {
	if o.profiler != nil {
		observers = append(observers, o.profiler.Observe)
	}
	if o.timeline != nil {
		observers = append(observers, o.timeline.observe)
	}
	return observers
}

func (o *outputs) begin(info *model.Info) {
	if o.video != nil {
		o.video.SetRate(info.Rate.Float(), 0)
	}
}

func (o *outputs) shown(frame viewer.Shown) {
	o.timeline.shown(frame)
	if o.viewer < 0 {
		o.viewer = frame.Client
	}
	if o.video != nil && o.videoErr == nil && frame.Client == o.viewer {
		o.videoErr = o.video.Write(frame.Picture, frame.At)
	}
}

func (o *outputs) finish(result *outcome.Result) error {
	err := o.profiler.Close()
	if o.trace != nil {
		err = errors.Join(err, o.trace.Close())
	}
	if o.html != nil {
		err = errors.Join(err, o.timeline.write(o.html, result.Failures), o.html.Close())
	}
	if o.video != nil {
		if videoErr := cmp.Or(o.videoErr, o.video.Close(o.end)); videoErr != nil {
			err = errors.Join(err, fmt.Errorf("writing the video: %w", videoErr))
		}
	}
	return err
}

// discard lets go of whatever finish has not closed.
func (o *outputs) discard() {
	_ = o.profiler.Close()
	_, _ = o.trace.Close(), o.html.Close()
	if o.video != nil {
		o.video.Discard()
	}
}
