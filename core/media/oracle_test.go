package media_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

var (
	dtypes      = []tensor.DType{tensor.Uint8, tensor.Float16, tensor.BFloat16, tensor.Float32}
	floatRanges = []tensor.Range{tensor.MinusOneOne, tensor.ZeroOne, tensor.ByteRange}
	layouts     = []tensor.Layout{tensor.HWC, tensor.CHW, tensor.THWC, tensor.TCHW, tensor.BTCHW, tensor.BCTHW, tensor.BVTCHW}
)

// oracle follows the package comment one sample at a time, and shares no code with the package.
type oracle struct {
	tensor tensor.Tensor
	layout tensor.Layout
	rng    tensor.Range
}

func (o oracle) size(letter string) int {
	if axis := strings.Index(string(o.layout), letter); axis >= 0 {
		return o.tensor.Shape[axis]
	}
	return 1
}

func (o oracle) level(t, x, y, c int) int {
	at := [128]int{'t': t, 'c': c, 'w': min(x, o.size("w")-1), 'h': min(y, o.size("h")-1)}
	var index []int
	for _, letter := range o.layout {
		index = append(index, at[letter])
	}
	value := o.tensor.At(index...)
	switch o.rng {
	case tensor.MinusOneOne:
		value = float32(value+1) * 127.5
	case tensor.ZeroOne:
		value *= 255
	}
	if math.IsNaN(float64(value)) {
		return 0
	}
	return int(min(max(value, 0), 255))
}

func (o oracle) frame(t int) (rgb []byte, picture *media.I420) {
	width, height := o.size("w"), o.size("h")
	picture = media.NewI420(width, height)
	sums := make([][3]int, len(picture.U))
	for y := range picture.Height {
		for x := range picture.Width {
			r, g, b := o.level(t, x, y, 0), o.level(t, x, y, 1), o.level(t, x, y, 2)
			if x < width && y < height {
				rgb = append(rgb, byte(r), byte(g), byte(b))
			}
			picture.Y[y*picture.Width+x] = byte((66*r+129*g+25*b+128)/256 + 16)
			sum := &sums[y/2*picture.Width/2+x/2]
			*sum = [3]int{sum[0] + r, sum[1] + g, sum[2] + b}
		}
	}
	for i, sum := range sums {
		r, g, b := (sum[0]+2)/4, (sum[1]+2)/4, (sum[2]+2)/4
		picture.U[i], picture.V[i] = byte((112*b-74*g-38*r+0x8080)/256), byte((112*r-94*g-18*b+0x8080)/256)
	}
	return rgb, picture
}

// check holds both paths to the oracle, with the tensor read as declared.
func (o oracle) check(t rapid.TB, declared tensor.Layout) {
	video, err := media.View(o.tensor, declared, o.rng)
	if err != nil {
		t.Fatal(err)
	}
	width, height := video.Size()
	if video.Len() != o.size("t") || width != o.size("w") || height != o.size("h") {
		t.Fatalf("%v read as %d frames of %dx%d", o.tensor.Shape, video.Len(), width, height)
	}
	for index := range video.Len() {
		wantRGB, want := o.frame(index)
		rgb := make([]byte, len(wantRGB))
		if err := video.ToRGB(index, rgb); err != nil || !bytes.Equal(rgb, wantRGB) {
			t.Fatalf("frame %d has the wrong RGB (error %v)", index, err)
		}
		for path, convert := range map[string]func(int, *media.I420) error{"chosen": video.ToI420, "portable": video.ToI420Portable} {
			got := media.NewI420(width, height)
			if err := convert(index, got); err != nil {
				t.Fatal(err)
			}
			for i := range want.Pix {
				if got.Pix[i] != want.Pix[i] {
					t.Fatalf("%s %s, %s path: byte %d of frame %d is %d, want %d", o.tensor.DType, o.rng, path, i, index, got.Pix[i], want.Pix[i])
				}
			}
		}
	}
}

