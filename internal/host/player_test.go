package host

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

func play(t *testing.T, p *puppet) *Player {
	t.Helper()
	player, err := hostOf(t, p).Play(t.Context(), &p.info, nil, 0, input.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p.forget()
	return player
}

func ignore(media.Frames) error { return nil }

func TestAPlayerReportsEachStepAndFollowsAChangeOfInputRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.rates, p.flush, p.on["after"] = []timeline.Rate{timeline.FPS(16), timeline.FPS(8), timeline.FPS(8)}, p.lend(chunkOf(2, 4, 2)), takes(30*ms)
		p.info.Audio = model.Audio{Rate: 8000, Channels: 1}
		p.step = func(_ context.Context, step *model.Step) (model.Chunk, error) {
			p.note("window %d from %v to %v", step.Index, step.Input.Window.Start(), step.Input.Window.End())
			time.Sleep(100 * ms)
			return chunkOf(3, 4, 2), step.Emit(chunkOf(1, 4, 2))
		}
		player := play(t, p)
		for _, flushed := range []int{0, 0, 2} {
			used := 0
			got, err := player.Step(t.Context(), func(frames media.Frames) error { used += frames.Len(); return nil })
			want := Result{Report: Report{Frames: 4}, Flushed: flushed, Took: 100 * ms, After: 30 * ms, Audio: make([]float32, 500*(4+flushed))}
			if err != nil || used != 4+flushed || !reflect.DeepEqual(got, want) {
				t.Errorf("%v; %d frames used, and the result is %+v", err, used, got)
			}
		}
		_, stepErr := player.Step(t.Context(), ignore)
		_, sampleErr := player.StepSample(t.Context(), input.Sample{}, ignore)
		wantError(t, stepErr, "the rollout is complete")
		wantError(t, sampleErr, "the rollout is complete")
		p.want(t, "window release", "0s window 0 from 0s to 250ms", "130ms window 1 from 250ms to 750ms", "260ms window 2 from 750ms to 1.25s", "390ms release")
	})
}

func TestAPlayersCameraIsCentredOnTheModelsPicture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.info.Input.Needs = []input.Need{input.Camera}
		player := play(t, p)
		sample, _, err := player.Input.Sample(player.NextWindow())
		if err != nil || math.Round(sample.Intrinsics[0].CX) != 2 || math.Round(sample.Intrinsics[0].CY) != 1 {
			t.Errorf("%v, %+v", err, sample.Intrinsics)
		}
	})
}

func TestARemakeRepeatsTheLatestStepIfThereIsOneToRewind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.rates = slices.Repeat([]timeline.Rate{p.info.Rate}, 3)
		p.step = func(_ context.Context, step *model.Step) (model.Chunk, error) {
			p.note("make %d %q", step.Index, step.Input.Prompt)
			return chunkOf(step.Frames, 4, 2), nil
		}
		player := play(t, p)
		for _, c := range []struct {
			steps int
			err   string
		}{{0, "no step to rewind"}, {2, ""}, {1, "no step to rewind"}} {
			for range c.steps {
				_, err := player.Step(t.Context(), ignore)
				wantError(t, err, "")
			}
			_, err := player.Remake(t.Context(), input.Sample{Prompt: "rain", Window: player.window}, ignore)
			wantError(t, err, c.err)
		}
		p.want(t, "make rewind", `0s make 0 ""`, `0s make 1 ""`, "0s rewind", `0s make 1 "rain"`, `0s make 2 ""`)
	})
}

