package tiny

import (
	"bytes"
	"testing"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

func TestARewoundStepLeavesNoTrace(t *testing.T) {
	m := loaded(t)
	tick := func(rollout model.Rollout, key string) []byte {
		chunk, err := rollout.Step(t.Context(), &model.Step{Frames: tickFrames, Input: input.Sample{Segments: []input.Segment{{Keys: []string{key}}}}})
		must(t, err)
		defer chunk.Release()
		picture := media.NewI420(frameWidth, frameHeight)
		must(t, chunk.Frames.ToI420(0, picture))
		return picture.Pix
	}
	straight, err := m.Start(t.Context(), model.Start{})
	must(t, err)
	rewound, err := m.Start(t.Context(), model.Start{})
	must(t, err)
	for step := range 12 {
		keys := []string{"a", "d"}
		undone := tick(rewound, keys[1-step/3%2])
		must(t, rewound.(*game).Rewind(t.Context()))
		want := tick(straight, keys[step/3%2])
		if !bytes.Equal(tick(rewound, keys[step/3%2]), want) || bytes.Equal(undone, want) {
			t.Fatalf("step %d differs from a game with no rewind, or its key changed nothing", step)
		}
	}
}
