package pattern

import (
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/tensor"
)

// These bound what the model allocates. The runtime has tighter limits of its own.
const (
	maxSide       = 16384
	maxCount      = 65536
	maxTokens     = 1 << 20
	maxChunkBytes = 4 << 30
	maxTime       = 24 * time.Hour
)

var chunkLayouts = []tensor.Layout{tensor.TCHW, tensor.THWC, tensor.BTCHW, tensor.BCTHW, tensor.BVTCHW}

// OptionError says which option is wrong, so that a file's reader can name its line.
type OptionError struct {
	// Key is a path such as "frames", "cache.window" or "faults.2.step".
	Key     string
	Problem string
}

func (e *OptionError) Error() string { return e.Key + " " + e.Problem }

// checker keeps the first problem that it finds.
type checker struct{ first error }

func (c *checker) require(holds bool, key, format string, args ...any) {
	if !holds && c.first == nil {
		c.first = &OptionError{key, fmt.Sprintf(format, args...)}
	}
}

func (c *checker) count(key string, value, least, most int) {
	c.require(least <= value && value <= most, key, "is %d; it must be between %d and %d", value, least, most)
}

func (c *checker) duration(key string, value time.Duration) {
	c.require(0 <= value && value <= maxTime, key, "is %v; it must be between 0s and %v", value, maxTime)
}

// Validate returns an *OptionError for the first option that the model cannot run with.
func (o *Options) Validate() error {
	var c checker
	o.checkClocks(&c)
	o.checkPicture(&c)
	c.count("cache.sink", o.Cache.Sink, 0, maxTokens)
	c.count("cache.window", o.Cache.Window, 0, maxTokens)
	c.count("cache.chunk", o.Cache.Chunk, 1, maxTokens)
	if c.first == nil {
		_, err := kvcache.NewRing(o.Cache.Sink, o.Cache.Window, o.Cache.Chunk)
		c.require(err == nil, "cache", "cannot be built: %v", err)
	}
	o.checkSteps(&c)
	o.checkDeclaration(&c)
	return c.first
}

// checkDeclaration adds one option at a time, to name the one at fault.
func (o *Options) checkDeclaration(c *checker) {
	partial := DefaultOptions()
	check := func(key string) {
		info := partial.Info()
		err := info.Validate()
		c.require(err == nil, key, "has a mistake: %v", err)
	}
	partial.Events = o.Events
	check("events")
	partial.StartInputs = o.StartInputs
	check("start_inputs")
	partial.Keys = o.Keys
	check("keys")
	partial.Opposed = o.Opposed
	check("opposed")
	partial.Needs = o.Needs
	check("needs")
	for i, need := range o.Needs {
		c.require(need == input.Camera || need == input.Driving, fmt.Sprintf("needs.%d", i), "is %q; use camera or driving", need)
	}
	c.require(len(o.Camera.Start) == 0 || len(o.Camera.Start) == 16, "camera.start", "has %d numbers; a pose has 16, row by row", len(o.Camera.Start))
	if c.count("camera.trace", o.Camera.Trace, 0, maxCount); c.first == nil {
		partial.Camera = o.Camera
		check("camera")
	}
	partial.Controls = o.Controls
	check("controls")
	partial.Audio = o.Audio
	c.require(o.Audio == nil || *o.Audio != Audio{}, "audio", "needs a rate and channels")
	check("audio")
}

func (o *Options) checkClocks(c *checker) {
	const rateRule = "must be between 0.001 and 10000"
	c.require(o.FPS.Valid(), "fps", rateRule)
	c.require(o.InputFPS == nil || o.InputFPS.Valid(), "input_fps", rateRule)
	c.count("first_frames", o.FirstFrames, 1, maxCount)
	c.count("frames", o.Frames, 1, maxCount)
	c.count("early_frames", o.EarlyFrames, 0, maxCount)
	c.count("flush_frames", o.FlushFrames, 0, maxCount)
	if o.InputFrames != nil {
		c.count("input_frames", *o.InputFrames, 1, maxCount)
	}
	if o.SteadyOutputFrames != nil {
		c.count("steady_output_frames", *o.SteadyOutputFrames, 1, maxCount)
	}
}

func (o *Options) checkPicture(c *checker) {
	width, height := o.Size.Width, o.Size.Height
	c.require(min(width, height) >= 1 && max(width, height) <= maxSide,
		"size", "is %v; each side must be between 1 and %d", o.Size, maxSide)
	c.require(slices.Contains(chunkLayouts, o.Layout), "layout", "is %q; a chunk needs one of %v", o.Layout, chunkLayouts)
	c.require(o.DType.Size() > 0, "dtype", "is %q; use uint8, float16, bfloat16 or float32", o.DType)
	frames := max(o.FirstFrames, o.Frames, o.FlushFrames)
	bytes := int64(frames) * int64(width) * int64(height) * 3 * int64(o.DType.Size())
	c.require(bytes <= maxChunkBytes, "size", "is %v, so %d %s frames take %d MiB; the limit is %d MiB",
		o.Size, frames, o.DType, bytes>>20, maxChunkBytes>>20)
}

func (o *Options) checkSteps(c *checker) {
	c.duration("step_time", o.StepTime)
	c.duration("step_jitter", o.StepJitter)
	c.duration("after_time", o.AfterTime)
	c.duration("start_time", o.StartTime)
	if o.BatchTime != nil {
		c.duration("batch_time", *o.BatchTime)
	}
	for i, took := range o.StepTimes {
		c.duration(fmt.Sprintf("step_times.%d", i), took)
	}
	c.count("warmup_chunks", o.WarmupChunks, -1, maxCount)
	if o.Steps != nil {
		c.require(*o.Steps >= 0, "steps", "is %d; it cannot be negative. Leave it out for an endless rollout", *o.Steps)
	}
	for i, fault := range o.Faults {
		key := fmt.Sprintf("faults.%d", i)
		c.require(fault.Step >= 0, key+".step", "is %d; steps count from 0", fault.Step)
		c.duration(key+".stall", fault.Stall)
		c.require(!fault.Fatal || fault.Error != "", key+".fatal", "needs an error to go with it")
		c.require(!fault.Stuck || fault.Stall > 0 && fault.In == "", key+".stuck", "needs a stall in a step to go with it")
		c.require(fault != Fault{Step: fault.Step, In: fault.In}, key, "does nothing; give it an error, a panic, a stall, returns, empty or garbled")
	}
}