func TestAPlayerGoesOnAfterAFailureUnlessItIsFatal(t *testing.T) {
	oops := errors.New("oops")
	type failure struct {
		step, after, use error
		next             string
		calls            []string
	}
	eachCase(t, map[string]failure{
		"in the step":          {step: oops, calls: []string{"0s prompt true", "0s release", "0s prompt true", "0s release", "0s after"}},
		"after the step":       {after: oops, calls: []string{"0s prompt true", "0s release", "0s after", "0s prompt false", "0s release", "0s after"}},
		"in the use of frames": {use: oops, calls: []string{"0s prompt true", "0s release", "0s after", "0s prompt true", "0s release", "0s after"}},
		"fatally, after it":    {after: model.Fatal(oops), next: "the session has ended", calls: []string{"0s prompt true", "0s release", "0s after"}},
		"fatally, in the step": {step: model.Fatal(oops), next: "the session has ended", calls: []string{"0s prompt true", "0s release"}},
	}, func(t *testing.T, c failure) {
		p := newPuppet()
		p.info.Input.LivePrompt, p.on["after"] = true, func(context.Context) error { return c.after }
		p.step = func(_ context.Context, step *model.Step) (model.Chunk, error) {
			p.note("prompt %v", step.Input.PromptChanged)
			return p.lend(chunkOf(4, 4, 2)), c.step
		}
		player := play(t, p)
		wantError(t, player.Input.Push(input.Event{Kind: input.Prompt, Text: "rain"}), "")
		_, err := player.Step(t.Context(), func(media.Frames) error { return c.use })
		wantError(t, err, "oops")
		synctest.Wait()
		c.step, c.after = nil, nil
		_, err = player.Step(t.Context(), ignore)
		wantError(t, err, c.next)
		p.want(t, "prompt release after", c.calls...)
	})
}

func TestAPlayerWhoseContextEndsInterruptsTheModelAndMakesNoMoreCalls(t *testing.T) {
	eachCase(t, map[string]string{"in the step": "work", "after the step": "after"}, func(t *testing.T, call string) {
		p := newPuppet()
		p.on[call], p.on["close"] = waits, fails(errors.New("cannot close"))
		p.step = func(ctx context.Context, _ *model.Step) (model.Chunk, error) {
			return chunkOf(4, 4, 2), p.do(ctx, "work")
		}
		player := play(t, p)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := player.Step(ctx, ignore)
		wantError(t, err, "deadline exceeded")
		_, err = player.Step(t.Context(), ignore)
		wantError(t, err, "the session has ended")
		wantError(t, player.Close(t.Context()), "cannot close")
		p.want(t, "step close", "0s step 0", "1s close 0")
	})
}

func TestAStartThatIsGivenUpLeavesNoRolloutOpen(t *testing.T) {
	type start struct {
		behind time.Duration
		calls  []string
	}
	eachCase(t, map[string]start{
		"under way":           {0, []string{"0s start 0", "2s close 0"}},
		"behind another call": {2 * time.Second, nil},
	}, func(t *testing.T, c start) {
		p := newPuppet()
		p.on["start"] = takes(2 * time.Second)
		h := hostOf(t, p)
		_ = h.Worker.Go(model.Call{Run: takes(c.behind)}, nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := h.Play(ctx, &p.info, nil, 0, input.Options{})
		wantError(t, err, "deadline exceeded")
		pass(time.Minute)
		p.want(t, "start close", c.calls...)
	})
}

func TestANaNInAnyOfAStepsFramesIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, clean := newPuppet(), chunkOf(1, 4, 2)
		nan := model.Chunk{Tensor: tensor.Tensor{DType: tensor.Float32, Shape: []int{1, 2, 4, 3}, Data: bytes.Repeat([]byte{0, 0, 0xc0, 0x7f}, 24)}}
		steps := [][2]model.Chunk{{nan, clean}, {clean, nan}, {clean, clean}}
		p.step = func(_ context.Context, step *model.Step) (model.Chunk, error) {
			return steps[step.Index][1], step.Emit(steps[step.Index][0])
		}
		player := play(t, p)
		for i, want := range []bool{true, true, false} {
			if result, err := player.Step(t.Context(), ignore); err != nil || result.NotFinite != want {
				t.Errorf("step %d: %v, %v", i, result.NotFinite, err)
			}
		}
	})
}
