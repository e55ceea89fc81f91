package codec_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/codec/decode"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// waves draws a textured picture that both moves and changes.
func waves(width, height, frame int) *media.I420 {
	p := media.NewI420(width, height)
	across, down := make([]float64, p.Width), make([]float64, p.Height)
	for x := range across {
		across[x] = math.Sin(float64(x+3*frame)/5) + math.Sin(float64(x*x)/9000-float64(frame))/2
	}
	for y := range down {
		down[y] = 60 * math.Cos(float64(y)/4+float64(frame*y)/300)
	}
	for i := range p.Y {
		p.Y[i] = byte(128 + across[i%p.Width]*down[i/p.Width])
	}
	for i := range p.U {
		p.U[i], p.V[i] = 90, 170
	}
	return p
}

func open(t testing.TB, width, height, bitrate int) (codec.Encoder, *decode.Decoder) {
	t.Helper()
	encoder, err := codec.NewH264(codec.Config{Width: width, Height: height, FPS: 16, Bitrate: bitrate})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(encoder.Close)
	decoder, err := decode.New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(decoder.Close)
	return encoder, decoder
}

func encode(t testing.TB, e codec.Encoder, p *media.I420, keyframe bool) codec.Frame {
	t.Helper()
	frame, err := e.Encode(p, keyframe)
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

func TestPicturesSurviveAtEverySize(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {2, 2}, {14, 16}, {2, 50}, {4096, 2}, {16, 16}, {18, 18}, {160, 96}, {641, 481}, {4096, 2304}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			first := waves(size[0], size[1], 0)
			encoder, decoder := open(t, first.Width, first.Height, 200_000+len(first.Y)*30)
			for i, want := range []*media.I420{first, waves(size[0], size[1], 1), first} {
				got, err := decoder.Decode(encode(t, encoder, want, i == 2).Data)
				if err != nil {
					t.Fatal(err)
				}
				if got.Width != want.Width || got.Height != want.Height {
					t.Fatalf("frame %d is %dx%d", i, got.Width, got.Height)
				}
				var off float64
				for j := range want.Pix {
					off += math.Abs(float64(got.Pix[j]) - float64(want.Pix[j]))
				}
				if off /= float64(len(want.Pix)); off > 2 {
					t.Errorf("frame %d is off by %.1f levels", i, off)
				}
			}
		})
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, config := range map[string]codec.Config{
		"4096x2304":        {Width: 4096, Height: 4096, FPS: 16, Bitrate: 1},
		"sides up to 4096": {Width: 4098, Height: 2, FPS: 16, Bitrate: 1},
		"even":             {Width: 641, Height: 480, FPS: 16, Bitrate: 1},
		"sides must be":    {FPS: 16, Bitrate: 1},
		"NaN fps":          {Width: 2, Height: 2, FPS: math.NaN(), Bitrate: 1},
	} {
		if _, err := codec.NewH264(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
	encoder, _ := open(t, 32, 32, 1e5)
	if _, err := encoder.Encode(waves(16, 16, 0), false); err == nil {
		t.Error("took a picture of another size")
	}
	encoder.Close()
	if _, err := encoder.Encode(waves(32, 32, 0), false); err == nil {
		t.Error("encoded after Close")
	}
}

func TestKeyframesComeOnlyOnRequestAndRepairALoss(t *testing.T) {
	encoder, decoder := open(t, 160, 96, 300_000)
	for i := range 100 {
		encoder.SetRate(100_000+i%7*50_000, 16)
		frame := encode(t, encoder, waves(160, 96, i), i == 50)
		if frame.Keyframe != (i%50 == 0) {
			t.Fatalf("frame %d: keyframe is %v", i, frame.Keyframe)
		}
		if i == 40 {
			continue
		}
		if _, err := decoder.Decode(frame.Data); (err != nil) != (i > 40 && i < 50) {
			t.Fatalf("frame %d: %v", i, err)
		}
	}
}

func TestBitrateFollowsTheTargetWithinASecond(t *testing.T) {
	encoder, _ := open(t, 416, 240, 1e6)
	frame := 0
	for _, target := range []int{1_000_000, 200_000, 600_000} {
		encoder.SetRate(target, 16)
		bits := 0
		for i := range 48 {
			if size := len(encode(t, encoder, waves(416, 240, frame), false).Data); i >= 16 {
				bits += 8 * size
			}
			frame++
		}
		if ratio := float64(bits) / 2 / float64(target); ratio < 0.85 || ratio > 1.1 {
			t.Errorf("got %.2f of %d bit/s", ratio, target)
		}
	}
}

func TestNoiseEncodesAtAnyBitrate(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, bitrate := range []int{1, math.MaxInt32} {
		encoder, decoder := open(t, 320, 240, bitrate)
		picture := media.NewI420(320, 240)
		for i := range 6 {
			_, _ = random.Read(picture.Pix)
			for j := range picture.Pix[:len(picture.Pix)*(i%2)] {
				picture.Pix[j] = -(picture.Pix[j] & 1)
			}
			if _, err := decoder.Decode(encode(t, encoder, picture, i == 3).Data); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAFrameAllocatesNothing(t *testing.T) {
	encoder, decoder := open(t, 160, 96, 300_000)
	pictures, i := []*media.I420{waves(160, 96, 0), waves(160, 96, 1)}, 0
	if allocs := testing.AllocsPerRun(50, func() {
		i++
		if _, err := decoder.Decode(encode(t, encoder, pictures[i%2], false).Data); err != nil {
			t.Fatal(err)
		}
	}); allocs != 0 {
		t.Errorf("%v allocations a frame", allocs)
	}
}

func TestTheLibraryPrintsNothing(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "TestKeyframes|TestNoise").CombinedOutput()
	if err != nil || bytes.Contains(out, []byte("OpenH264")) {
		t.Errorf("%v: %s", err, out)
	}
}

func TestFFprobeReadsSizeAndColour(t *testing.T) {
	ffprobe := needs.Program(t, "ffprobe")
	for _, size := range [][2]int{{642, 482}, {2, 6}} {
		encoder, _ := open(t, size[0], size[1], 1e6)
		probe := exec.CommandContext(t.Context(), ffprobe, "-v", "error", "-f", "h264", "-of", "csv=p=0",
			"-show_entries", "stream=profile,width,height,has_b_frames,color_range,color_space", "-")
		probe.Stdin = bytes.NewReader(encode(t, encoder, waves(size[0], size[1], 0), false).Data)
		out, err := probe.CombinedOutput()
		want := fmt.Sprintf("Constrained Baseline,%d,%d,0,tv,smpte170m", size[0], size[1])
		if got := strings.TrimSpace(string(out)); err != nil || got != want {
			t.Errorf("got %q (%v), want %q", got, err, want)
		}
	}
}

func BenchmarkH264(b *testing.B) {
	for _, size := range []media.Size{{Width: 160, Height: 96}, {Width: 832, Height: 480}, {Width: 1280, Height: 720}} {
		pictures := make([]*media.I420, 32)
		for i := range pictures {
			pictures[i] = waves(size.Width, size.Height, i)
		}
		b.Run(size.String(), func(b *testing.B) {
			encoder, _ := open(b, size.Width, size.Height, size.Width*size.Height*6)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				encode(b, encoder, pictures[i%len(pictures)], false)
			}
		})
	}
}
