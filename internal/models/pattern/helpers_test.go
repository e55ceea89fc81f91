package pattern

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

func start(t testing.TB, options Options, hooks Hooks) model.Rollout {
	t.Helper()
	m, err := New(options, clock.New(), rand.NewPCG(1, 1), hooks)
	if err != nil {
		t.Fatal(err)
	}
	if err := m.Load(t.Context()); err != nil {
		t.Fatal(err)
	}
	rollout, err := m.Start(t.Context(), model.Start{})
	if err != nil {
		t.Fatal(err)
	}
	return rollout
}

func instant() Options {
	options := DefaultOptions()
	options.StepTime = 0
	return options
}

// idleStep has a window of one second in which nothing is held.
func idleStep(index, frames int) *model.Step {
	return &model.Step{Index: index, Frames: frames, Input: input.Sample{
		Window:   input.Window{Rate: timeline.FPS(10), Frames: 10},
		Segments: []input.Segment{{End: time.Second}},
	}}
}

// toI420 takes chroma from the top left pixel of each square.
func toI420(pixels []byte, size media.Size) *media.I420 {
	picture := media.NewI420(size.Width, size.Height)
	for y := range picture.Height {
		for x := range picture.Width {
			yuv := toYUV(rgb(pixels[(min(y, size.Height-1)*size.Width+min(x, size.Width-1))*3:]))
			picture.Y[y*picture.Width+x] = byte(yuv[0])
			if x%2+y%2 == 0 {
				picture.U[y/2*picture.Width/2+x/2], picture.V[y/2*picture.Width/2+x/2] = byte(yuv[1]), byte(yuv[2])
			}
		}
	}
	return picture
}
