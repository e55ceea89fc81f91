//go:build cuda

package gpu

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/gpu/internal/driver"
)

type memory struct {
	device *gpu
	start  cu.DevicePtr
	size   int
}

func (d *gpu) Alloc(bytes int) (device.Memory, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	start, err := d.allocate(bytes)
	if err != nil {
		return nil, err
	}
	if err := driver.Check("cuMemsetD8Async", cu.MemsetD8Async(start, 0, int64(bytes), d.compute)); err != nil {
		return nil, errors.Join(err, driver.Check("cuMemFree", cu.MemFree(start)))
	}
	taken := &memory{d, start, bytes}
	d.memories[taken] = struct{}{}
	d.inUse += bytes
	return taken, nil
}

// allocate gives up the spare picture buffers before it gives up.
func (d *gpu) allocate(bytes int) (cu.DevicePtr, error) {
	if bytes <= 0 {
		return 0, fmt.Errorf("cannot allocate %d bytes", bytes)
	}
	start, err := cu.MemAlloc(int64(bytes))
	if !errors.Is(err, cu.OutOfMemory) {
		return start, driver.Check("cuMemAlloc", err)
	}
	switch dropped, err := d.dropIdleBuffers(); {
	case err != nil:
		return 0, err
	case dropped:
		return d.allocate(bytes)
	}
	free, total, err := cu.MemInfo()
	const mebi = 1 << 20
	return 0, errors.Join(fmt.Errorf("%w: asked for %.1f MiB, and %s has %d of %d MiB free",
		device.ErrOutOfMemory, float64(bytes)/mebi, d.name, free/mebi, total/mebi), driver.Check("cuMemGetInfo", err))
}

func (m *memory) Device() device.Device { return m.device }
func (m *memory) Size() int             { return m.size }

func (m *memory) Free() error {
	if m.size == 0 {
		return nil
	}
	if err := m.device.enter(); err != nil {
		return err
	}
	return errors.Join(driver.Check("cuStreamSynchronize", m.device.compute.Synchronize()), m.destroy())
}

func (m *memory) destroy() error {
	delete(m.device.memories, m)
	m.device.inUse -= m.size
	m.size = 0
	return driver.Check("cuMemFree", cu.MemFree(m.start))
}

// address returns where a checked array starts, or 0 for one that was left out.
func (d *gpu) address(array *device.Array) cu.DevicePtr {
	held, ok := array.Memory.(*memory)
	if !ok {
		return 0
	}
	if d.recording != nil {
		d.recording.uses[held] = struct{}{}
	}
	return held.start + cu.DevicePtr(array.Offset)
}

const (
	stagingSlots = 8
	stagingBytes = 1 << 20
)

// staging is pinned memory that transfers pass through, since Go's memory may
// not be lent to the driver beyond a call. An upload waits only if every slot is busy.
type staging struct {
	slots [stagingSlots]struct {
		bytes []byte
		free  cu.Event
	}
	next int
}

func (s *staging) open(teardown *undo) error {
	pinned, err := newPinned(teardown, stagingSlots*stagingBytes)
	for i := 0; i < stagingSlots && err == nil; i++ {
		s.slots[i].bytes = pinned[i*stagingBytes:][:stagingBytes]
		s.slots[i].free, err = newEvent(teardown)
	}
	return err
}

// take returns a slot that no copy is using. An event never recorded counts as done.
func (s *staging) take() ([]byte, cu.Event, error) {
	slot := &s.slots[s.next]
	s.next = (s.next + 1) % stagingSlots
	return slot.bytes, slot.free, driver.Check("cuEventSynchronize", slot.free.Synchronize())
}

func (d *gpu) Upload(dst device.Array, src []byte) error {
	if err := d.transfer(&dst, src, d.uploadPart); err != nil {
		return fmt.Errorf("upload: %w", err)
	}
	return nil
}

func (d *gpu) Download(dst []byte, src device.Array) error {
	if err := d.transfer(&src, dst, d.downloadPart); err != nil {
		return fmt.Errorf("download: %w", err)
	}
	return nil
}

func (d *gpu) transfer(array *device.Array, host []byte, move func(cu.DevicePtr, []byte) error) error {
	if err := d.enter(); err != nil {
		return err
	}
	if err := array.CheckTransfer(d, host); err != nil {
		return err
	}
	at := d.address(array)
	for part := range slices.Chunk(host, stagingBytes) {
		if err := move(at, part); err != nil {
			return err
		}
		at += stagingBytes
	}
	return nil
}

func (d *gpu) uploadPart(to cu.DevicePtr, part []byte) error {
	slot, free, err := d.staging.take()
	if err != nil {
		return err
	}
	copy(slot, part)
	if err := cu.MemcpyHtoDAsync(to, unsafe.Pointer(&slot[0]), int64(len(part)), d.compute); err != nil {
		return driver.Check("cuMemcpyHtoDAsync", err)
	}
	if err := free.Record(d.compute); err != nil {
		return errors.Join(driver.Check("cuEventRecord", err), d.drain())
	}
	return nil
}

func (d *gpu) downloadPart(from cu.DevicePtr, part []byte) error {
	slot, _, err := d.staging.take()
	if err != nil {
		return err
	}
	if err := cu.MemcpyDtoHAsync(unsafe.Pointer(&slot[0]), from, int64(len(part)), d.compute); err != nil {
		return driver.Check("cuMemcpyDtoHAsync", err)
	}
	if err := d.compute.Synchronize(); err != nil {
		return driver.Check("cuStreamSynchronize", err)
	}
	copy(part, slot)
	return nil
}
