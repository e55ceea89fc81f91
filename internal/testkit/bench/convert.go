package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/base/quantile"
)

const chunkFrames = 12

var sizes = []media.Size{{Width: 832, Height: 480}, {Width: 1280, Height: 720}}

//go:embed baselines.py
var baselinesScript string

// pythonBaselines runs one job of baselines.py, which answers with milliseconds by name.
func (b *bench) pythonBaselines(ctx context.Context, args ...string) (times map[string]float64, err error) {
	if err := b.needPython(ctx, "numpy", "torch", "av"); err != nil {
		return nil, err
	}
	printed, err := output(ctx, b.python, append([]string{"-c", baselinesScript}, args...)...)
	if err != nil {
		return nil, err
	}
	return times, json.Unmarshal(printed, &times)
}

func (b *bench) conversions(ctx context.Context) error {
	return errors.Join(b.unlessMissing("RGB24 to I420", b.convertBytes()), b.convertFloats(ctx))
}

func (b *bench) convertBytes() error {
	libyuv, err := loadLibyuv()
	if err != nil {
		return err
	}
	for _, size := range sizes {
		c, err := newChunk(tensor.THWC, tensor.Uint8, chunkFrames, size.Height, size.Width, 3)
		if err != nil {
			return err
		}
		other := media.NewI420(size.Width, size.Height)
		times := takeTurns(c.convert, func(frame int) { libyuv(c.frame(frame), other) })
		// libyuv rounds its averages in two steps.
		if !slices.EqualFunc(c.picture.Pix, other.Pix, func(a, b byte) bool { return max(a, b)-min(a, b) <= 2 }) {
			return errors.New("libyuv made another picture, so the times do not compare")
		}
		b.add(noSlower("RGB24 to I420, "+size.String(), times[0], "libyuv", times[1], 1.1))
	}
	return nil
}

func (b *bench) convertFloats(ctx context.Context) error {
	size := sizes[0]
	python, err := b.pythonBaselines(ctx, "convert", fmt.Sprint(chunkFrames), fmt.Sprint(size.Height), fmt.Sprint(size.Width))
	if err := b.unlessMissing("the PyTorch and numpy conversions", err); err != nil {
		return err
	}
	for _, kind := range []struct {
		dtype   tensor.DType
		speedup float64
	}{{tensor.Float32, 6}, {tensor.BFloat16, 10}} {
		c, err := newChunk(tensor.TCHW, kind.dtype, chunkFrames, 3, size.Height, size.Width)
		if err != nil {
			return err
		}
		// bytes.Count is a vector loop, so it runs at the speed of memory.
		times := takeTurns(c.convert, func(frame int) { c.zeros += bytes.Count(c.frame(frame), []byte{0}) })
		work := fmt.Sprintf("%s TCHW to I420, %v", kind.dtype, size)
		b.add(noSlower(work, times[0], "reading it", times[1], 1.5))
		for _, library := range []string{"PyTorch", "numpy"} {
			if theirs, ok := python[library+" "+string(kind.dtype)]; ok {
				speedup := theirs / times[0]
				b.add(row{"The same", number(speedup) + "x faster", library + ", swscale " + ms(theirs), atLeast(speedup, kind.speedup, "x")})
			}
		}
	}
	return nil
}

// chunk is a tensor of random frames, and the picture that they are converted into.
type chunk struct {
	data    []byte
	video   *media.Video
	picture *media.I420
	zeros   int
}

func newChunk(layout tensor.Layout, dtype tensor.DType, shape ...int) (*chunk, error) {
	source, random := tensor.New(dtype, shape...), rand.New(rand.NewPCG(1, 1))
	for at := 0; at < len(source.Data); at += dtype.Size() {
		sample := 2*random.Float32() - 1
		if dtype == tensor.Uint8 {
			sample = (sample + 1) * 127.5
		}
		dtype.Store(source.Data[at:], sample)
	}
	video, err := media.View(source, layout, tensor.AutoRange)
	if err != nil {
		return nil, err
	}
	c := &chunk{data: source.Data, video: video, picture: media.NewI420(video.Size())}
	return c, video.ToI420(0, c.picture)
}

func (c *chunk) convert(frame int) { _ = c.video.ToI420(frame, c.picture) } // newChunk has tried it

func (c *chunk) frame(index int) []byte {
	size := len(c.data) / chunkFrames
	return c.data[index*size:][:size]
}

// takeTurns passes each kind of work over a chunk in turn, so that all meet the
// same caches and the same noise. It returns their median milliseconds a frame.
func takeTurns(works ...func(frame int)) (medians []float64) {
	const turns = 200
	times := make([][]float64, len(works))
	for range turns {
		for i, work := range works {
			began := time.Now()
			for frame := range chunkFrames {
				work(frame)
			}
			times[i] = append(times[i], time.Since(began).Seconds()*1000/chunkFrames)
		}
	}
	for _, taken := range times {
		medians = append(medians, median(taken))
	}
	return medians
}

func median(values []float64) float64 { return quantile.Of(slices.Sorted(slices.Values(values)), 0.5) }
