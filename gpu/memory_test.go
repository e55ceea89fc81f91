//go:build cuda

package gpu_test

import (
	"errors"
	"strconv"
	"testing"

	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/gpu"
	"github.com/worldtick/worldtick/internal/testkit/devicetest"
)

// freeBytes asks the driver, which also counts what InUse does not.
func freeBytes(t *testing.T) int64 {
	free, _, err := cu.MemInfo()
	must(t, err)
	return free
}

// showKeys allocates five times: a cursor, keys, values, and pictures on both sides of the bus.
func showKeys(on device.Device, window int) (err error) {
	cache, err := kvcache.New(on, kvcache.Config{Window: window, DType: tensor.Float32, KeyShape: []int{1, 3, 2, 2}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cache.Close()) }()
	frames, err := on.Frames(device.Video{Array: cache.Layer(0).Keys})
	if err != nil {
		return err
	}
	defer frames.Release()
	return frames.ToI420(window-1, media.NewI420(2, 2))
}

func TestAFailedAllocationLeavesNothingBehind(t *testing.T) {
	needStandIn(t)
	for nth := 1; nth <= 5; nth++ {
		t.Run(strconv.Itoa(nth), func(t *testing.T) {
			on := devicetest.Open(t, gpu.Open)
			baseline := freeBytes(t)
			t.Setenv("CUDA_STANDIN_OUT_OF_MEMORY", strconv.Itoa(nth))
			if err := showKeys(on, 8); !errors.Is(err, device.ErrOutOfMemory) || freeBytes(t) != baseline {
				t.Fatalf("got %v, with %d bytes still taken", err, baseline-freeBytes(t))
			}
			must(t, showKeys(on, 4))
		})
	}
}

func TestSparePicturesGiveWayToAnAllocation(t *testing.T) {
	needStandIn(t)
	on := devicetest.Open(t, gpu.Open)
	baseline := freeBytes(t)
	must(t, showKeys(on, 8))
	t.Setenv("CUDA_STANDIN_OUT_OF_MEMORY", "1")
	memory, err := on.Alloc(1)
	must(t, err)
	must(t, memory.Free())
	if taken := baseline - freeBytes(t); taken != 0 {
		t.Errorf("%d bytes are still taken", taken)
	}
}
