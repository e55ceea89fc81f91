package host

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

func TestADeclarationIsTakenUpToTheLimits(t *testing.T) {
	type declaration struct {
		width, height, frames int
		err                   string
	}
	eachCase(t, map[string]declaration{
		"at the limits":          {4096, 4096, 1024, ""},
		"too wide":               {4097, 2, 4, "4097x2, and max_frame_side is 4096"},
		"too tall":               {2, 4097, 4, "2x4097, and max_frame_side is 4096"},
		"too long":               {2, 2, 1025, "1025 frames, and max_chunk_frames is 1024"},
		"invalid, and too large": {4097, 0, 4, "both sides must be positive"},
	}, func(t *testing.T, c declaration) {
		p := newPuppet()
		p.info.Width, p.info.Height, p.info.Frames = c.width, c.height, c.frames
		_, err := hostOf(t, p).Describe(t.Context(), AllDevices...)
		wantError(t, err, c.err)
	})
}

func TestAChunkThatBreaksTheContractIsRefusedByNameAndGivenBack(t *testing.T) {
	loud, flat, wide := chunkOf(4, 4, 2), chunkOf(4, 4, 2), chunkOf(4, 6, 2)
	loud.Audio, flat.Audio, flat.Tensor.Shape = []float32{0}, []float32{0}, []int{96}
	converted, err := media.View(wide.Tensor, wide.Layout, wide.Range)
	wantError(t, err, "")
	for want, chunk := range map[string]model.Chunk{
		"frames of 6x2, and declared 4x2; check the shape [4 2 6 3] against its layout.": wide,
		"frames of 4x6, and declared 4x2":                                                chunkOf(4, 4, 6),
		"frames of 6x2, and declared 4x2.":                                               {Frames: converted},
		"returned sound, and declares no audio":                                          loud,
		"a tensor that is not video":                                                     flat,
		"1025 frames, and max_chunk_frames is 1024":                                      chunkOf(1025, 4, 2),
	} {
		eachCase(t, map[string]string{"returned": "step", "emitted": "emit", "flushed": "flush"}, func(t *testing.T, way string) {
			p := newPuppet()
			chunks := map[string]model.Chunk{way: p.lend(chunk)}
			p.rates, p.flush = []timeline.Rate{p.info.Rate}, chunks["flush"]
			p.step = func(_ context.Context, step *model.Step) (model.Chunk, error) {
				_ = step.Emit(chunks["emit"]) // a model need not pass the refusal on
				return chunks["step"], nil
			}
			_, err := play(t, p).Step(t.Context(), func(media.Frames) error { return errors.New("it was used") })
			if !model.IsFatal(err) || !strings.Contains(err.Error()+".", want) {
				t.Errorf("got %v, want a fatal %q", err, want)
			}
			p.want(t, "release", "0s release")
		})
	}
}

func TestAFailedFlushOrRewindIsFatal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.rates, p.flush = []timeline.Rate{p.info.Rate}, p.lend(chunkOf(2, 4, 2))
		p.on["flush"], p.on["rewind"] = fails(errors.New("no decoder")), fails(errors.New("no snapshot"))
		_, flushErr := play(t, p).Step(t.Context(), ignore)
		p.want(t, "release", "100ms release")

		p.rates = nil
		player := play(t, p)
		_, _ = player.Step(t.Context(), ignore)
		_, rewindErr := player.Remake(t.Context(), input.Sample{}, ignore)
		p.want(t, "step", "0s step 0")
		wantError(t, flushErr, "no decoder")
		wantError(t, rewindErr, "rewinding: no snapshot")
		if !model.IsFatal(flushErr) || !model.IsFatal(rewindErr) {
			t.Error("a rollout can go on")
		}
	})
}

func TestHalfOfAStereoSampleIsDroppedSoThatTheChannelsDoNotSwap(t *testing.T) {
	info := &model.Info{Rate: timeline.FPS(8000), Audio: model.Audio{Rate: 8000, Channels: 2}}
	var track soundtrack
	first, _ := track.cut(info, []float32{-0.1, 0.1, -0.2}, 1)
	second, _ := track.cut(info, []float32{-0.3, 0.3}, 1)
	if got := slices.Concat(first, second); !slices.Equal(got, []float32{-0.1, 0.1, -0.3, 0.3}) {
		t.Error(got)
	}
}

