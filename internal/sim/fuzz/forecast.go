package fuzz

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/models/scripted"
	"github.com/worldtick/worldtick/internal/scenario"
)

type fate int

const (
	endures fate = iota
	completes
	fails
	// unforeseen is for faults in other calls than the step, those that spoil others' steps, and a camera trace, which runs out.
	unforeseen
)

// forecast is what the rules promise one undisturbed rollout of the pattern
// model. It is worked out from the scenario alone, apart from the runtime.
type forecast struct {
	fate fate
	// The counts run to the end of the rollout, or past its last fault if it endures.
	attempts, chunks, frames, errors int
	// stalled is the time that faults add.
	stalled time.Duration
}

func forecastOf(world *scenario.Scenario) forecast {
	o := &world.Model.Options
	var f forecast
	for _, took := range o.StepTimes {
		f.stalled += took
	}
	if o.Camera.Trace > 0 || slices.ContainsFunc(o.Faults, func(fault pattern.Fault) bool {
		nearLimit := fault.Stall > 0 && world.Server.StepTimeout < scenario.Default().Server.StepTimeout
		return fault.In != "" || fault.Stuck || nearLimit || o.BatchTime != nil && (fault.Panic != "" || fault.Stall > world.Server.StepTimeout/maxSessions)
	}) {
		for _, fault := range o.Faults {
			if f.stalled += fault.Stall; fault.Stuck { // and no limit cuts short the stalls of a whole batch
				f.stalled += time.Duration(world.Server.MaxSessions-1) * fault.Stall
			}
		}
		f.fate = unforeseen
		return f
	}
	for failures := 0; ; {
		if o.Steps != nil && f.chunks == *o.Steps {
			f.fate, f.frames = completes, f.frames+min(f.chunks, 1)*o.FlushFrames
			return f
		}
		if o.Steps == nil && f.attempts >= len(o.StepTimes) && !slices.ContainsFunc(o.Faults, func(fault pattern.Fault) bool { return fault.Step >= f.attempts }) {
			return f
		}
		var fault pattern.Fault
		if i := slices.IndexFunc(o.Faults, func(fault pattern.Fault) bool { return fault.Step == f.attempts }); i >= 0 {
			fault = o.Faults[i]
		}
		f.attempts, f.stalled = f.attempts+1, f.stalled+fault.Stall
		deadly := fault.Fatal || breaksContract(o, &fault) || fault.Panic != "" || fault.Stall > world.Server.StepTimeout
		if !deadly && fault.Error == "" {
			f.addChunk(o, fault.Empty)
			failures = 0
			continue
		}
		f.errors++
		if failures++; deadly || failures == world.Server.MaxStepFailures {
			f.fate = fails
			return f
		}
	}
}

func breaksContract(o *pattern.Options, fault *pattern.Fault) bool {
	return fault.Garbled || fault.Returns == scripted.LongSound && o.Audio == nil ||
		slices.Contains([]scripted.Flaw{scripted.WideFrames, scripted.TallFrames, scripted.ManyFrames}, fault.Returns)
}

func (f *forecast) addChunk(o *pattern.Options, empty bool) {
	switch f.chunks++; {
	case empty:
	case f.chunks == 1:
		f.frames += o.FirstFrames
	default:
		f.frames += o.Frames
	}
}

// pace bounds steady play with every place taken and a clean link.
type pace struct {
	// frame and chunk are times to play, and window a time of input.
	frame, chunk, window time.Duration
	// round is the longest that the worker takes to serve every session once.
	round time.Duration
	// period is the longest from one chunk's first frame to the next one's.
	period time.Duration
	// overflow is how long a chunk that overflows the queue holds the next step back.
	overflow time.Duration
	// backlog is how much longer a full queue takes to play than the session plans for.
	backlog time.Duration
	encode  time.Duration
	margin  float64
}

func paceOf(world *scenario.Scenario) pace {
	o, late := &world.Model.Options, world.Server.TimerLateness
	sessions := time.Duration(world.Server.MaxSessions)
	p := pace{frame: o.FPS.Duration(1), encode: world.Server.EncodeTime, margin: max(world.Server.PlayoutMargin, 1)}
	capacity := *cmp.Or(o.SteadyOutputFrames, &o.Frames)
	if late >= p.frame*9/10 {
		// Each frame is a stall, so play is slower than the video rate.
		p.frame, p.backlog = p.frame+late, late*time.Duration(capacity)
	}
	p.chunk = p.frame * time.Duration(o.Frames)
	p.window = cmp.Or(o.InputFPS, &o.FPS).Duration(int64(*cmp.Or(o.InputFrames, &o.Frames)))
	p.round = sessions*(o.StepTime+o.StepJitter+o.AfterTime+3*late) + late
	p.overflow = p.frame * time.Duration(max(o.Frames-capacity, 0))
	// A step that takes longer than the last ones did leaves a gap.
	surprise := o.StepJitter + late
	if fitsEasily := surprise == 0 && p.overflow == 0 && p.window == p.chunk && p.round <= p.chunk*8/10; sessions > 1 && !fitsEasily {
		surprise = p.round
	}
	p.period = max(p.chunk, p.window, p.round, p.overflow+p.round) + surprise
	return p
}

// leastFrames returns how many frames any stretch of that length must show.
func (p pace) leastFrames(stretch time.Duration) int {
	playing := stretch/p.period*p.chunk + max(0, stretch%p.period-(p.period-p.chunk))
	const edges = 2
	return int(playing/max(p.frame, p.encode)) - edges
}

// mostLatency bounds the time from a key press to its frame.
func (p pace) mostLatency() time.Duration {
	const travel = 2*20*ms + 30*ms
	latency := max(p.window, p.chunk) + time.Duration(math.Ceil(p.margin*float64(p.round))) + 2*p.frame + p.backlog + travel
	latency += 3 * p.encode // its own turn, and those of the sender's queue
	if room := min(p.window, p.chunk); p.round > room*8/10 || p.overflow+p.round > room {
		// The model hardly keeps up, so input may be up to a window stale, and wait out a round.
		latency += p.window + p.round
	}
	return latency
}
