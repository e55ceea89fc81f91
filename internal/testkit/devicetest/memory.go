package devicetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/tensor"
)

// transfer uploads into views again and again, spoiling the source each time.
func transfer(t *rapid.T, b *bench) {
	want := make([]byte, size(t, "bytes", 5000))
	array := b.zeros(tensor.Uint8, len(want))
	for range size(t, "uploads", 40) {
		first := b.random.IntN(len(want))
		source := b.noise(1 + b.random.IntN(len(want)-first))
		b.must(b.device.Upload(array.Rows(first, len(source)), source))
		copy(want[first:], source)
		clear(source)
	}
	b.same("the array", b.download(array), want)
}

func largeTransfer(b *bench) {
	want := slices.Repeat(b.noise(100_003), 120)
	b.same("the array", b.download(b.upload(want, tensor.Uint8, len(want))), want)
}

func (b *bench) refused(err error, cause string) {
	b.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		b.Fatalf("got error %v, want one with %q", err, cause)
	}
}

type foreignOp struct{}

func (foreignOp) Check(device.Device) error { return nil }

func misuse(b *bench) {
	grid, before := b.normal(tensor.Float32, 2, 4)
	other, row, ids := b.zeros(tensor.Float32, 2, 4), b.zeros(tensor.Float32, 4), b.zeros(device.Int32, 2)
	freed, shifted := b.zeros(tensor.Float32, 2, 4), grid
	b.must(freed.Memory.Free())
	shifted.Offset = 4
	cache := b.cache(cacheConfig(0, 4, tensor.Float32, 0, 2, 4))
	defer func() { b.must(cache.Close()) }()
	layer := cache.Layer(0)
	for cause, op := range map[string]device.Op{
		"has no memory":          &device.Add{Out: other, A: grid},
		"has been freed":         &device.Copy{Out: freed, In: grid},
		"another device":         &device.Copy{Out: device.NewArena(device.NewCPU(0)).Zeros(tensor.Float32, 8), In: grid},
		"outside its 32 bytes":   &device.Copy{Out: other, In: shifted},
		"does not fit":           &device.Copy{Out: other, In: grid.Rows(1, 2)},
		"has no shape":           &device.Copy{Out: other, In: grid.Reshape(7)},
		"must have 8 elements":   &device.RMSNorm{Out: row, In: grid, Gain: row},
		"type must be one of":    &device.Embed{Out: other, IDs: row, Table: grid},
		"overlaps":               &device.Linear{Out: grid.Rows(0, 1), In: grid, Weight: other},
		"must be [outputs 4]":    &device.Linear{Out: other, In: grid, Weight: row},
		"does not repeat":        &device.Add{Out: other, A: grid, B: row.Rows(0, 3)},
		"must have 4 elements":   &device.ArgMax{Out: ids, In: grid.Reshape(4, 2)},
		"with 2 tokens on axis":  &device.Store{Into: layer, Keys: grid.Rows(0, 1), Values: grid},
		"must have the same hea": &device.Attend{Out: other, Queries: row, Over: layer},
		"Paint: Out":             &device.Paint{},
		"from 0 to 2^31-1":       &device.Seek{Cursor: layer.Cursor, Writes: kvcache.Spans{{Slot: -1}}},
		"is not an operation":    foreignOp{},
	} {
		double := &device.Add{Out: grid, A: grid, B: grid}
		b.refused(b.device.Run(double, op), cause)
		_, err := b.device.Record(double, op)
		b.refused(err, cause)
	}
	b.refused(b.device.Upload(grid, make([]byte, 31)), "takes 32 bytes, not 31")
	b.refused(b.device.Download(make([]byte, 33), grid), "takes 32 bytes, not 33")
	_, err := b.device.Alloc(0)
	b.refused(err, "0 bytes")
	b.near(grid, before)
}

func outOfMemory(b *bench) {
	arena := device.NewArena(b.device)
	arena.Zeros(tensor.Float32, 1000)
	arena.Zeros(tensor.Float32, 1<<39)
	if err := arena.Err(); !errors.Is(err, device.ErrOutOfMemory) || b.device.InUse() != 0 {
		b.Fatalf("2 TiB gave %v, and left %d bytes in use", err, b.device.InUse())
	}
	b.near(b.normal(tensor.Float32, 1000))
}

// failingDevice fails one of its allocations.
type failingDevice struct {
	device.Device
	countdown int
}

func (d *failingDevice) Alloc(bytes int) (device.Memory, error) {
	if d.countdown--; d.countdown == 0 {
		return nil, fmt.Errorf("planted: %w", device.ErrOutOfMemory)
	}
	return d.Device.Alloc(bytes)
}

// failedAllocation fails each of a cache's allocations in turn, then retries smaller.
func failedAllocation(b *bench) {
	const layers = 3
	b.zeros(tensor.Uint8, 77)
	for nth := 1; nth <= 1+2*layers; nth++ {
		on, config := &failingDevice{b.device, nth}, cacheConfig(1, 64, tensor.Float32, 0, 2, 8)
		config.Layers = layers
		if _, err := kvcache.New(on, config); !errors.Is(err, device.ErrOutOfMemory) || on.InUse() != 77 {
			b.Fatalf("failing allocation %d gave %v, with %d bytes in use instead of 77", nth, err, on.InUse())
		}
		config.Window /= 2
		cache, err := kvcache.New(on, config)
		b.must(err)
		b.must(cache.Close())
	}
}

func graphKeepsArguments(b *bench) {
	step, steps := b.normal(tensor.Float32, 5)
	sum := b.zeros(tensor.Float32, 5)
	op := device.Add{Out: sum, A: sum, B: step}
	graph, err := b.device.Record(&op)
	b.must(err)
	op.B = sum
	b.near(sum, make([]float64, 5))
	for range 3 {
		b.must(graph.Launch())
	}
	for i := range steps {
		steps[i] *= 3
	}
	b.near(sum, steps)
	b.must(step.Memory.Free())
	b.refused(graph.Launch(), "freed")
	b.must(errors.Join(graph.Free(), graph.Free()))
	b.refused(graph.Launch(), "the graph has been freed")
}

// closing leaves memory, a graph, frames and queued work for Close to clear up.
func closing(b *bench) {
	video := b.zeros(tensor.Float32, 2, 3, 4, 4)
	graph, err := b.device.Record(&device.Add{Out: video, A: video, B: video})
	b.must(err)
	held := b.frames(device.Video{Array: video})
	b.must(errors.Join(graph.Launch(), b.device.Close(), b.device.Close()))
	held.Release()
	_, allocErr := b.device.Alloc(1)
	b.refused(allocErr, "closed")
	b.refused(b.device.Wait(), "closed")
	if graph.Launch() == nil || b.device.Upload(video, make([]byte, video.Bytes())) == nil {
		b.Fatalf("a closed device took work")
	}
	b.must(graph.Free())
}