type plainConverter struct{ input.Converter }

type cloningConverter struct{ plainConverter }

func (c cloningConverter) Clone() input.Converter { return c }

func TestRewindingNeedsConvertersThatCanBeCloned(t *testing.T) {
	info := &model.Info{Rewinds: true}
	info.Input.Converters = append(info.Input.Converters, func() input.Converter { return cloningConverter{} })
	wantError(t, CheckRewind(info), "")
	info.Input.Converters = append(info.Input.Converters, func() input.Converter { return plainConverter{} })
	wantError(t, CheckRewind(info), "must implement input.Cloner")
}

func TestAModelWithoutBatchesTakesABatchsStepsInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		rollouts := []model.Rollout{&puppetRollout{puppet: p, session: 1}, &puppetRollout{puppet: p, session: 2}}
		if results := StepBatch(t.Context(), p, rollouts, make([]*model.Step, 2)); len(results) != 2 || results[1].Chunk.Tensor.Shape == nil {
			t.Errorf("%+v", results)
		}
		p.want(t, "step", "0s step 1", "100ms step 2")
	})
}

// splitClocks is a rollout with counts and a rate of its own.
type splitClocks struct {
	model.Rollout
	next, inputFrames, steady int
}

func (s splitClocks) Next() (int, bool)       { return s.next, true }
func (s splitClocks) NextInputFrames() int    { return s.inputFrames }
func (s splitClocks) SteadyOutputFrames() int { return s.steady }
func (splitClocks) InputRate() timeline.Rate  { return timeline.FPS(60) }

func TestAWrapperAsksForWhatTheRolloutInsideItDoes(t *testing.T) {
	info, own := &newPuppet().info, splitClocks{next: 5, inputFrames: 6, steady: 7}
	for rollout, want := range map[model.Rollout]model.Shape{
		own:                          {Frames: 5, InputRate: timeline.FPS(60), InputFrames: 6, SteadyOutputFrames: 7},
		struct{ model.Rollout }{own}: {Frames: 5, InputRate: info.Rate, InputFrames: 5, SteadyOutputFrames: info.Frames},
	} {
		if got, err := model.ShapeOf(info, WithDefaults(info, rollout)); err != nil || got != want {
			t.Errorf("%v; got %+v, want %+v", err, got, want)
		}
	}
}

func TestEachOfARolloutsCountsIsHeldToTheLimit(t *testing.T) {
	for want, counts := range map[string]splitClocks{
		"":                            {nil, 8, 8, 8},
		"the next chunk has 9":        {nil, 9, 8, 8},
		"the next input window has 9": {nil, 8, 9, 8},
		"a steady output chunk has 9": {nil, 8, 8, 9},
		"both must be positive":       {nil, 0, 8, 8},
	} {
		_, err := (&rollout{Hooks: WithDefaults(&newPuppet().info, counts), maxFrames: 8}).shape()
		wantError(t, err, want)
	}
}

func TestSoundThatComesBeforeItsFramesIsKeptAndARemakeHearsItAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.info.Rate, p.info.Audio = timeline.FPS(8000), model.Audio{Rate: 8000, Channels: 1}
		p.step = func(_ context.Context, step *model.Step) (model.Chunk, error) {
			if step.Index == 0 {
				return model.Chunk{Audio: []float32{0.1}}, nil
			}
			chunk := chunkOf(2, 4, 2)
			chunk.Audio = []float32{0.2, 0.3}
			return chunk, nil
		}
		player := play(t, p)
		_, _ = player.Step(t.Context(), ignore)
		made, _ := player.Step(t.Context(), ignore)
		remade, _ := player.Remake(t.Context(), input.Sample{}, ignore)
		if got := slices.Concat(made.Audio, remade.Audio); !slices.Equal(got, []float32{0.1, 0.2, 0.1, 0.2}) {
			t.Error(got)
		}
	})
}
