// Package devicetest is the one test suite that every device must pass. Its
// oracles are plain lists and float64, and share no code with a device.
package devicetest

import (
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/models/backend"
)

// Run tests the devices that open returns.
func Run(t *testing.T, open backend.Opener) {
	for name, property := range map[string]func(*rapid.T, *bench){
		"Transfer": transfer, "Copy": copies, "Embed": embed, "Add": add, "RMSNorm": rmsNorm, "Linear": linear,
		"ArgMax": argMax, "Paint": paint, "Frames": frames, "Cache": cacheFollowsAList, "Attend": attend,
	} {
		t.Run(name, func(t *testing.T) {
			on := Open(t, open)
			rapid.Check(t, func(t *rapid.T) {
				b := newBench(t, on, rapid.Uint64().Draw(t, "seed"))
				defer b.free()
				property(t, b)
			})
		})
	}
	for name, test := range map[string]func(*bench){
		"LargeTransfer": largeTransfer, "LongArrays": longArrays, "Misuse": misuse, "OutOfMemory": outOfMemory,
		"FailedAllocation": failedAllocation, "GraphKeepsArguments": graphKeepsArguments, "Close": closing,
		"SinkSurvives": sinkSurvives, "AttentionDoesNotAge": attentionDoesNotAge, "WildCursor": wildCursor,
		"EverySample": everySample, "FramesOverlapSteps": framesOverlapSteps, "FramesMisuse": framesMisuse,
		"FramesAfterNone": framesAfterNone, "LargeVideos": largeVideos, "ManyHeads": manyHeads,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, Open(t, open), 1)
			defer b.free()
			test(b)
		})
	}
}

// Open gives a test a device on its own thread, and fails it if memory is left in use.
func Open(t testing.TB, open backend.Opener) device.Device {
	t.Helper()
	runtime.LockOSThread()
	on, err := open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer runtime.UnlockOSThread()
		if left := on.InUse(); left != 0 && !t.Failed() {
			t.Errorf("%d bytes are still in use", left)
		}
		if err := on.Close(); err != nil {
			t.Error(err)
		}
	})
	return on
}

// failer is what testing and rapid have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// bench is one test's device, arrays and random numbers.
type bench struct {
	failer
	device device.Device
	arena  *device.Arena
	random *rand.Rand
}

func newBench(t failer, on device.Device, seed uint64) *bench {
	return &bench{t, on, device.NewArena(on), rand.New(rand.NewPCG(seed, 0))}
}

func (b *bench) free() { b.must(b.arena.Free()) }

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatalf("%v", err)
	}
}

func (b *bench) run(ops ...device.Op) {
	b.Helper()
	b.must(b.device.Run(ops...))
}

func (b *bench) zeros(dtype tensor.DType, shape ...int) device.Array {
	b.Helper()
	array := b.arena.Zeros(dtype, shape...)
	b.must(b.arena.Err())
	return array
}

func (b *bench) upload(data []byte, dtype tensor.DType, shape ...int) device.Array {
	b.Helper()
	array := b.arena.Upload(data, dtype, shape...)
	b.must(b.arena.Err())
	return array
}

func (b *bench) download(array device.Array) []byte {
	b.Helper()
	data := make([]byte, array.Bytes())
	b.must(b.device.Download(data, array))
	return data
}

func (b *bench) noise(count int) []byte {
	data := make([]byte, count)
	for i := range data {
		data[i] = byte(b.random.Uint32())
	}
	return data
}

// normal returns an array of normally distributed numbers, and what it holds after rounding.
func (b *bench) normal(dtype tensor.DType, shape ...int) (device.Array, []float64) {
	host := tensor.New(dtype, shape...)
	for i := range host.Len() {
		dtype.Store(host.Data[i*dtype.Size():], float32(b.random.NormFloat64()))
	}
	return b.upload(host.Data, dtype, shape...), numbers(dtype, host.Data)
}

func numbers(dtype tensor.DType, data []byte) []float64 {
	values := make([]float64, len(data)/dtype.Size())
	for i := range values {
		values[i] = float64(dtype.Load(data[i*dtype.Size():]))
	}
	return values
}

// near wants an array within rounding of the given numbers.
func (b *bench) near(array device.Array, want []float64) {
	b.Helper()
	tolerance := 5e-5
	if array.DType == tensor.BFloat16 {
		tolerance = 5e-3
	}
	got := numbers(array.DType, b.download(array))
	if len(got) != len(want) {
		b.Fatalf("%v has %d numbers, want %d", array, len(got), len(want))
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance*max(1, math.Abs(want[i]))) {
			b.Fatalf("element %d of %v is %v, want %v", i, array, got[i], want[i])
		}
	}
}

func (b *bench) same(what string, got, want []byte) {
	b.Helper()
	if len(got) != len(want) {
		b.Fatalf("%s has %d bytes, want %d", what, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			b.Fatalf("byte %d of %s is %d, want %d", i, what, got[i], want[i])
		}
	}
}

func size(t *rapid.T, label string, most int) int { return rapid.IntRange(1, most).Draw(t, label) }

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}
