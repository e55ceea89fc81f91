package record

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/testkit/needs"
	"github.com/worldtick/worldtick/internal/tools/render"
)

// witness takes every kind of input, and keeps each rollout's calls. It stalls at step 3, and fails at step 5.
type witness struct{ rollouts []*calls }

type calls struct {
	Seed    uint64
	Steps   []model.Step
	Rewinds []int
}

func (w *witness) Describe(context.Context) (model.Info, error) {
	return model.Info{
		Name: "witness", Width: 16, Height: 16, Rate: timeline.Rate{Num: 30000, Den: 1001}, Frames: 12, Rewinds: true,
		Input: input.Spec{
			Keys: input.DefaultKeys(), Needs: []input.Need{input.Camera, input.Driving}, Mouse: true, Pointer: true, Gamepad: true, LivePrompt: true,
			Events: []input.TextEvent{{ID: "rain", Label: "Rain", Prompt: "Rain."}},
			Controls: []input.Control{
				{Name: "wind", Kind: input.NumberControl}, {Name: "count", Kind: input.IntegerControl},
				{Name: "fog", Kind: input.SwitchControl}, {Name: "sign", Kind: input.TextControl},
			},
		},
	}, nil
}

func (w *witness) Load(context.Context) error { return nil }
func (w *witness) Close() error               { return nil }

func (w *witness) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	time.Sleep(150 * ms)
	w.rollouts = append(w.rollouts, &calls{Seed: start.Seed})
	return w.rollouts[len(w.rollouts)-1], nil
}

func (c *calls) Next() (int, bool) { return 12, true }
func (c *calls) Close() error      { return nil }

func (c *calls) Rewind(context.Context) error {
	c.Rewinds = append(c.Rewinds, len(c.Steps))
	return nil
}

func (c *calls) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	c.Steps = append(c.Steps, model.Step{Index: step.Index, Frames: step.Frames, Input: step.Input})
	time.Sleep(70 * ms)
	switch step.Index {
	case 3:
		time.Sleep(1400 * ms)
	case 5:
		return model.Chunk{}, fmt.Errorf("busy")
	}
	// Each call has a brightness of its own, so a video shows which making each frame is from.
	video := tensor.New(tensor.Uint8, 12, 16, 16, 3)
	for i := range video.Data {
		video.Data[i] = byte(len(c.Steps) % 16 * 16)
	}
	return model.Chunk{Tensor: video}, nil
}

func randomMessage(r *rand.Rand) string {
	texts := []string{"", awkwardPrompt, "null", " 007 ", "日本語\t\u00a0"}
	text, key := texts[r.IntN(len(texts))], []string{"w", "s", "a", "d", "j", "x"}[r.IntN(6)]
	messages := []string{
		fmt.Sprintf(`"action","event":"keydown","key":%q`, key), fmt.Sprintf(`"action","event":"keyup","key":%q`, key),
		fmt.Sprintf(`"action","event":"keydown","key":%q`, key),
		fmt.Sprintf(`"look","dx":%v,"dy":%v`, r.NormFloat64(), r.NormFloat64()), fmt.Sprintf(`"wheel","dy":%v`, r.NormFloat64()),
		fmt.Sprintf(`"point","x":%v,"y":%v`, r.Float64(), r.Float64()), fmt.Sprintf(`"gamepad","left_x":%v,"stop":true`, r.Float64()),
		`"event","event_id":"rain"`, `"event","state":"clear"`, fmt.Sprintf(`"prompt","text":%q`, text),
		fmt.Sprintf(`"set","name":"wind","value":%v`, r.NormFloat64()*1e-9), fmt.Sprintf(`"set","name":"count","value":%d`, r.Int64()),
		fmt.Sprintf(`"set","name":"fog","value":%v`, r.IntN(2) == 0), fmt.Sprintf(`"set","name":"sign","value":%q`, text),
	}
	return `{"type":` + messages[r.IntN(len(messages))] + `}`
}

// screen keeps the brightness of each frame that is played.
type screen struct {
	nowhere
	levels *[]byte
}

func (s screen) Play(frame session.Frame) bool {
	defer frame.Release()
	picture, _ := frame.I420()
	*s.levels = append(*s.levels, picture.Y[0])
	return true
}

