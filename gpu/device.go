//go:build cuda

package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"syscall"

	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/gpu/internal/driver"
	"github.com/worldtick/worldtick/gpu/internal/kernels"
	"github.com/worldtick/worldtick/gpu/internal/nvrtc"
)

var errClosed = errors.New("the device is closed")

type gpu struct {
	name    string
	thread  int
	closed  bool
	context cu.CUContext
	// All work runs on compute. Pictures leave on readback, beside the next step.
	compute, readback cu.Stream
	launcher
	staging staging
	pool    picturePool

	inUse    int
	memories map[*memory]struct{}
	graphs   map[*graph]struct{}
	teardown undo
}

// undo releases resources in the reverse of the order in which they were taken.
type undo []func() error

func (u *undo) push(call string, release func() error) {
	*u = append(*u, func() error { return driver.Check(call, release()) })
}

func (u *undo) run() (err error) {
	for _, release := range slices.Backward(*u) {
		err = errors.Join(err, release())
	}
	*u = nil
	return err
}

// Open returns the first GPU in CUDA_VISIBLE_DEVICES, and compiles the kernels for
// it. The calling goroutine stays on its thread until Close, and calls from any
// other are refused. The context is the primary one, which CUDA libraries share.
func Open() (device.Device, error) {
	runtime.LockOSThread()
	d := &gpu{thread: syscall.Gettid(), memories: map[*memory]struct{}{}, graphs: map[*graph]struct{}{}}
	if err := d.open(); err != nil {
		defer runtime.UnlockOSThread()
		return nil, fmt.Errorf("opening the GPU: %w", errors.Join(err, d.teardown.run()))
	}
	return d, nil
}

func (d *gpu) open() error {
	major, err := driver.Init()
	if err != nil {
		return fmt.Errorf("%w; check nvidia-smi and CUDA_VISIBLE_DEVICES, or choose --backend cpu", err)
	}
	if major < nvrtc.OldestMajor {
		return fmt.Errorf("the driver supports CUDA %d; install one for CUDA %d or later", major, nvrtc.OldestMajor)
	}
	card, err := cu.GetDevice(0)
	if err != nil {
		return driver.Check("cuDeviceGet", err)
	}
	if d.name, err = card.Name(); err != nil {
		return driver.Check("cuDeviceGetName", err)
	}
	capability, err := card.Attributes(cu.ComputeCapabilityMajor, cu.ComputeCapabilityMinor)
	if err != nil {
		return driver.Check("cuDeviceGetAttribute", err)
	}
	image, err := kernels.Image(major, capability[0]*10+capability[1])
	if err != nil {
		return err
	}
	if d.context, err = card.RetainPrimaryCtx(); err != nil {
		return driver.Check("cuDevicePrimaryCtxRetain", err)
	}
	d.teardown.push("cuDevicePrimaryCtxRelease", card.ReleasePrimaryCtx)
	if err := d.enter(); err != nil {
		return err
	}
	// Releasing a context does not take it off the thread.
	d.teardown.push("cuCtxSetCurrent", func() error { return cu.SetCurrentContext(cu.CUContext{}) })
	// A stream that is not NonBlocking would wait for other libraries' default stream.
	for _, stream := range []*cu.Stream{&d.compute, &d.readback} {
		if *stream, err = cu.MakeStream(cu.NonBlocking); err != nil {
			return driver.Check("cuStreamCreate", err)
		}
		d.teardown.push("cuStreamDestroy", stream.Destroy)
	}
	if err := d.load(image); err != nil {
		return err
	}
	return d.staging.open(&d.teardown)
}

// enter begins every call that reaches the driver.
func (d *gpu) enter() error {
	if err := d.checkThread(); err != nil {
		return err
	}
	if d.closed {
		return errClosed
	}
	// Another library on this thread may have changed the context.
	return driver.Check("cuCtxSetCurrent", cu.SetCurrentContext(d.context))
}

func (d *gpu) checkThread() error {
	if syscall.Gettid() != d.thread {
		return errors.New("the GPU was called from another thread than the one that opened it; open it in the model's Load")
	}
	return nil
}

func (d *gpu) Name() string { return d.name }
func (d *gpu) InUse() int   { return d.inUse }

func (d *gpu) Wait() error {
	if err := d.enter(); err != nil {
		return err
	}
	return d.drain()
}

func (d *gpu) drain() error {
	return errors.Join(
		driver.Check("cuStreamSynchronize", d.compute.Synchronize()),
		driver.Check("cuStreamSynchronize", d.readback.Synchronize()),
	)
}

// Close goes on after a failure, to free as much as it can.
func (d *gpu) Close() error {
	if d.closed {
		return nil
	}
	if err := d.checkThread(); err != nil {
		return err
	}
	defer runtime.UnlockOSThread()
	err := errors.Join(d.enter(), d.drain(), d.pool.close())
	for graph := range d.graphs {
		err = errors.Join(err, graph.destroy())
	}
	for memory := range d.memories {
		err = errors.Join(err, memory.destroy())
	}
	d.closed = true
	return errors.Join(err, d.teardown.run())
}

// newEvent returns an event whose waiter sleeps rather than spins.
func newEvent(teardown *undo) (cu.Event, error) {
	event, err := cu.MakeEvent(cu.DisableTiming | cu.BlockingSyncEvent)
	if err != nil {
		return event, driver.Check("cuEventCreate", err)
	}
	teardown.push("cuEventDestroy", func() error { return cu.DestroyEvent(&event) })
	return event, nil
}

func newPinned(teardown *undo, bytes int) ([]byte, error) {
	pinned, err := driver.AllocPinned(bytes)
	if err == nil {
		teardown.push("cuMemFreeHost", func() error { return driver.FreePinned(pinned) })
	}
	return pinned, err
}
