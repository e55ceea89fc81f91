package doctor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/quantile"
)

// noticeable is a delay that a player would feel.
const noticeable = 200 * time.Millisecond

type durations []time.Duration

func (d durations) quantile(q float64) time.Duration {
	values := make([]float64, len(d))
	for i, one := range d {
		values[i] = float64(one)
	}
	slices.Sort(values)
	return time.Duration(quantile.Of(values, q))
}

func (d durations) mean() (sum time.Duration) {
	for _, one := range d {
		sum += one
	}
	return sum / time.Duration(len(d))
}

// figures are a timed run's. The lists cover the steady steps: all but the first, if there are others.
type figures struct {
	info *model.Info
	*run
	steady []step
	// busy is took and after together.
	took, after, busy durations
	// video is how long each step's frames play, and window how much input time it covers.
	video, window durations
	// batchTime is what each further session adds to a step, or nil without batches.
	batchTime *time.Duration
}

func figuresOf(info *model.Info, timed *run) *figures {
	f := &figures{info: info, run: timed, steady: timed.steps[min(1, len(timed.steps)-1):]}
	for _, step := range f.steady {
		f.took, f.after, f.busy = append(f.took, step.Took), append(f.after, step.After), append(f.busy, step.Took+step.After)
		f.video = append(f.video, info.Rate.Duration(int64(step.Frames)))
		f.window = append(f.window, step.shape.InputRate.Duration(int64(step.shape.InputFrames)))
	}
	return f
}

func (d *Doctor) judge(f *figures) {
	d.ok("a start takes %v and the first step %v; later steps: median %v, p90 %v, longest %v%s",
		rounded(f.started), rounded(f.steps[0].Took),
		rounded(f.took.quantile(0.5)), rounded(f.took.quantile(0.9)), rounded(f.took.quantile(1)), f.stages())
	busy, video, window := f.busy.mean(), f.video.mean(), f.window.mean()
	if math.Abs(float64(video-window)) > 0.1*float64(window) {
		d.warn("a step covers %v of input and gives %v of video, so play would stall or lag; check the frame counts and rates",
			rounded(window), rounded(video))
	}
	speed := float64(video) / float64(max(busy, time.Microsecond))
	pace := fmt.Sprintf("%v of video takes %v to make (%.2fx real time)", rounded(video), rounded(busy), speed)
	switch longest := f.busy.quantile(1); {
	case speed < 1:
		d.fail("it cannot keep real time: %s. It could hold %.3g fps; declare that, or make the step faster", pace, speed*f.info.Rate.Float())
	case longest > video:
		d.warn("it keeps real time on average: %s. But its longest step, %v, would freeze the picture. If that step compiles, set warmup_chunks to %d",
			pace, rounded(longest), len(f.steps)-len(f.steady)+slices.Index(f.busy, slices.Max(f.busy))+1)
	default:
		d.ok("it keeps real time for %s: %s", counted(f.players(), "player"), pace)
	}
}

// players counts those whose steps fit in the time that a chunk plays.
func (f *figures) players() (count int) {
	for spent := time.Duration(0); count < max(f.info.MaxRollouts, 1); count++ {
		cost := f.busy.mean()
		if f.batchTime != nil && count%cmp.Or(f.info.MaxBatch, math.MaxInt) > 0 {
			cost = *f.batchTime + f.after.mean()
		}
		if spent += cost; spent > f.video.mean() {
			break
		}
	}
	return count
}

// stages lists the medians of the model's own timings, and of its work after the frames.
func (f *figures) stages() string {
	var names []string
	times := map[string]durations{}
	for _, step := range f.steady {
		for _, stage := range step.Stages {
			if times[stage.Name] == nil {
				names = append(names, stage.Name)
			}
			times[stage.Name] = append(times[stage.Name], stage.Took)
		}
	}
	var parts []string
	for _, name := range names {
		parts = append(parts, fmt.Sprintf("%q %v", name, rounded(times[name].quantile(0.5))))
	}
	if after := f.after.quantile(0.5); after >= time.Millisecond {
		parts = append(parts, fmt.Sprintf("then %v after the frames", rounded(after)))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
