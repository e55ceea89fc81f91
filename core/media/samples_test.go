package media_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

func TestOneBadSampleIsFoundInAnyLayout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := drawOracle(t)
		if o.tensor.DType == tensor.Uint8 || o.tensor.Len() == 0 {
			return
		}
		// The gaps between samples must not count, nor must the greatest finite values.
		for at := 0; at < len(o.tensor.Data); at += o.tensor.DType.Size() {
			o.tensor.DType.Store(o.tensor.Data[at:], float32(math.NaN()))
		}
		large := float32(0x1p127)
		if o.tensor.DType == tensor.Float16 {
			large = 65504
		}
		index := make([]int, len(o.tensor.Shape))
		locate := func(n int) []int {
			for axis, size := range o.tensor.Shape {
				index[axis], n = n%size, n/size
			}
			return index
		}
		for n := range o.tensor.Len() {
			o.tensor.Set(-large, locate(n)...)
		}
		video, err := media.View(o.tensor, o.layout, o.rng)
		if err != nil {
			t.Fatal(err)
		}
		locate(rapid.IntRange(0, o.tensor.Len()-1).Draw(t, "sample"))
		o.tensor.Set(0.5, index...)
		if low, high, finite := video.Extent(); low > 0.5 || high != 0.5 || !finite || media.NotFinite(video) {
			t.Fatalf("finite frames span %v to %v; finite: %v, NotFinite: %v", low, high, finite, media.NotFinite(video))
		}
		o.tensor.Set(float32(rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}).Draw(t, "value")), index...)
		if _, _, finite := video.Extent(); finite || !media.NotFinite(video) {
			t.Fatalf("sample %v was missed; finite: %v, NotFinite: %v", index, finite, media.NotFinite(video))
		}
	})
}

func TestABadPatchIsFoundInALargeChunk(t *testing.T) {
	source := tensor.New(tensor.Float32, 4, 3, 480, 832)
	video := view(t, source, tensor.TCHW)
	for top := 0; top <= 480-8; top += 59 {
		for _, value := range []float32{float32(math.NaN()), 0} {
			for y := range 8 {
				source.Set(value, top%4, top%3, top+y, 831)
			}
			if got := media.NotFinite(video); got != (value != 0) {
				t.Errorf("with %v in 8 rows from %d, NotFinite is %v", value, top, got)
			}
		}
	}
}

func TestBoundsAreBlackAndWhite(t *testing.T) {
	for rng, want := range map[tensor.Range][2]float32{tensor.MinusOneOne: {-1, 1}, tensor.ZeroOne: {0, 1}, tensor.ByteRange: {0, 255}} {
		if low, high := (media.Geometry{Range: rng}).Bounds(); [2]float32{low, high} != want {
			t.Errorf("%s is %v to %v", rng, low, high)
		}
	}
}

func BenchmarkNotFinite(b *testing.B) {
	source := tensor.New(tensor.Float32, 12, 3, 480, 832)
	clear(source.Data) // Untouched pages would all be the same one.
	video, picture := view(b, source, tensor.TCHW), media.NewI420(832, 480)
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			media.NotFinite(video)
		}
	})
	b.Run("convert", func(b *testing.B) {
		for b.Loop() {
			for index := range video.Len() {
				_ = video.ToI420(index, picture)
			}
		}
	})
}
