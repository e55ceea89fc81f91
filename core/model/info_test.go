package model_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

type plain int

func (p plain) Next() (int, bool)                                    { return int(p), true }
func (plain) Step(context.Context, *model.Step) (model.Chunk, error) { return model.Chunk{}, nil }
func (plain) Close() error                                           { return nil }

type (
	withRate struct {
		plain
		rate timeline.Rate
	}
	withInputFrames struct {
		plain
		frames int
	}
	withOutputFrames struct {
		plain
		frames int
	}
)

func (r withRate) InputRate() timeline.Rate        { return r.rate }
func (r withInputFrames) NextInputFrames() int     { return r.frames }
func (r withOutputFrames) SteadyOutputFrames() int { return r.frames }

func TestEachSplitClockFallsBackOnItsOwn(t *testing.T) {
	video, slow := timeline.FPS(30), timeline.FPS(6)
	info := &model.Info{Rate: video, Frames: 8}
	for rollout, want := range map[model.Rollout]model.Shape{
		plain(5):                {Frames: 5, InputRate: video, InputFrames: 5, SteadyOutputFrames: 8},
		withRate{5, slow}:       {Frames: 5, InputRate: slow, InputFrames: 5, SteadyOutputFrames: 8},
		withInputFrames{5, 2}:   {Frames: 5, InputRate: video, InputFrames: 2, SteadyOutputFrames: 8},
		withOutputFrames{5, 10}: {Frames: 5, InputRate: video, InputFrames: 5, SteadyOutputFrames: 10},
	} {
		if got, err := model.ShapeOf(info, rollout); err != nil || got != want {
			t.Errorf("%T: got %+v, %v; want %+v", rollout, got, err, want)
		}
	}
	for _, rollout := range []model.Rollout{plain(0), withRate{plain: 5}, withInputFrames{5, 0}, withOutputFrames{5, -1}} {
		if _, err := model.ShapeOf(info, rollout); err == nil {
			t.Errorf("%#v was accepted", rollout)
		}
	}
}

func TestStartInputsAreCheckedAndTakeTheirDefaults(t *testing.T) {
	type values = map[string]model.Value
	info := &model.Info{Name: "m", Width: 1, Height: 1, Rate: timeline.FPS(1), Frames: 1, StartInputs: []model.StartInput{
		{Name: "prompt", Kind: model.TextInput, Required: true},
		{Name: "seed", Kind: model.NumberInput, Default: model.Value{Number: 3}, Min: 1, Max: 9},
		{Name: "style", Kind: model.ChoiceInput, Choices: []string{"oil", "ink"}},
		{Name: "image", Kind: model.FileInput},
	}}
	got, err := info.ResolveInputs(values{"prompt": {Text: "a"}})
	if diff := cmp.Diff(values{"prompt": {Text: "a"}, "seed": {Number: 3}, "style": {Text: "oil"}}, got); diff != "" || err != nil || info.Validate() != nil {
		t.Fatal(err, diff)
	}
	for want, given := range map[string]values{
		`"prompt" is required`:      {},
		`unknown start input "sed"`: {"sed": {}},
		"not between 1 and 9":       {"prompt": {}, "seed": {Number: 10}},
		"not a finite number":       {"prompt": {}, "seed": {Number: math.NaN()}},
		"must be a number":          {"prompt": {}, "seed": {Text: "3"}},
		"must be a file":            {"prompt": {}, "image": {Text: "/etc/passwd"}},
		"is not one of":             {"prompt": {}, "style": {Text: "pen"}},
	} {
		if _, err := info.ResolveInputs(given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	info.StartInputs[1].Default.Number = 0
	if err := info.Validate(); err == nil || !strings.Contains(err.Error(), `"seed": its default`) {
		t.Errorf("a default out of range: %v", err)
	}
}
