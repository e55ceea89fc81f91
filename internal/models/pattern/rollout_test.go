package pattern

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

func collect(into *[]Stamp) Hooks {
	return Hooks{Drew: func(_ int, stamps []Stamp) { *into = append(*into, stamps...) }}
}

func TestStampsFollowTheInput(t *testing.T) {
	const ms = time.Millisecond
	var stamps []Stamp
	rollout := start(t, instant(), collect(&stamps))
	step := idleStep(0, 4)
	step.Input.Event = "storm"
	step.Input.Events = []input.Event{
		{At: 300 * ms, Kind: input.KeyDown, Key: "w", Seq: 7},
		{At: 750 * ms, Kind: input.KeyUp, Key: "w", Seq: 8},
	}
	step.Input.Segments = []input.Segment{
		{End: 300 * ms}, {Start: 300 * ms, End: 750 * ms, Keys: []string{"w"}}, {Start: 750 * ms, End: 1000 * ms},
	}
	for _, step := range []*model.Step{step, idleStep(1, 1)} {
		if _, err := rollout.Step(t.Context(), step); err != nil {
			t.Fatal(err)
		}
	}
	want := []Stamp{
		{Frame: 0, Event: "storm"},
		{Frame: 1, Event: "storm", Seq: 7, Keys: forward},
		{Frame: 2, Event: "storm", Seq: 7, Keys: forward},
		{Frame: 3, Event: "storm", Seq: 7},
		{Frame: 4, Seq: 7},
	}
	if !slices.Equal(stamps, want) {
		t.Errorf("got  %+v\nwant %+v", stamps, want)
	}
}

func TestStepsTakeTheirTimesAndFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := DefaultOptions()
		options.Steps = new(3)
		options.StepTimes = []time.Duration{time.Second}
		options.Faults = []Fault{{Step: 1, Error: "out of memory"}, {Step: 1, Stall: time.Second}, {Step: 2, Empty: true}}
		rollout := start(t, options, Hooks{})
		for index, want := range []struct {
			took   time.Duration
			frames int
			fails  bool
		}{{time.Second, 9, false}, {1300 * time.Millisecond, 0, true}, {options.StepTime, 0, false}, {options.StepTime, 12, false}} {
			frames, _ := rollout.Next()
			began := time.Now()
			chunk, err := rollout.Step(t.Context(), idleStep(index, frames))
			made := len(chunk.Tensor.Data) / (160 * 96 * 3 * 4)
			if time.Since(began) != want.took || made != want.frames || (err != nil) != want.fails {
				t.Errorf("step %d took %v for %d frames, error %v; want %+v", index, time.Since(began), made, err, want)
			}
		}
		if _, more := rollout.Next(); more {
			t.Error("the rollout goes on after three good steps")
		}
	})
}

func TestEarlyFramesLeaveAtTheirShareOfTheStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := DefaultOptions()
		options.EarlyFrames = 4
		began, step := time.Now(), idleStep(0, 12)
		var emitted time.Duration
		step.Emit = func(model.Chunk) error { emitted = time.Since(began); return nil }
		chunk, err := start(t, options, Hooks{}).Step(t.Context(), step)
		if err != nil || emitted != 100*time.Millisecond || chunk.Tensor.Shape[0] != 8 || time.Since(began) != options.StepTime {
			t.Errorf("emitted at %v, then %v at %v, error %v", emitted, chunk.Tensor.Shape, time.Since(began), err)
		}
	})
}

func TestStepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := start(t, DefaultOptions(), Hooks{}).Step(ctx, idleStep(0, 9))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestValidateNamesTheOption(t *testing.T) {
	for key, spoil := range map[string]func(*Options){
		"frames":        func(o *Options) { o.Frames = 0 },
		"input_frames":  func(o *Options) { o.InputFrames = new(0) },
		"layout":        func(o *Options) { o.Layout = "hwc" },
		"size":          func(o *Options) { o.Size.Width, o.Size.Height = 16000, 16000 },
		"cache.chunk":   func(o *Options) { o.Cache.Chunk = 0 },
		"step_times.1":  func(o *Options) { o.StepTimes = []time.Duration{0, -1} },
		"events":        func(o *Options) { o.Events = []string{"two words"} },
		"start_inputs":  func(o *Options) { o.StartInputs = []string{"twice", "twice"} },
		"keys":          func(o *Options) { o.Keys = []string{"W"} },
		"opposed":       func(o *Options) { o.Opposed = [][]string{{"w", "x"}} },
		"controls":      func(o *Options) { o.Controls = []Control{{Name: "rain", Kind: "switch", Default: "3"}} },
		"audio":         func(o *Options) { o.Audio = &Audio{Rate: 100, Channels: 1} },
		"faults.0":      func(o *Options) { o.Faults = []Fault{{Step: 3}} },
		"faults.0.step": func(o *Options) { o.Faults = []Fault{{Step: -1, Empty: true}} },
	} {
		options := DefaultOptions()
		spoil(&options)
		if wrong, ok := errors.AsType[*OptionError](options.Validate()); !ok || wrong.Key != key {
			t.Errorf("for a bad %s got %v", key, options.Validate())
		}
	}
}

func TestCacheRollsAndMatchesItsList(t *testing.T) {
	options := instant()
	options.Cache = Cache{Sink: 1, Window: 7, Chunk: 3}
	var rolls []bool
	rollout := start(t, options, Hooks{Cached: func(_ int, rolled, mismatch bool) {
		if rolls = append(rolls, rolled); mismatch {
			t.Errorf("mismatch at step %d", len(rolls)-1)
		}
	}})
	for index := range 5 {
		if _, err := rollout.Step(t.Context(), idleStep(index, 1)); err != nil {
			t.Fatal(err)
		}
	}
	if want := []bool{false, false, true, true, true}; !slices.Equal(rolls, want) {
		t.Errorf("rolled %v, want %v", rolls, want)
	}
}

func TestCacheThatDiffersIsReported(t *testing.T) {
	store, err := newTokenStore(Cache{Sink: 2, Window: 4, Chunk: 3})
	if err != nil {
		t.Fatal(err)
	}
	store.write(0)
	store.list[0]++
	if _, mismatch := store.write(1); !mismatch {
		t.Error("a changed sink token went unnoticed")
	}
}
