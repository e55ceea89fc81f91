package process_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// play runs a model for at most that many steps, and returns each frame's first pixel.
func play(t *testing.T, s *subject, inputs map[string]model.Value, steps int, events ...input.Event) (pixels [][3]byte) {
	h := host.NewHost(s.Model, clock.New(), host.DefaultLimits())
	defer func() { check(t, h.Close()) }()
	info, err := h.Describe(t.Context(), host.AllDevices...)
	check(t, err)
	check(t, h.Load(t.Context()))
	player, err := h.Play(t.Context(), info, inputs, 0, input.Options{})
	check(t, err)
	for _, event := range events {
		check(t, player.Input.Push(event))
	}
	rgb := make([]byte, info.Width*info.Height*3)
	for ; steps > 0 && !player.Shape().Complete; steps-- {
		_, err := player.Step(t.Context(), func(frames media.Frames) error {
			for index := range frames.Len() {
				if err := frames.(*media.Video).ToRGB(index, rgb); err != nil {
					return err
				}
				pixels = append(pixels, [3]byte(rgb))
			}
			return nil
		})
		check(t, err)
	}
	return pixels
}

func example(t *testing.T, name string, modules ...string) *subject {
	t.Parallel()
	return newSubject(t, process.Options{Command: []string{needs.Python(t, append(modules, "numpy")...), "python/examples/" + name}})
}

func TestPatternExampleIsRedWhileWIsHeld(t *testing.T) {
	const frame = time.Second / 16
	pixels := play(t, example(t, "pattern.py"), nil, 2,
		input.Event{At: 10*frame + 1, Kind: input.KeyDown, Key: "w"}, input.Event{At: 14 * frame, Kind: input.KeyUp, Key: "w"})
	band := ""
	for _, pixel := range pixels {
		band += map[[3]byte]string{{255, 0, 0}: "R", {0, 0, 255}: "."}[pixel]
	}
	same(t, "..........RRRR..........", band)
}

func TestImageExampleStartsFromTheUpload(t *testing.T) {
	picture := image.NewRGBA(image.Rect(0, 0, 50, 50))
	draw.Draw(picture, picture.Rect, image.NewUniform(color.RGBA{200, 100, 40, 255}), image.Point{}, draw.Src)
	var file bytes.Buffer
	check(t, png.Encode(&file, picture))
	pixels := play(t, example(t, "image_to_video.py", "PIL"), map[string]model.Value{"image": {File: &model.File{Data: file.Bytes()}}}, 2,
		input.Event{At: 300 * time.Millisecond, Kind: input.Text, Text: "dusk"})
	same(t, [][3]byte{{200, 100, 40}, {200, 70, 20}}, pixels[3:5])
}

func TestTextExampleFlushesItsLastFrames(t *testing.T) {
	same(t, 9+6*12, len(play(t, example(t, "text_to_video.py"), nil, 100)))
}

func TestWavesExampleMoves(t *testing.T) {
	pixels := play(t, example(t, "waves.py", "torch"), nil, 1)
	if len(pixels) != 4 || pixels[0] == pixels[3] {
		t.Errorf("the waves should move: %v", pixels)
	}
}

func TestRanksExampleTurns(t *testing.T) {
	t.Parallel()
	pixels := play(t, torchrun(t, "python/examples/ranks.py"), nil, 2, input.Event{At: time.Second / 4, Kind: input.KeyDown, Key: "d"})
	if pixels[0] != pixels[3] || pixels[3] == pixels[7] {
		t.Errorf("the picture should stand still and then move: %v", pixels)
	}
}
