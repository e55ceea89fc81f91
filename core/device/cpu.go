package device

import (
	"errors"
	"fmt"
	"reflect"
)

const defaultCPULimit = 16 << 30

var errClosed = errors.New("the device is closed")

// cpu does all work before it returns, on the calling thread.
type cpu struct {
	limit, inUse int
	closed       bool
	attention    attentionScratch
	spare        chan *cpuPictures
}

// NewCPU returns the device that needs no accelerator. Go cannot recover from
// running out of memory, so Alloc refuses to go past limit bytes. 0 means 16 GiB.
func NewCPU(limit int) Device {
	if limit <= 0 {
		limit = defaultCPULimit
	}
	return &cpu{limit: limit, spare: make(chan *cpuPictures, spareBuffers)}
}

func (c *cpu) Name() string { return "CPU" }
func (c *cpu) InUse() int   { return c.inUse }

func (c *cpu) Wait() error {
	if c.closed {
		return errClosed
	}
	return nil
}

func (c *cpu) Close() error {
	c.closed, c.inUse = true, 0
	return nil
}

type cpuMemory struct {
	device *cpu
	data   []byte
}

func (c *cpu) Alloc(bytes int) (Memory, error) {
	switch {
	case c.closed:
		return nil, errClosed
	case bytes <= 0:
		return nil, fmt.Errorf("cannot allocate %d bytes", bytes)
	case bytes > c.limit-c.inUse:
		return nil, fmt.Errorf("%w: asked for %d bytes with %d of the CPU's limit of %d in use",
			ErrOutOfMemory, bytes, c.inUse, c.limit)
	}
	c.inUse += bytes
	aligned := make([]uint64, (bytes+7)/8)
	return &cpuMemory{c, view[byte](aligned)[:bytes]}, nil
}

func (m *cpuMemory) Device() Device { return m.device }

func (m *cpuMemory) Size() int {
	if m.device.closed {
		return 0
	}
	return len(m.data)
}

func (m *cpuMemory) Free() error {
	m.device.inUse -= m.Size()
	m.data = nil
	return nil
}

// elements returns the contents of an array that has passed its Check.
func elements[T byte | int32 | uint16 | float32](array *Array) []T {
	memory, ok := array.Memory.(*cpuMemory)
	if !ok {
		return nil
	}
	return view[T](memory.data[array.Offset:][:array.Bytes()])
}

func (c *cpu) Upload(dst Array, src []byte) error {
	if err := dst.CheckTransfer(c, src); err != nil {
		return fmt.Errorf("upload: %w", err)
	}
	copy(elements[byte](&dst), src)
	return nil
}

func (c *cpu) Download(dst []byte, src Array) error {
	if err := src.CheckTransfer(c, dst); err != nil {
		return fmt.Errorf("download: %w", err)
	}
	copy(dst, elements[byte](&src))
	return nil
}

// cpuOp is an Op that the CPU can run.
type cpuOp interface{ runOn(*cpu) }

func (c *cpu) check(ops []Op) error {
	for _, op := range ops {
		if _, known := op.(cpuOp); !known {
			return fmt.Errorf("%T is not an operation of package device", op)
		}
		if err := op.Check(c); err != nil {
			return err
		}
	}
	return c.Wait()
}

func (c *cpu) Run(ops ...Op) error {
	if err := c.check(ops); err != nil {
		return err
	}
	for _, op := range ops {
		op.(cpuOp).runOn(c)
	}
	return nil
}

type cpuGraph struct {
	device *cpu
	ops    []Op
}

func (c *cpu) Record(ops ...Op) (Graph, error) {
	if err := c.check(ops); err != nil {
		return nil, err
	}
	// A GPU's graph keeps its arguments as they were recorded, so this one does too.
	copies := make([]Op, len(ops))
	for i, op := range ops {
		fields := reflect.ValueOf(op).Elem()
		duplicate := reflect.New(fields.Type())
		duplicate.Elem().Set(fields)
		copies[i] = duplicate.Interface().(Op)
	}
	return &cpuGraph{c, copies}, nil
}

func (g *cpuGraph) Launch() error {
	if g.ops == nil {
		return errors.New("the graph has been freed")
	}
	return g.device.Run(g.ops...)
}

func (g *cpuGraph) Free() error {
	g.ops = nil
	return nil
}
