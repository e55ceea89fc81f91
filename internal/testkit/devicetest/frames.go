package devicetest

import (
	"errors"
	"math"
	"slices"
	"sync"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

func (b *bench) frames(video device.Video) device.Frames {
	b.Helper()
	converted, err := b.device.Frames(video)
	b.must(err)
	return converted
}

// pictures converts several frames at once, each on a goroutine of its own.
func (b *bench) pictures(source media.Frames) []byte {
	b.Helper()
	all, errs := make([][]byte, source.Len()), make([]error, source.Len())
	const atOnce = 8
	var group sync.WaitGroup
	for i := range all {
		if i%atOnce == 0 {
			group.Wait()
		}
		group.Go(func() {
			picture := media.NewI420(source.Size())
			all[i], errs[i] = picture.Pix, source.ToI420(i, picture)
		})
	}
	group.Wait()
	b.must(errors.Join(errs...))
	return slices.Concat(all...)
}

// convertsLikeMedia holds the device to package media, byte for byte.
func (b *bench) convertsLikeMedia(host tensor.Tensor, layout tensor.Layout, rng tensor.Range, skipped int) {
	b.Helper()
	count := len(host.Data) / host.DType.Size()
	array := b.zeros(host.DType, skipped+count).Rows(skipped, count)
	b.must(b.device.Upload(array, host.Data))
	got := b.frames(device.Video{Array: array, Shape: host.Shape, Strides: host.Strides, Layout: layout, Range: rng})
	defer got.Release()
	want, err := media.View(host, layout, rng)
	b.must(err)
	b.same("the I420", b.pictures(got), b.pictures(want))
}

func frames(t *rapid.T, b *bench) {
	dtype := oneOf(t, "dtype", tensor.Uint8, tensor.Float16, tensor.BFloat16, tensor.Float32)
	layout := oneOf(t, "layout", tensor.HWC, tensor.CHW, tensor.THWC, tensor.TCHW, tensor.BTCHW, tensor.BCTHW, tensor.BVTCHW)
	rng := tensor.ByteRange
	if dtype != tensor.Uint8 {
		rng = oneOf(t, "range", tensor.MinusOneOne, tensor.ZeroOne, tensor.ByteRange)
	}
	sizes := map[rune]int{'b': 1, 'v': 1, 'c': 3, 't': size(t, "frames", 3), 'h': size(t, "height", 9)}
	sizes['w'] = size(t, "width", 21) * oneOf(t, "times", 1, 4, 16)
	host := tensor.Tensor{DType: dtype, Strides: make([]int, len(layout))}
	for _, axis := range layout {
		host.Shape = append(host.Shape, sizes[axis])
	}
	padded, count := rapid.IntRange(-len(layout), len(layout)-1).Draw(t, "padded axis"), 1
	for axis, size := range slices.Backward(host.Shape) {
		if axis == padded {
			count += oneOf(t, "padding", 1, 16)
		}
		host.Strides[axis], count = count, count*size
	}
	host.Data = b.noise(count * dtype.Size())
	offset, scale := media.Geometry{Range: rng}.Scaling()
	for i := 0; i < count && dtype != tensor.Uint8; i++ {
		// One in sixteen keeps its random bits, which brings NaN and huge numbers.
		if b.random.IntN(16) > 0 {
			dtype.Store(host.Data[i*dtype.Size():], (b.random.Float32()*300-20)/scale-offset)
		}
	}
	b.convertsLikeMedia(host, layout, rng, oneOf(t, "skipped", 0, 0, 0, 1))
}

// everySample takes every 16-bit float, and the float32 numbers around each step
// between two levels, through every way that a device may read a layout.
func everySample(b *bench) {
	for _, rng := range []tensor.Range{tensor.MinusOneOne, tensor.ZeroOne, tensor.ByteRange} {
		offset, scale := media.Geometry{Range: rng}.Scaling()
		halves, singles := make([]uint16, 1<<16), make([]float32, 256*16)
		for i := range halves {
			halves[i] = uint16(i)
		}
		for i := range singles {
			singles[i] = math.Float32frombits(math.Float32bits(float32(i/16)/scale-offset) + uint32(i%16) - 8)
		}
		for dtype, plane := range map[tensor.DType][]byte{
			tensor.Float16: device.Bytes(halves), tensor.BFloat16: device.Bytes(halves), tensor.Float32: device.Bytes(singles),
		} {
			grey := tensor.Tensor{DType: dtype, Shape: []int{3, len(plane) / dtype.Size() / 256, 256}, Data: slices.Repeat(plane, 3)}
			b.convertsLikeMedia(grey, tensor.CHW, rng, 0)
		}
	}
	for _, dtype := range []tensor.DType{tensor.Uint8, tensor.Float16, tensor.BFloat16, tensor.Float32} {
		for layout, shape := range map[tensor.Layout][]int{tensor.TCHW: {2, 3, 5, 48}, tensor.THWC: {2, 5, 48, 3}} {
			host := tensor.New(dtype, shape...)
			for i := range host.Len() {
				dtype.Store(host.Data[i*dtype.Size():], float32(b.random.IntN(256)))
			}
			b.convertsLikeMedia(host, layout, tensor.ByteRange, 0)
			b.convertsLikeMedia(host, layout, tensor.ByteRange, 1)
		}
	}
}

// largeVideos has a real model's frame, and more frames than a GPU starts blocks for.
func largeVideos(b *bench) {
	for _, shape := range [][]int{{1, 3, 704, 1280}, {1030, 3, 2, 2}} {
		host := tensor.New(tensor.BFloat16, shape...)
		for i := range host.Len() {
			host.DType.Store(host.Data[2*i:], 2*b.random.Float32()-1)
		}
		b.convertsLikeMedia(host, tensor.TCHW, tensor.MinusOneOne, 0)
	}
}

// framesOverlapSteps reads each chunk only after later steps have overwritten its
// source, and drops some unread.
func framesOverlapSteps(b *bench) {
	type chunk struct {
		frames device.Frames
		want   []byte
	}
	video := b.zeros(tensor.Uint8, 4, 6, 16, 3)
	var queue []chunk
	for step := range 40 {
		part := video.Rows(0, 1+b.random.IntN(4))
		host := tensor.Tensor{DType: tensor.Uint8, Shape: part.Shape, Data: b.noise(part.Bytes())}
		b.must(b.device.Upload(part, host.Data))
		want, err := media.View(host, tensor.THWC, tensor.AutoRange)
		b.must(err)
		queue = append(queue, chunk{b.frames(device.Video{Array: part, Layout: tensor.THWC}), b.pictures(want)})
		if len(queue) > 2 {
			if step%3 > 0 {
				b.same("an earlier chunk", b.pictures(queue[0].frames), queue[0].want)
			}
			queue[0].frames.Release()
			queue = queue[1:]
		}
	}
}

// framesAfterNone converts again while a dropped chunk may still be travelling,
// with a video of no frames between the two.
func framesAfterNone(b *bench) {
	array := b.zeros(tensor.Float32, 2, 3, 4, 4)
	b.frames(device.Video{Array: array}).Release()
	b.frames(device.Video{Array: array, Shape: []int{0, 3, 4, 4}, Strides: []int{48, 16, 4, 1}}).Release()
	b.convertsLikeMedia(tensor.Tensor{DType: tensor.Uint8, Shape: []int{2, 3, 4, 4}, Data: b.noise(96)}, tensor.TCHW, tensor.ByteRange, 0)
}

func framesMisuse(b *bench) {
	array := b.zeros(tensor.Float32, 2, 3, 4, 4)
	for cause, video := range map[string]device.Video{
		"has no memory":   {},
		"3 channels":      {Array: array, Layout: tensor.THWC},
		"needs 576 bytes": {Array: array, Shape: []int{3, 3, 4, 4}},
		"needs 592 bytes": {Array: array, Strides: []int{100, 16, 4, 1}},
		"unknown dtype":   {Array: b.zeros(device.Int32, 2, 3, 4, 4)},
		"device memory":   {Array: array, Shape: []int{1 << 10, 3, 1 << 16, 1 << 16}, Strides: []int{0, 0, 0, 0}},
	} {
		_, err := b.device.Frames(video)
		b.refused(err, cause)
	}
	none := b.frames(device.Video{Array: array, Shape: []int{0, 3, 4, 4}, Strides: []int{48, 16, 4, 1}})
	b.refused(none.ToI420(0, media.NewI420(4, 4)), "no frame 0")
	none.Release()
	converted := b.frames(device.Video{Array: array})
	b.refused(converted.ToI420(2, media.NewI420(4, 4)), "no frame 2")
	b.refused(converted.ToI420(0, media.NewI420(6, 4)), "does not fit")
	converted.Release()
	converted.Release()
	b.refused(converted.ToI420(0, media.NewI420(4, 4)), "released")
}
