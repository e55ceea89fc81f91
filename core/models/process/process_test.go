package process_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

func shifted(x float64) input.Pose { return input.Pose{0: 1, 3: x, 5: 1, 10: 1, 15: 1} }

func same(t *testing.T, want, got any, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func startEverything(t *testing.T) (*subject, model.Info, model.Rollout) {
	s := newSubject(t, testModel(t, "Everything"))
	info, err := s.Describe(t.Context())
	check(t, err)
	check(t, s.Load(t.Context()))
	inputs, err := info.ResolveInputs(map[string]model.Value{
		"a": {File: &model.File{Name: "big.png", MediaType: "image/png", Data: bytes.Repeat([]byte{1}, 16<<20)}},
		"b": {File: &model.File{Name: "small", Data: []byte{0, 255, 7}}},
	})
	check(t, err)
	rollout, err := s.Start(t.Context(), model.Start{Session: 8, Generation: 2, Inputs: inputs})
	check(t, err)
	return s, info, rollout
}

func TestDeclarationsPassThrough(t *testing.T) {
	t.Parallel()
	_, info, rollout := startEverything(t)
	want := model.Info{
		Name: "small", Description: "all of it", Width: 6, Height: 4, Rate: timeline.Rate{Num: 30000, Den: 1001}, Frames: 2,
		Input: input.Spec{
			Keys: []input.Key{{Name: "w", Label: "Go"}}, Needs: []input.Need{input.Camera, input.Driving},
			BasePrompt: "base", Events: []input.TextEvent{{ID: "rain", Label: "Rain", Prompt: "it rains"}},
			Camera: input.CameraSpec{
				MoveSpeed: 2, TurnSpeed: 32, LookSpeed: 0.1, Axes: input.RightDownForward, Start: shifted(5),
				Intrinsics: input.Intrinsics{FX: 1, FY: 2, CX: 3, CY: 4}, WorldScale: 10,
			},
		},
		MaxRollouts: 2, WarmupChunks: 3, AutoStart: true, StayOpen: true, MaxBatch: 1,
		StartInputs: []model.StartInput{
			{Name: "prompt", Label: "Prompt", Kind: model.TextInput, Default: model.Value{Text: "a cat"}},
			{Name: "seed", Label: "seed", Kind: model.NumberInput, Default: model.Value{Number: 3}, Min: 1, Max: 9},
			{Name: "style", Label: "style", Kind: model.ChoiceInput, Choices: []string{"oil", "ink"}},
			{Name: "a", Label: "a", Kind: model.FileInput, Required: true, Accept: "image/*"},
			{Name: "b", Label: "b", Kind: model.FileInput, Default: model.Value{
				File: &model.File{Name: "default.txt", MediaType: "text/plain", Data: []byte("stand-in\n")},
			}},
			{Name: "absent", Label: "absent", Kind: model.FileInput},
		},
	}
	same(t, want, info, cmpopts.IgnoreFields(model.Info{}, "Assets", "Routes"))
	_, err := fs.Stat(info.Assets, "models.py")
	check(t, err)

	one := input.Intrinsics{FX: 1, FY: 1, CX: 1, CY: 1}
	want.Input.BasePrompt, want.Input.Camera = "a cat", input.CameraSpec{
		MoveSpeed: 0.8, TurnSpeed: 32, LookSpeed: 0.1, Axes: input.ForwardLeftUp, WorldScale: 1,
		Trace: []input.Pose{shifted(1), shifted(2)}, TraceIntrinsics: []input.Intrinsics{one, one},
	}
	same(t, want.Input, rollout.(model.Tailor).Tailor(info.Input))
	shape, err := model.ShapeOf(&info, rollout)
	check(t, err)
	same(t, model.Shape{Frames: 4, InputRate: timeline.Rate{Num: 15, Den: 2}, InputFrames: 2, SteadyOutputFrames: 7}, shape)
}

func fullStep(emit func(model.Chunk) error) *model.Step {
	const ms = time.Millisecond
	return &model.Step{Index: 5, Frames: 4, Emit: emit, Input: input.Sample{
		Window: input.Window{Origin: time.Second, Rate: timeline.FPS(2), Frames: 2},
		Events: []input.Event{
			{At: 1500 * ms, Kind: input.KeyDown, Key: "w"},
			{At: 1600 * ms, Kind: input.Look, DX: 3},
			{At: 1700 * ms, Kind: input.Pad, Gamepad: input.Gamepad{LeftX: 0.5}},
		},
		Segments:   []input.Segment{{Start: 1000 * ms, End: 1500 * ms}, {Start: 1500 * ms, End: 2000 * ms, Keys: []string{"w"}}},
		FrameTimes: []time.Duration{1500 * ms, 2000 * ms},
		Keys:       []string{"w"},
		Poses:      []input.Pose{shifted(1), shifted(2)},
		Intrinsics: []input.Intrinsics{{FX: 1, FY: 2, CX: 3, CY: 4}},
		Drive:      input.Drive{Throttle: 1, Brake: 0.5, Steer: -1, Stop: true},
		Event:      "rain", Prompt: "it rains ☔", PromptChanged: true,
	}}
}

func TestARolloutPassesThrough(t *testing.T) {
	t.Parallel()
	s, _, rollout := startEverything(t)
	var played []string
	play := func(chunk model.Chunk) error {
		played = append(played, fmt.Sprint(chunk.Tensor.Shape[0], " of level ", chunk.Tensor.Data[0]))
		chunk.Release()
		return nil
	}
	chunk, err := rollout.Step(t.Context(), fullStep(play))
	check(t, err)
	check(t, play(chunk))
	var want map[string]any
	check(t, json.Unmarshal([]byte(`{
		"start": [8, 2, 3, "oil"], "files": [["big.png", "image/png", 16777216, "010101"], ["small", "", 3, "00ff07"], null],
		"window": [5, 4, 1, 2], "keys": ["w"], "held": [false, false, true, true],
		"segments": [[1, 1.5, []], [1.5, 2, ["w"]]],
		"events": [[1.5, "keydown", "w", 0, null], [1.6, "look", "", 3, null], [1.7, "gamepad", "", 0, 0.5]],
		"frame_times": [1.5, 2], "pose_x": [1, 2], "intrinsics": [[1, 2, 3, 4]], "drive": [1, 0.5, -1, true],
		"prompt": ["rain", "it rains ☔", true, ["it rains ☔"]], "finished": 0, "closed": 0, "loss": "NaN"}`), &want))
	same(t, want, chunk.Fields)
	same(t, []model.Stage{{Name: "decode", Took: 250 * time.Millisecond}}, chunk.Stages)

	for _, wantMore := range []bool{true, false} {
		check(t, rollout.(model.Finisher).AfterFrames(t.Context()))
		_, more := rollout.Next()
		same(t, wantMore, more)
	}
	chunk, err = rollout.(model.Flusher).Flush(t.Context())
	check(t, err)
	check(t, play(chunk))
	same(t, []string{"1 of level 10", "3 of level 20", "5 of level 30"}, played)
	check(t, rollout.Close())
	check(t, s.Close())
	s.awaitLog("unloaded")
	if len(s.lost()) > 0 {
		t.Error("closing was reported as a loss")
	}
}

func TestRolloutsAreApartAndLimited(t *testing.T) {
	t.Parallel()
	s, _, first := startEverything(t)
	start := model.Start{Inputs: map[string]model.Value{"prompt": {}, "seed": {}, "style": {Text: "ink"}}}
	second, err := s.Start(t.Context(), start)
	check(t, err)
	_, err = s.Start(t.Context(), start)
	wantFatal(t, err, "already holds 2 rollouts")

	check(t, first.(model.Finisher).AfterFrames(t.Context()))
	check(t, first.Close())
	chunk, err := second.Step(t.Context(), fullStep(func(model.Chunk) error { return nil }))
	check(t, err)
	same(t, []any{0.0, 1.0}, []any{chunk.Fields["finished"], chunk.Fields["closed"]})
}

func TestARoutesBodyIsBoundedByTheServersSetting(t *testing.T) {
	t.Parallel()
	_, info, _ := startEverything(t)
	post := func(limit int64) string {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/api/session/other", bytes.NewReader(make([]byte, 20<<20)))
		response := httptest.NewRecorder()
		http.MaxBytesHandler(info.Routes, limit).ServeHTTP(response, request)
		return fmt.Sprint(response.Code, " ", response.Body)
	}
	same(t, "404 no such route\n", post(32<<20))
	same(t, "413 the request's body must be at most 1000 bytes\n", post(1000))
}

func TestRoutesAreAnsweredDuringAStep(t *testing.T) {
	t.Parallel()
	s, info, rollout := startEverything(t)
	stepped := make(chan error)
	go func() {
		step := obey("wait for a route")
		step.Emit = func(model.Chunk) error { return nil }
		_, err := rollout.Step(t.Context(), step)
		stepped <- err
	}()
	post := func(path string) string {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/api/session/"+path, strings.NewReader("[1]"))
		request.Header = http.Header{"Authorization": {"Bearer secret"}, "Cookie": {"token=secret"}, "Accept": {"*/*"}}
		response := httptest.NewRecorder()
		info.Routes.ServeHTTP(response, request)
		return fmt.Sprint(response.Code, " ", response.Header().Get("Content-Type"), " ", response.Body)
	}
	same(t, `201 application/json ["POST",{"q":"a b"},[1],["accept"]]`, post("echo?q=a+b"))
	check(t, <-stepped)
	same(t, "404", post("other")[:3])
	same(t, "500", post("raise")[:3])
	s.awaitLog("ValueError: bad route")
	check(t, s.Close())
	same(t, "503", post("echo")[:3])
}

func TestAPlainModelFallsBack(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Finite"))
	info, err := s.Describe(t.Context())
	check(t, err)
	same(t, input.DefaultKeys(), info.Input.Keys)
	rollout := s.begin()
	_, finishes := rollout.(model.Finisher)
	_, flushes := rollout.(model.Flusher)
	if finishes || flushes || info.Routes != nil || info.Assets != nil {
		t.Error("the model has hooks that it did not write")
	}
	for _, step := range []struct {
		frames     int
		expression string
	}{{1, "throw(wt.Retryable())"}, {1, "None"}, {2, "grey(0, 0)"}, {0, ""}} {
		shape, err := model.ShapeOf(&info, rollout)
		check(t, err)
		same(t, model.Shape{
			Complete: step.frames == 0, Frames: step.frames, InputFrames: step.frames, InputRate: timeline.FPS(16), SteadyOutputFrames: 2,
		}, shape)
		if !shape.Complete {
			chunk, _ := rollout.Step(t.Context(), obey(step.expression))
			same(t, []int{}, chunk.Tensor.Shape)
		}
	}
}