// fill writes mostly colours, with some samples at the edge of a level and some of any bits.
func fill(t tensor.Tensor, rng tensor.Range, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	offset, scale := media.Geometry{Range: rng}.Scaling()
	for at := 0; at < len(t.Data); at += t.DType.Size() {
		switch element := t.Data[at:][:t.DType.Size()]; random.IntN(8) {
		case 0:
			copy(element, binary.LittleEndian.AppendUint32(nil, random.Uint32()))
		case 1:
			t.DType.Store(element, []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), 3e9, 40000}[random.IntN(5)])
		case 2, 3:
			edge := float32(random.IntN(256))/scale - offset
			t.DType.Store(element, math.Float32frombits(math.Float32bits(edge)+random.Uint32N(5)-2))
		default:
			t.DType.Store(element, (random.Float32()*280-12)/scale-offset)
		}
	}
}

func drawOracle(t *rapid.T) oracle {
	o := oracle{layout: rapid.SampledFrom(layouts).Draw(t, "layout"), rng: tensor.ByteRange}
	o.tensor.DType = rapid.SampledFrom(dtypes).Draw(t, "dtype")
	if o.tensor.DType != tensor.Uint8 {
		o.rng = rapid.SampledFrom(floatRanges).Draw(t, "range")
	}
	sizes := map[rune]int{
		'b': 1, 'v': 1, 'c': 3, 't': rapid.IntRange(0, 3).Draw(t, "frames"), 'h': rapid.IntRange(1, 9).Draw(t, "height"),
		'w': rapid.OneOf(rapid.IntRange(1, 31), rapid.IntRange(32, 100), rapid.IntRange(95, 290)).Draw(t, "width"),
	}
	var axes []int
	for axis, letter := range o.layout {
		o.tensor.Shape, axes = append(o.tensor.Shape, sizes[letter]), append([]int{axis}, axes...)
	}
	// Memory is row-major, or has gaps, or also has its axes in another order and some broadcast.
	if memory := rapid.IntRange(0, 2).Draw(t, "memory"); memory > 0 {
		if memory == 2 {
			axes = rapid.Permutation(axes).Draw(t, "axes")
		}
		o.tensor.Strides = make([]int, len(axes))
		stride := 1
		for _, axis := range axes {
			if memory == 1 || rapid.IntRange(0, 9).Draw(t, "broadcast") < 9 {
				stride += rapid.SampledFrom([]int{0, 0, 0, 1, 5}).Draw(t, "gap")
				o.tensor.Strides[axis] = stride
				stride *= max(o.tensor.Shape[axis], 1)
			}
		}
	}
	span, _ := o.tensor.Span()
	misaligned := rapid.IntRange(0, 3).Draw(t, "misaligned")
	o.tensor.Data = make([]byte, span+misaligned)[misaligned:]
	fill(o.tensor, o.rng, rapid.Uint64().Draw(t, "seed"))
	return o
}

func TestEveryLayoutTypeSizeAndStrideMatchesTheOracle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 8 {
			o := drawOracle(t)
			o.check(t, o.layout)
		}
	})
}

func TestAutoLayoutGivesATieToTCHW(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.SampledFrom([]int{3, 3, 3, 1, 2, 4, 34}), 4, 4).Draw(t, "shape")
		o := oracle{tensor.New(tensor.Uint8, shape...), tensor.TCHW, tensor.ByteRange}
		fill(o.tensor, o.rng, 1)
		if shape[3] == 3 {
			o.layout = tensor.THWC
			o.check(t, tensor.THWC) // A declared layout is never second-guessed.
		}
		if shape[1] == 3 {
			o.layout = tensor.TCHW
		}
		if shape[1] == 3 || shape[3] == 3 {
			o.check(t, tensor.AutoLayout)
		} else if _, err := media.View(o.tensor, tensor.AutoLayout, o.rng); err == nil {
			t.Fatal("a tensor with no axis of 3 channels was accepted")
		}
	})
}

// The kernels fuse the offset and scale of 16-bit samples. One level of green is
// half a step of luma, so each value is tried beside two reds that are half a step apart.
func TestEverySixteenBitValue(t *testing.T) {
	const values = 1 << 16
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
		for _, rng := range floatRanges {
			source := tensor.New(dtype, 3, 2, values)
			offset, scale := media.Geometry{Range: rng}.Scaling()
			for i := range 2 * values {
				source.Set((0.5+float32(i/values*2))/scale-offset, 0, i/values, i%values)
				binary.LittleEndian.PutUint16(source.Data[2*(2*values+i):], uint16(i))
			}
			oracle{source, tensor.CHW, rng}.check(t, tensor.CHW)
		}
	}
}
