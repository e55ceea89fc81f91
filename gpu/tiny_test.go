//go:build cuda

package gpu_test

import (
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/gpu"
	"github.com/worldtick/worldtick/internal/models/backend"
	"github.com/worldtick/worldtick/internal/models/tiny"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// play returns a checksum of each frame of one seeded game.
func play(t *testing.T, open backend.Opener, steps int) (sums []uint32) {
	game, err := tiny.New(tiny.DefaultOptions(), clock.New(), open)
	must(t, err)
	defer func() { must(t, game.Close()) }()
	info, err := game.Describe(t.Context())
	must(t, err)
	must(t, game.Load(t.Context()))
	rollout, err := game.Start(t.Context(), model.Start{})
	must(t, err)
	defer func() { must(t, rollout.Close()) }()
	keys, err := input.NewPipeline(info.Input, input.Options{})
	must(t, err)

	random, window := rand.New(rand.NewPCG(1, 2)), input.Window{Rate: info.Rate}
	picture := media.NewI420(info.Width, info.Height)
	for index := range steps {
		window = window.Next(info.Frames)
		kind, key := []input.Kind{input.KeyDown, input.KeyUp}[random.IntN(2)], info.Input.Keys[random.IntN(2)]
		must(t, keys.Push(input.Event{At: window.Start(), Kind: kind, Key: key.Name}))
		sample, _, err := keys.Sample(window)
		must(t, err)
		chunk, err := rollout.Step(t.Context(), &model.Step{Index: index, Frames: info.Frames, Input: sample})
		must(t, err)
		for i := range chunk.Frames.Len() {
			must(t, chunk.Frames.ToI420(i, picture))
			sums = append(sums, crc32.ChecksumIEEE(picture.Pix))
		}
		chunk.Release()
	}
	return sums
}

func TestTinyPlaysTheSameOnBothDevices(t *testing.T) {
	const steps = 60
	want, got := play(t, backend.CPU, steps), play(t, gpu.Open, steps)
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("frame %d of %d differs", i, len(want))
		}
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(want)))); distinct < steps {
		t.Errorf("only %d frames are distinct, so the game hardly moved", distinct)
	}
}
