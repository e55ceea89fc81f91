package pattern

import (
	"fmt"
	"testing"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/codec/decode"
)

// throughCodec checks every decoded picture, and returns the bits a second after the first second.
func throughCodec(t *testing.T, size media.Size, bitrate, seconds int) int {
	const fps = 16
	picture, reference := media.NewI420(size.Width, size.Height), NewReference(size)
	encoder, err := codec.NewH264(codec.Config{Width: picture.Width, Height: picture.Height, FPS: fps, Bitrate: bitrate})
	must(t, err)
	defer encoder.Close()
	decoder, err := decode.New()
	must(t, err)
	defer decoder.Close()

	pixels, bits := tensor.Tensor{DType: tensor.Uint8, Shape: []int{size.Height, size.Width, 3}}, 0
	for frame := range uint32(seconds * fps) {
		stamp := Stamp{Frame: frame, Keys: Keys(frame / 5 * 37 % 1024), Seq: frame / 7}
		pixels.Data = reference.Draw(pixels.Data, stamp)
		video, err := media.View(pixels, tensor.HWC, tensor.AutoRange)
		must(t, err)
		must(t, video.ToI420(0, picture))
		encoded, err := encoder.Encode(picture, false)
		must(t, err)
		decoded, err := decoder.Decode(encoded.Data)
		must(t, err)
		if got, ok := reference.ReadStamp(decoded); !ok || got != stamp {
			t.Errorf("frame %d reads as %+v, %v", frame, got, ok)
		}
		if err := reference.CheckColours(decoded, stamp); err != nil {
			t.Errorf("frame %d: %v", frame, err)
		}
		if frame >= fps {
			bits += 8 * len(encoded.Data)
		}
	}
	return bits / (seconds - 1)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStampAndColoursSurviveTheLowestQuality(t *testing.T) {
	for _, size := range []media.Size{{Width: 160, Height: 96}, {Width: 161, Height: 97}, {Width: 200, Height: 150}, {Width: 320, Height: 180}, {Width: 641, Height: 481}} {
		t.Run(size.String(), func(t *testing.T) { throughCodec(t, size, 10_000, 3) })
	}
}

func TestTextureTakesTheBitsItIsOffered(t *testing.T) {
	for _, bitrate := range []int{500_000, 4_000_000} {
		t.Run(fmt.Sprint(bitrate), func(t *testing.T) {
			got := throughCodec(t, media.Size{Width: 832, Height: 480}, bitrate, 4)
			if got < bitrate*8/10 || got > bitrate*12/10 {
				t.Errorf("it took %d bits a second", got)
			}
		})
	}
}
