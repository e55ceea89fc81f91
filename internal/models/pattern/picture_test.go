package pattern

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

var dtypes = []tensor.DType{tensor.Uint8, tensor.Float16, tensor.BFloat16, tensor.Float32}

var anyStamp = rapid.Custom(func(t *rapid.T) Stamp {
	return Stamp{
		Rollout: rapid.Uint8().Draw(t, "rollout"),
		Frame:   rapid.Uint32Max(FrameMask).Draw(t, "frame"),
		Keys:    Keys(rapid.Uint16Max(1023).Draw(t, "keys")),
		Event:   rapid.SampledFrom(events).Draw(t, "event"),
		Seq:     rapid.Uint32Max(SeqMask).Draw(t, "seq"),
	}
})

func anySize(least, most int) *rapid.Generator[media.Size] {
	return rapid.Custom(func(t *rapid.T) media.Size {
		side := rapid.IntRange(least, most)
		return media.Size{Width: side.Draw(t, "width"), Height: side.Draw(t, "height")}
	})
}

func TestStampAndColoursAreReadBackAtAnySize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, stamp := anySize(1, 200).Draw(t, "size"), anyStamp.Draw(t, "stamp")
		reference := NewReference(size)
		picture := toI420(reference.Draw(nil, stamp), size)
		if err := reference.CheckColours(picture, stamp); err != nil {
			t.Fatal(err)
		}
		got, ok := reference.ReadStamp(picture)
		if ok != (reference.StampCell() > 0) || ok && got != stamp {
			t.Fatalf("read %+v, %v with cells of %d", got, ok, reference.StampCell())
		}
	})
}

func TestEveryLayoutAndDTypeConvertsToTheReference(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		options := instant()
		options.Size = anySize(1, 300).Draw(r, "size")
		options.Layout = rapid.SampledFrom(chunkLayouts).Draw(r, "layout")
		options.DType = rapid.SampledFrom(dtypes).Draw(r, "dtype")
		var stamps []Stamp
		chunk, err := start(t, options, collect(&stamps)).Step(t.Context(), idleStep(0, 2))
		if err != nil {
			r.Fatal(err)
		}
		video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
		if err != nil || video.Len() != len(stamps) {
			r.Fatalf("%d stamps, error %v", len(stamps), err)
		}
		for i, stamp := range stamps {
			want := NewReference(options.Size).Draw(nil, stamp)
			got := make([]byte, len(want))
			if err := video.ToRGB(i, got); err != nil || !bytes.Equal(got, want) {
				r.Fatalf("frame %d differs, error %v", i, err)
			}
		}
	})
}

func TestEveryLevelConvertsExactly(t *testing.T) {
	for _, dtype := range dtypes {
		grey := tensor.Tensor{DType: dtype, Shape: []int{1, 256, 3}, Strides: []int{256, 1, 0}, Data: encodeLevels(dtype)}
		video, err := media.View(grey, tensor.HWC, tensor.AutoRange)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, 256*3)
		if err := video.ToRGB(0, got); err != nil {
			t.Fatal(err)
		}
		for level := range 256 {
			if int(got[level*3]) != level {
				t.Errorf("%s turns level %d into %d", dtype, level, got[level*3])
			}
		}
	}
}

func TestUsualSizesHoldAStamp(t *testing.T) {
	for size, want := range map[media.Size]int{
		{Width: 16, Height: 16}: 1, {Width: 160, Height: 96}: 8, {Width: 832, Height: 480}: 16, {Width: 3, Height: 4}: 0,
	} {
		if got := NewReference(size).StampCell(); got != want {
			t.Errorf("%v has cells of %d, want %d", size, got, want)
		}
	}
}

func TestDamagedStampIsRefused(t *testing.T) {
	good := Stamp{Frame: 77, Seq: 5}.encode()
	for first := range stampBits {
		for second := range first + 1 {
			bits := good
			bits[first/8] ^= 1 << (first % 8)
			if second != first {
				bits[second/8] ^= 1 << (second % 8)
			}
			if stamp, ok := bits.decode(); ok {
				t.Errorf("with bits %d and %d flipped it reads as %+v", first, second, stamp)
			}
		}
	}
	if _, ok := new(code).decode(); ok {
		t.Error("a black picture has a valid stamp")
	}
}

func TestWrongPicturesFailTheColourCheck(t *testing.T) {
	size := DefaultOptions().Size
	reference := NewReference(size)
	for name, spoil := range map[string]func(*media.I420){
		"band of the other colour": func(p *media.I420) { *p = *toI420(reference.Draw(nil, Stamp{Keys: forward}), size) },
		"chroma swapped":           func(p *media.I420) { p.U, p.V = p.V, p.U },
		"other size":               func(p *media.I420) { *p = *media.NewI420(162, 96) },
		"range limited twice": func(p *media.I420) {
			for i, level := range p.Y {
				p.Y[i] = byte(16 + int(level)*219/255)
			}
		},
		"full range": func(p *media.I420) {
			for i, level := range p.Y {
				p.Y[i] = byte((int(level) - 16) * 255 / 219)
			}
		},
	} {
		picture := toI420(reference.Draw(nil, Stamp{}), size)
		if spoil(picture); reference.CheckColours(picture, Stamp{}) == nil {
			t.Errorf("%s passed", name)
		}
	}
}

func TestLayoutTieCanBeSeen(t *testing.T) {
	options := instant()
	options.Size, options.DType = media.Size{Width: 3, Height: 4}, "uint8"
	chunk, err := start(t, options, Hooks{}).Step(t.Context(), idleStep(0, 1))
	if err != nil {
		t.Fatal(err)
	}
	if bytes.Equal(chunk.Tensor.Data, NewReference(options.Size).Draw(nil, Stamp{})) {
		t.Error("TCHW read as THWC gives the right bytes")
	}
}

func BenchmarkStep(b *testing.B) {
	for _, size := range []media.Size{{Width: 16, Height: 16}, {Width: 160, Height: 96}, {Width: 832, Height: 480}} {
		b.Run(size.String(), func(b *testing.B) {
			options := instant()
			options.Size = size
			rollout, step := start(b, options, Hooks{}), idleStep(0, options.Frames)
			b.ReportAllocs()
			for b.Loop() {
				chunk, err := rollout.Step(b.Context(), step)
				if err != nil {
					b.Fatal(err)
				}
				chunk.Release()
			}
		})
	}
}
