package kvcache_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/tensor"
)

// What a cache holds is tested on every device, by package devicetest.

func newCache(config kvcache.Config) (device.Device, *kvcache.Cache, device.Array) {
	cpu := device.NewCPU(0)
	cache, err := kvcache.New(cpu, config)
	check(err)
	return cpu, cache, device.NewArena(cpu).Zeros(config.DType, config.KeyShape...)
}

func small() kvcache.Config {
	return kvcache.Config{Sink: 1, Window: 21, DType: tensor.Float32, KeyShape: []int{3, 4}}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got error %v, want one with %q", err, cause)
	}
}

func TestBadConfigs(t *testing.T) {
	for cause, spoil := range map[string]func(*kvcache.Config){
		"no axis 2":          func(c *kvcache.Config) { c.Axis = 2 },
		"no axis -3":         func(c *kvcache.Config) { c.Axis = -3 },
		"no axis 0":          func(c *kvcache.Config) { c.KeyShape = nil },
		"as many tokens":     func(c *kvcache.Config) { c.ValueShape = []int{2, 4} },
		"same rank":          func(c *kvcache.Config) { c.ValueShape = []int{3} },
		"layers, not -1":     func(c *kvcache.Config) { c.Layers = -1 },
		"known element type": func(c *kvcache.Config) { c.DType = "int4" },
		"positive sizes":     func(c *kvcache.Config) { c.ValueShape = []int{3, 0} },
		"widen the window":   func(c *kvcache.Config) { c.Window = 1 },
	} {
		cpu, config := device.NewCPU(0), small()
		spoil(&config)
		_, err := kvcache.New(cpu, config)
		wantError(t, err, cause)
		if cpu.InUse() != 0 {
			t.Errorf("%s left %d bytes in use", cause, cpu.InUse())
		}
	}
}

func TestBadCallsChangeNothing(t *testing.T) {
	_, cache, chunk := newCache(small())
	wantError(t, cache.Write(0, chunk, chunk), "Begin before Write")
	check(cache.Begin(0))
	before := *cache.Ring()
	wantError(t, cache.Write(1, chunk, chunk), "layers 0 to 0")
	wantError(t, cache.Write(0, chunk, chunk.Rows(0, 2)), "with 3 tokens")
	wantError(t, cache.Prefill(nil, nil), "keys for 0")
	wantError(t, cache.Prefill([]device.Array{chunk}, []device.Array{chunk.Reshape(4, 3)}), "its shape must be [3 4]")
	check(cache.Close())
	wantError(t, cache.Begin(1), "freed")
	if *cache.Ring() != before {
		t.Errorf("the ring went from %v to %v", before, cache.Ring())
	}
}

func TestStepAndResetDoNotAllocate(t *testing.T) {
	cpu, cache, chunk := newCache(small())
	data, inUse := make([]byte, chunk.Bytes()), cpu.InUse()
	allocations := testing.AllocsPerRun(10, func() {
		for index := range 20 {
			check(errors.Join(cpu.Upload(chunk, data), cache.Begin(index), cache.Write(0, chunk, chunk)))
		}
		check(cache.Reset())
	})
	if allocations != 0 || cpu.InUse() != inUse {
		t.Errorf("%v allocations, and the device went from %d to %d bytes", allocations, inUse, cpu.InUse())
	}
}

func BenchmarkSmallStep(b *testing.B) {
	_, cache, chunk := newCache(small())
	for index := 0; b.Loop(); index++ {
		check(errors.Join(cache.Begin(index), cache.Write(0, chunk, chunk)))
	}
}

// BenchmarkStep takes turns with its baseline: one copy of the chunk's keys and
// values into rotating slots of equally large buffers.
func BenchmarkStep(b *testing.B) {
	const chunkTokens = 4680
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("window=%dx", times), func(b *testing.B) {
			chunks := 7 * times
			cpu, cache, keys := newCache(kvcache.Config{
				Window: chunks * chunkTokens, DType: tensor.BFloat16, KeyShape: []int{1, chunkTokens, 12, 128}, Axis: 1,
			})
			values, size := device.NewArena(cpu).Zeros(keys.DType, keys.Shape...), keys.Bytes()
			sources := [2][]byte{bytes.Repeat([]byte{1}, size), bytes.Repeat([]byte{2}, size)}
			buffers := [2][]byte{make([]byte, chunks*size), make([]byte, chunks*size)}
			check(errors.Join(cpu.Upload(keys, sources[0]), cpu.Upload(values, sources[1])))
			var stepping, copying time.Duration
			index := 0
			turn := func() {
				start := time.Now()
				check(errors.Join(cache.Begin(index), cache.Write(0, keys, values)))
				middle := time.Now()
				copy(buffers[0][index%chunks*size:], sources[0])
				copy(buffers[1][index%chunks*size:], sources[1])
				stepping, copying, index = stepping+middle.Sub(start), copying+time.Since(middle), index+1
			}
			for range chunks {
				turn()
			}
			stepping, copying = 0, 0
			for b.Loop() {
				turn()
			}
			b.ReportMetric(stepping.Seconds()*1000/float64(b.N), "step-ms")
			b.ReportMetric(copying.Seconds()*1000/float64(b.N), "copy-ms")
			b.ReportMetric(stepping.Seconds()/copying.Seconds(), "step/copy")
		})
	}
}
