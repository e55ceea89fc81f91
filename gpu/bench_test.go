//go:build cuda

package gpu

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/models/backend/pictures"
	"github.com/worldtick/worldtick/internal/testkit/devicetest"
)

// sized keeps the work small on the stand-in, where the benchmarks only show that they run.
func sized(onGPU, small int) int {
	if os.Getenv("CUDA_STANDIN") != "" {
		return small
	}
	return onGPU
}

// race lets pieces of work take turns, a batch at a time, and returns the microseconds of each.
func race(b *testing.B, on device.Device, work ...func() error) []float64 {
	const batch = 21
	took := make([]float64, len(work))
	round := func() {
		for i, queue := range work {
			var err error
			start := time.Now()
			for range batch {
				err = errors.Join(err, queue())
			}
			if err = errors.Join(err, on.Wait()); err != nil {
				b.Fatal(err)
			}
			took[i] += time.Since(start).Seconds() * 1e6 / batch
		}
	}
	round()
	clear(took)
	for b.Loop() {
		round()
	}
	for i := range took {
		took[i] /= float64(b.N)
	}
	return took
}

// BenchmarkCacheStep races a cache that rolls by copy. Its tokens move through a
// temporary, as in PyTorch, because a copy may not overlap its source.
func BenchmarkCacheStep(b *testing.B) {
	on, chunk := devicetest.Open(b, Open), sized(4680, 2)
	defer on.Close()
	window, kept := 7*chunk, 6*chunk
	cache, err := kvcache.New(on, kvcache.Config{Window: window, DType: tensor.BFloat16, KeyShape: []int{chunk, 12, 128}})
	if err != nil {
		b.Fatal(err)
	}
	arena := device.NewArena(on)
	tokens := func(count int) device.Array { return arena.Zeros(tensor.BFloat16, count, 12, 128) }
	keys, values, temporary := tokens(chunk), tokens(chunk), tokens(kept)
	var roll []device.Op
	for _, fresh := range []device.Array{keys, values} {
		all := tokens(window)
		roll = append(roll, &device.Copy{Out: temporary, In: all.Rows(chunk, kept)},
			&device.Copy{Out: all.Rows(0, kept), In: temporary}, &device.Copy{Out: all.Rows(kept, chunk), In: fresh})
	}
	took := race(b, on,
		func() error { return errors.Join(cache.Begin(cache.Ring().Next()), cache.Write(0, keys, values)) },
		func() error { return errors.Join(arena.Err(), on.Run(roll...)) })
	b.ReportMetric(took[0], "us")
	b.ReportMetric(took[1], "roll-us")
	b.ReportMetric(took[1]/took[0], "x-faster")
}

// BenchmarkConvert races the kernel, without the trip to the host, against a copy
// within the device. Both count bytes read and written, and outgrow the L2 cache.
func BenchmarkConvert(b *testing.B) {
	frames, height, width := sized(48, 1), sized(720, 4), sized(1280, 16)
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.BFloat16, tensor.Uint8} {
		layout, shape := tensor.TCHW, []int{frames, 3, height, width}
		if dtype == tensor.Uint8 {
			layout, shape = tensor.THWC, []int{frames, height, width, 3}
		}
		b.Run(fmt.Sprint(dtype), func(b *testing.B) {
			on := devicetest.Open(b, Open).(*gpu)
			defer on.Close()
			arena := device.NewArena(on)
			video := device.Video{Array: arena.Zeros(dtype, shape...), Layout: layout}
			geometry, err := video.Geometry(on)
			twin, out := arena.Zeros(dtype, shape...), arena.Zeros(tensor.Uint8, frames, pictures.Bytes(geometry))
			if err = errors.Join(arena.Err(), err); err != nil {
				b.Fatal(err)
			}
			took := race(b, on,
				func() error { return on.convert(on.at(&out), out.Shape[1], on.at(&video.Array), &geometry) },
				func() error { return on.Run(&device.Copy{Out: twin, In: video.Array}) })
			converting, copying := float64(twin.Bytes()+out.Bytes())/took[0], float64(2*twin.Bytes())/took[1]
			b.ReportMetric(took[0], "us")
			b.ReportMetric(converting/1000, "GB/s")
			b.ReportMetric(converting/copying, "of-copy-bandwidth")
		})
	}
}
