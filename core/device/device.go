// Package device is what a compute back end offers a model, and the back end
// that runs on the CPU.
//
// Work is a list of operations on arrays in the device's memory. A device does
// it in the order given and may return before it is done; Download and Wait
// block until it is. A list that repeats can be recorded once and replayed.
//
// A device belongs to the thread that opened it, so open it in a model's Load.
// Only Frames may be used from other goroutines.
//
// A model needs Arena, the operations and Video. The methods Check, CheckTransfer,
// Factor, Geometry, Split and Words are for whoever implements Device, as package
// gpu does: with them every back end refuses the same things and reads the rest alike.
package device

import "errors"

// ErrOutOfMemory is in the chain of an error that a smaller request might avoid.
// The device stays usable.
var ErrOutOfMemory = errors.New("out of device memory")

// Device is a compute back end.
type Device interface {
	// Name describes the device to a person.
	Name() string
	// Alloc returns memory that is filled with zeros. Arena is handier.
	Alloc(bytes int) (Memory, error)
	// InUse returns how many bytes Alloc has handed out that are not yet freed.
	InUse() int
	// Upload fills dst, after the work queued so far. src is free to reuse on return.
	Upload(dst Array, src []byte) error
	// Download waits for the work queued so far, and reads src.
	Download(dst []byte, src Array) error
	// Run queues operations. If one fails its Check, none is queued.
	Run(ops ...Op) error
	// Record prepares operations for replay without running them. A replay
	// reads what the arrays hold at that time.
	Record(ops ...Op) (Graph, error)
	// Frames queues the conversion of a video to I420. Later work may
	// overwrite the video at once.
	Frames(video Video) (Frames, error)
	// Wait returns when all queued work is done.
	Wait() error
	// Close frees all that is left on the device. It may be called twice.
	Close() error
}

// Memory is one allocation on a device.
type Memory interface {
	// Device returns the device that it came from.
	Device() Device
	// Size returns its bytes, or 0 once it is freed.
	Size() int
	// Free gives it back when queued work no longer needs it. It may be called twice.
	Free() error
}

// Graph is a recorded list of operations.
type Graph interface {
	// Launch queues the operations.
	Launch() error
	// Free may be called twice.
	Free() error
}
