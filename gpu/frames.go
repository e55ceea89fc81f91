//go:build cuda

package gpu

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/gpu/internal/driver"
	"github.com/worldtick/worldtick/gpu/internal/kernels"
	"github.com/worldtick/worldtick/internal/models/backend/pictures"
)

const maxPictureBuffers = 1024

var i420Kernels = map[tensor.DType]string{
	tensor.Uint8: "i420_uint8", tensor.Float16: "i420_float16", tensor.BFloat16: "i420_bfloat16", tensor.Float32: "i420_float32",
}

// pictureBuffer is room for a chunk's I420 on both sides of the bus. Each picture
// has pages and an event of its own, so the first can be read while the rest travel.
type pictureBuffer struct {
	context      cu.CUContext
	size, stride int
	onDevice     cu.DevicePtr
	pinned       []byte
	converted    cu.Event
	arrived      []cu.Event
	// sent counts the pictures that the latest conversion sent to the host.
	sent     int
	teardown undo

	// lent is the latest loan, and idle is set by whichever goroutine ends it.
	lent *pictures.Frames
	idle atomic.Bool
}

func (b *pictureBuffer) Recycle() { b.idle.Store(true) }

func (b *pictureBuffer) Picture(index int) ([]byte, error) {
	if err := driver.Await(b.context, b.arrived[index]); err != nil {
		return nil, err
	}
	return b.pinned[index*b.stride:][:b.size], nil
}

// picturePool is changed only on the device's thread.
type picturePool []*pictureBuffer

func (p *picturePool) close() (err error) {
	for _, buffer := range *p {
		if buffer.lent != nil {
			buffer.lent.Release()
		}
		err = errors.Join(err, buffer.teardown.run())
	}
	*p = nil
	return err
}

func (d *gpu) Frames(video device.Video) (device.Frames, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	geometry, err := video.Geometry(d)
	if err != nil {
		return nil, err
	}
	// The kernel counts within a picture in 32 bits.
	if 2*float64(geometry.Width)*float64(geometry.Height) > math.MaxInt32 || geometry.Frames > math.MaxInt32 {
		return nil, fmt.Errorf("%w: %d pictures of %dx%d", device.ErrOutOfMemory, geometry.Frames, geometry.Width, geometry.Height)
	}
	buffer, err := d.idleBuffer(max(geometry.Frames, 1), pictures.Bytes(geometry))
	if err != nil {
		return nil, err
	}
	if geometry.Frames > 0 {
		if err := d.fill(buffer, d.at(&video.Array), &geometry); err != nil {
			return nil, errors.Join(err, d.drain())
		}
	}
	buffer.idle.Store(false)
	buffer.lent = pictures.New(geometry, buffer)
	return buffer.lent, nil
}

// dropIdleBuffers frees the buffers that are not lent out, and reports whether there were any.
func (d *gpu) dropIdleBuffers() (bool, error) {
	if !slices.ContainsFunc(d.pool, func(b *pictureBuffer) bool { return b.idle.Load() }) {
		return false, nil
	}
	err := d.drain()
	d.pool = slices.DeleteFunc(d.pool, func(b *pictureBuffer) bool {
		idle := b.idle.Load()
		if idle {
			err = errors.Join(err, b.teardown.run())
		}
		return idle
	})
	return true, err
}

// idleBuffer reuses a buffer if it can, and otherwise replaces those that do not fit.
func (d *gpu) idleBuffer(count, size int) (*pictureBuffer, error) {
	for _, buffer := range d.pool {
		if buffer.idle.Load() && buffer.size == size && len(buffer.arrived) >= count {
			return buffer, nil
		}
	}
	if _, err := d.dropIdleBuffers(); err != nil {
		return nil, err
	}
	if len(d.pool) == maxPictureBuffers {
		return nil, fmt.Errorf("%d chunks of frames are waiting for their Release, which is the limit", len(d.pool))
	}
	buffer := &pictureBuffer{context: d.context, size: size, stride: ceilDiv(size, os.Getpagesize()) * os.Getpagesize()}
	if err := d.equip(buffer, count); err != nil {
		return nil, errors.Join(err, buffer.teardown.run())
	}
	buffer.idle.Store(true)
	d.pool = append(d.pool, buffer)
	return buffer, nil
}

func (d *gpu) equip(b *pictureBuffer, count int) (err error) {
	if b.onDevice, err = d.allocate(count * b.stride); err != nil {
		return err
	}
	b.teardown.push("cuMemFree", func() error { return cu.MemFree(b.onDevice) })
	if b.pinned, err = newPinned(&b.teardown, count*b.stride); err != nil {
		return err
	}
	b.converted, err = newEvent(&b.teardown)
	b.arrived = make([]cu.Event, count)
	for i := 0; i < count && err == nil; i++ {
		b.arrived[i], err = newEvent(&b.teardown)
	}
	return err
}

// fill converts in order with the step, and copies beside the next one.
func (d *gpu) fill(b *pictureBuffer, source int, video *media.Geometry) error {
	// A chunk that was released unread may still be on its way out of this buffer.
	if b.sent > 0 {
		if err := d.compute.Wait(b.arrived[b.sent-1], 0); err != nil {
			return driver.Check("cuStreamWaitEvent", err)
		}
	}
	if err := d.convert(int(b.onDevice), b.stride, source, video); err != nil {
		return err
	}
	if err := b.converted.Record(d.compute); err != nil {
		return driver.Check("cuEventRecord", err)
	}
	if err := d.readback.Wait(b.converted, 0); err != nil {
		return driver.Check("cuStreamWaitEvent", err)
	}
	for i, arrived := range b.arrived[:video.Frames] {
		to, from := unsafe.Pointer(&b.pinned[i*b.stride]), b.onDevice+cu.DevicePtr(i*b.stride)
		if err := cu.MemcpyDtoHAsync(to, from, int64(b.size), d.readback); err != nil {
			return driver.Check("cuMemcpyDtoHAsync", err)
		}
		if err := arrived.Record(d.readback); err != nil {
			return driver.Check("cuEventRecord", err)
		}
	}
	b.sent = video.Frames
	return nil
}

func (d *gpu) convert(out, stride, source int, video *media.Geometry) error {
	access, pixels := rowAccess(source, video)
	groups := ceilDiv(video.Width, pixels) * ceilDiv(video.Height, 2)
	on := threads(groups).withRows(video.Frames)
	on.blocks = ceilDiv(groups, on.threads)
	offset, scale := video.Scaling()
	return d.launch(i420Kernels[video.DType], on, out, source, access, video.Frames, stride,
		video.FrameStride, video.RowStride, video.PixelStride, video.ChannelStride, video.Width, video.Height,
		float(offset), float(scale))
}

// rowAccess says how the kernel can read a row, and how many pixels a thread then takes.
func rowAccess(source int, video *media.Geometry) (access, pixels int) {
	const loadBytes = 16
	pixels = loadBytes / video.DType.Size()
	aligned := source%loadBytes == 0 && (video.Width|video.RowStride|video.FrameStride)%pixels == 0
	switch {
	case aligned && video.PixelStride == 1 && video.ChannelStride%pixels == 0:
		return kernels.Planar, pixels
	case aligned && video.PixelStride == 3 && video.ChannelStride == 1:
		return kernels.Interleaved, pixels
	}
	return kernels.Strided, 2
}
