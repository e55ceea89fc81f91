// Package shm lends shared memory to a worker for its frames. The memory has no
// name, so it goes when the last process that holds it does.
package shm

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	maxBuffers = 64
	maxSize    = 16 << 30
)

type state int

const (
	free state = iota
	writing
	reading
)

type buffer struct {
	data  []byte
	used  int
	state state
}

// Pool is one worker's buffers. The zero Pool is ready.
type Pool struct {
	mutex   sync.Mutex
	buffers []*buffer
	closed  bool
}

// Lease is a buffer for the worker to write.
type Lease struct {
	Buffer, Size int
	// File is set if the worker has not seen this memory. The caller closes it.
	File *os.File
	// Copied is set if Take copies the buffer, which must be complete by then.
	Copied bool
}

// Lend returns a buffer of at least that size.
func (p *Pool) Lend(size int) (Lease, error) {
	if size <= 0 || size > maxSize {
		return Lease{}, fmt.Errorf("a buffer of %d bytes was asked for; the limit is %d", size, maxSize)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	id := p.choose(size)
	if p.closed || id < 0 {
		return Lease{}, errors.New("no buffer is free")
	}
	b, lease := p.buffers[id], Lease{Buffer: id, Copied: id == maxBuffers-1}
	if len(b.data) < size {
		var err error
		if lease.File, err = b.remap(size); err != nil {
			return Lease{}, fmt.Errorf("making %d bytes of shared memory: %w", size, err)
		}
	}
	b.state, b.used, lease.Size = writing, size, len(b.data)
	return lease, nil
}

// choose prefers the smallest free buffer that fits, then one to regrow, then a new one.
func (p *Pool) choose(size int) int {
	fits, small := -1, -1
	for id, b := range p.buffers {
		switch {
		case b.state != free:
		case len(b.data) < size:
			small = id
		case fits < 0 || len(b.data) < len(p.buffers[fits].data):
			fits = id
		}
	}
	if fits >= 0 {
		return fits
	}
	if small >= 0 || len(p.buffers) == maxBuffers {
		return small
	}
	p.buffers = append(p.buffers, &buffer{})
	return len(p.buffers) - 1
}

// Take returns what the worker wrote, which stays valid until release, even past Close.
func (p *Pool) Take(id int) (data []byte, release func(), err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if id < 0 || id >= len(p.buffers) || p.buffers[id].state != writing {
		return nil, nil, fmt.Errorf("buffer %d is not leased", id)
	}
	b := p.buffers[id]
	if id == maxBuffers-1 {
		// The last buffer is never held, so a slow reader cannot stop the worker.
		b.state = free
		return bytes.Clone(b.data[:b.used]), func() {}, nil
	}
	b.state = reading
	return b.data[:b.used:b.used], sync.OnceFunc(func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.put(b)
	}), nil
}

// Recall takes back what was lent and never handed over.
func (p *Pool) Recall() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, b := range p.buffers {
		if b.state != reading {
			p.put(b)
		}
	}
}

// Close frees each buffer as soon as nobody reads it.
func (p *Pool) Close() {
	p.mutex.Lock()
	p.closed = true
	p.mutex.Unlock()
	p.Recall()
}

func (p *Pool) put(b *buffer) {
	b.state = free
	if p.closed {
		b.unmap()
	}
}

func (b *buffer) remap(size int) (*os.File, error) {
	file, err := newFile(size)
	if err != nil {
		return nil, err
	}
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	b.unmap()
	b.data = data
	return file, nil
}

func (b *buffer) unmap() {
	if b.data != nil {
		_ = unix.Munmap(b.data) // It fails only for memory that Mmap did not return.
		b.data = nil
	}
}
