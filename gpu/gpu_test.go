//go:build cuda

package gpu_test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/gpu"
	"github.com/worldtick/worldtick/internal/testkit/devicetest"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

func TestSuite(t *testing.T) { devicetest.Run(t, gpu.Open) }

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got error %v, want one with %q", err, cause)
	}
}

func needStandIn(t *testing.T) {
	if os.Getenv("CUDA_STANDIN") == "" {
		t.Skip("only the stand-in driver can fail on request")
	}
}

func TestOtherThreadsAreRefused(t *testing.T) {
	on := devicetest.Open(t, gpu.Open)
	arena := device.NewArena(on)
	array := arena.Zeros(tensor.Float32, 1, 3, 2, 2)
	graph, err := on.Record(&device.Add{Out: array, A: array, B: array})
	if err != nil {
		t.Fatal(err)
	}
	results := make(chan []error)
	go func() {
		_, allocErr := on.Alloc(1)
		_, recordErr := on.Record()
		_, framesErr := on.Frames(device.Video{Array: array})
		host := make([]byte, array.Bytes())
		results <- []error{
			allocErr, recordErr, framesErr, on.Run(), on.Wait(), on.Upload(array, host), on.Download(host, array),
			graph.Launch(), graph.Free(), array.Memory.Free(), on.Close(),
		}
	}()
	for _, err := range <-results {
		wantError(t, err, "another thread")
	}
	if err := errors.Join(graph.Launch(), arena.Free()); err != nil {
		t.Error(err)
	}
}

func TestFramesOutliveTheDeviceSafely(t *testing.T) {
	first, second := devicetest.Open(t, gpu.Open), devicetest.Open(t, gpu.Open)
	frames, err := first.Frames(device.Video{Array: device.NewArena(first).Zeros(tensor.Float32, 1, 3, 2, 2)})
	if err = errors.Join(err, first.Close(), workload(second)); err != nil {
		t.Fatal(err)
	}
	wantError(t, frames.ToI420(0, media.NewI420(2, 2)), "device closed")
	if err := second.Close(); err != nil {
		t.Error(err)
	}
}

// workload reaches every driver call that an open device makes, and leaves the tidying to Close.
func workload(on device.Device) error {
	cache, err := kvcache.New(on, kvcache.Config{Window: 2, DType: tensor.Float32, KeyShape: []int{1, 12}})
	if err != nil {
		return err
	}
	arena := device.NewArena(on)
	chunk, video := arena.Upload(make([]byte, 48), tensor.Float32, 1, 12), arena.Zeros(tensor.Float32, 2, 3, 2, 2)
	if err := arena.Err(); err != nil {
		return err
	}
	graph, err := on.Record(
		&device.Store{Into: cache.Layer(0), Keys: chunk, Values: chunk}, &device.Copy{Out: video.Rows(0, 1), In: chunk})
	if err != nil {
		return err
	}
	err = errors.Join(cache.Begin(0), graph.Launch(), on.Download(make([]byte, 48), chunk))
	for _, count := range []int{1, 2, 2, 1} {
		frames, framesErr := on.Frames(device.Video{Array: video.Rows(0, count)})
		if err = errors.Join(err, framesErr); framesErr == nil {
			err = errors.Join(err, frames.ToI420(0, media.NewI420(2, 2)))
			frames.Release()
		}
	}
	return errors.Join(err, graph.Free(), on.Wait(), arena.Free())
}

// TestEveryStatusIsChecked fails the first driver call, then the second, and so on.
// The stand-in ends the process if a failure leaks anything.
func TestEveryStatusIsChecked(t *testing.T) {
	needStandIn(t)
	const moreThanAll = 300
	var reported int
	for nth := 1; nth <= moreThanAll; nth++ {
		t.Setenv("CUDA_STANDIN_FAIL", strconv.Itoa(nth))
		on, err := gpu.Open()
		if err == nil {
			err = errors.Join(workload(on), on.Close())
		}
		t.Setenv("CUDA_STANDIN_FAIL", "")
		if _, active, stateErr := cu.Device(0).PrimaryCtxState(); active != 0 || stateErr != nil {
			t.Fatalf("after failing call %d (%v) the context is still held: %v", nth, err, stateErr)
		}
		if strings.Contains(fmt.Sprint(err), "planted failure") {
			if reported++; reported != nth {
				t.Fatalf("the failure of call %d was not reported", reported)
			}
		} else if err != nil {
			t.Fatalf("failing call %d gave %v", nth, err)
		}
	}
	if t.Logf("%d calls", reported); reported < 100 || reported == moreThanAll {
		t.Errorf("%d calls failed, which cannot be all of them", reported)
	}
}
