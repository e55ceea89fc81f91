package media_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

func view(t testing.TB, source tensor.Tensor, layout tensor.Layout) *media.Video {
	t.Helper()
	video, err := media.View(source, layout, tensor.AutoRange)
	if err != nil {
		t.Fatal(err)
	}
	return video
}

// The expected values come from BT.601's own definition, not from the integer formula.
func TestColourBarsAndGreyRampFollowBT601(t *testing.T) {
	var colours [][3]float64
	for bar := range 16 {
		level := []float64{255, 191}[bar/8]
		colours = append(colours, [3]float64{level * float64(bar&1), level * float64(bar>>1&1), level * float64(bar>>2&1)})
	}
	for grey := range 256 {
		colours = append(colours, [3]float64{float64(grey), float64(grey), float64(grey)})
	}
	source := tensor.New(tensor.Uint8, 2, 2*len(colours), 3)
	for i := range source.Data {
		source.Data[i] = byte(colours[i/6%len(colours)][i%3])
	}
	picture := media.NewI420(2*len(colours), 2)
	if err := view(t, source, tensor.HWC).ToI420(0, picture); err != nil {
		t.Fatal(err)
	}
	back := picture.Image()
	for i, c := range colours {
		luma := (0.299*c[0] + 0.587*c[1] + 0.114*c[2]) / 255
		want := [3]float64{16 + 219*luma, 128 + 224*(c[2]/255-luma)/1.772, 128 + 224*(c[0]/255-luma)/1.402}
		seen := back.RGBAAt(2*i, 1)
		for plane, got := range [3]byte{picture.Y[2*i], picture.U[i], picture.V[i]} {
			if isGrey := c[0] == c[1] && c[1] == c[2]; math.Abs(float64(got)-want[plane]) > 0.75 || isGrey && plane > 0 && got != 128 {
				t.Errorf("%v has %c = %d, want %.2f", c, "YUV"[plane], got, want[plane])
			}
			if channel := [3]byte{seen.R, seen.G, seen.B}[plane]; math.Abs(float64(channel)-c[plane]) > 2 {
				t.Errorf("%v comes back as %v", c, seen)
			}
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	video := view(t, tensor.New(tensor.Uint8, 2, 4, 40, 3), tensor.THWC)
	viewError := func(layout tensor.Layout, rng tensor.Range, shape ...int) error {
		_, err := media.View(tensor.New(tensor.Uint8, shape...), layout, rng)
		return err
	}
	cut := media.NewI420(40, 4)
	cut.V = cut.V[1:]
	for want, err := range map[string]error{
		"3 channels (RGB) on axis 1, not 4": viewError(tensor.TCHW, "", 1, 4, 2, 3),
		"a batch of 1":                      viewError(tensor.BTCHW, "", 2, 1, 3, 2, 2),
		"at least 1 pixel":                  viewError(tensor.CHW, "", 3, 0, 2),
		"declare the layout":                viewError("", "", 3, 2, 2),
		"unknown layout":                    viewError("nchw", "", 1, 3, 2, 2),
		"is for floats":                     viewError("", tensor.ZeroOne, 1, 3, 2, 2),
		"unknown range":                     viewError("", "0..1", 1, 3, 2, 2),
		"no frame 2":                        video.ToI420(2, media.NewI420(40, 4)),
		"no frame -1":                       video.ToRGB(-1, nil),
		"needs 480 bytes":                   video.ToRGB(0, nil),
		"from NewI420(40, 4)":               video.ToI420(0, cut),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestConvertingAllocatesNothing(t *testing.T) {
	for _, dtype := range dtypes {
		video, picture := view(t, tensor.New(dtype, 3, 5, 67), tensor.CHW), media.NewI420(67, 5)
		if count := testing.AllocsPerRun(10, func() { _ = video.ToI420(0, picture) }); count != 0 {
			t.Errorf("%s: %v allocations", dtype, count)
		}
	}
}

func BenchmarkToI420(b *testing.B) {
	for _, size := range []media.Size{{Width: 16, Height: 16}, {Width: 832, Height: 480}} {
		for _, dtype := range dtypes {
			for _, layout := range []tensor.Layout{tensor.TCHW, tensor.THWC} {
				b.Run(fmt.Sprintf("%v/%s/%s", size, dtype, layout), func(b *testing.B) {
					shape := []int{12, 3, size.Height, size.Width}
					if layout == tensor.THWC {
						shape = []int{12, size.Height, size.Width, 3}
					}
					source := tensor.New(dtype, shape...)
					for at := 0; at < len(source.Data); at += dtype.Size() {
						dtype.Store(source.Data[at:], float32(at%199)/100-1)
					}
					video, picture := view(b, source, layout), media.NewI420(size.Width, size.Height)
					b.SetBytes(int64(len(source.Data) / video.Len()))
					for i := 0; b.Loop(); i++ {
						_ = video.ToI420(i%video.Len(), picture)
					}
				})
			}
		}
	}
}

func FuzzSize(f *testing.F) {
	for _, text := range []string{"832x480", " 16 × 9 ", "0x1", "999999999X1", "832x480x3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var size, again media.Size
		if size.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(size.String())); err != nil || again != size || size.Width < 1 || size.Height < 1 {
			t.Errorf("%q reads as %v, and that as %v (error %v)", text, size, again, err)
		}
	})
}