// recordWitness plays three rollouts of random input, and returns the frames shown of the first.
func recordWitness(t *testing.T, into string, policy input.Policy, seed uint64) (live *witness, shown []byte) {
	live = new(witness)
	synctest.Test(t, func(t *testing.T) {
		config, log := session.DefaultConfig(), slog.New(slog.DiscardHandler)
		config.InputPolicy, config.SilenceTimeout = policy, time.Hour
		recorder := open(Options{Config: config, Logger: log}, folder(into))
		manager, err := session.NewManager(session.Options{Config: config, Model: live, Observers: []session.Observer{recorder.Observe}})
		must(t, err)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = manager.Run(ctx) })
		must(t, manager.WaitReady(ctx))
		var levels []byte
		conn, err := manager.Admit(session.Request{Transport: screen{levels: &levels}})
		must(t, err)
		conn.Opened()
		r := rand.New(rand.NewPCG(seed, 0))
		for range 3 {
			for range 80 {
				conn.Message([]byte(randomMessage(r)))
				time.Sleep(time.Duration(r.ExpFloat64() * float64(120*ms)))
			}
			if synctest.Wait(); shown == nil {
				shown = slices.Clone(levels)
			}
			conn.Message([]byte(`{"type":"reset"}`))
		}
		stop()
		running.Wait()
		must(t, recorder.Close(t.Context()))
	})
	return live, shown
}

func renderWitness(t *testing.T, path string, job render.Job) *calls {
	again := new(witness)
	synctest.Test(t, func(t *testing.T) {
		var err error
		job.Model, job.Limits, job.Clock, job.Logger = again, host.DefaultLimits(), clock.New(), slog.New(slog.DiscardHandler)
		job.Inputs, err = render.Load(path, "")
		must(t, err)
		_, err = render.Run(t.Context(), job)
		must(t, err)
	})
	return again.rollouts[0]
}

func TestRenderRepeatsEveryCallOfTheLiveModel(t *testing.T) {
	for _, policy := range []input.Policy{input.Aligned, input.Eager, input.Rewind} {
		for seed := range uint64(2) {
			into := t.TempDir()
			live, _ := recordWitness(t, into, policy, seed)
			for i, part := range []string{"", "-part2", "-part3"} {
				want := live.rollouts[i]
				got := renderWitness(t, filepath.Join(into, base+part+".yaml"), render.Job{Take: func(media.Frames) error { return nil }})
				if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
					t.Fatalf("%s, seed %d, rollout %d:\n%.3000s", policy, seed, i, diff)
				}
				if len(want.Steps) < 10 || (len(want.Rewinds) > 0) != (policy == input.Rewind) {
					t.Errorf("%s: %d steps and %d rewinds prove little", policy, len(want.Steps), len(want.Rewinds))
				}
			}
		}
	}
}

func TestRenderFollowsARolloutIntoItsNextFile(t *testing.T) {
	into := t.TempDir()
	live, _ := recordWitness(t, into, input.Aligned, 1)
	path := filepath.Join(into, base+".yaml")
	text, err := os.ReadFile(path)
	must(t, err)
	head, _, _ := strings.Cut(string(text), "do: connect}\n")
	cut := strings.Index(string(text), "step: {index: 7,")
	cut += strings.IndexByte(string(text[cut:]), '\n') + 1
	must(t, os.WriteFile(path, text[:cut], 0o600))
	must(t, os.WriteFile(filepath.Join(into, base+"-part2.yaml"), append([]byte(head+"do: connect}\n"), text[cut:]...), 0o600))
	got := renderWitness(t, path, render.Job{Take: func(media.Frames) error { return nil }})
	if diff := cmp.Diff(live.rollouts[0], got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%.3000s", diff)
	}
}

func TestTheVideoHasTheFramesThatRewindsLeftForThePlayer(t *testing.T) {
	ffmpeg, into := needs.Program(t, "ffmpeg"), t.TempDir()
	_, shown := recordWitness(t, into, input.Rewind, 1)
	out := filepath.Join(into, "video.mp4")
	renderWitness(t, filepath.Join(into, base+".yaml"), render.Job{Out: out})
	pictures, err := exec.CommandContext(t.Context(), ffmpeg, "-v", "error", "-i", out, "-fps_mode", "passthrough", "-f", "rawvideo", "-").Output()
	must(t, err)
	const pictureBytes = 16 * 16 * 3 / 2
	if len(shown) < 100 || len(pictures) < len(shown)*pictureBytes {
		t.Fatalf("%d frames were shown, and the video has %d", len(shown), len(pictures)/pictureBytes)
	}
	for i, want := range shown {
		if got := pictures[i*pictureBytes]; max(got, want)-min(got, want) > 4 {
			t.Fatalf("frame %d has brightness %d, and the player saw %d", i, got, want)
		}
	}
}
