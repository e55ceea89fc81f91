// Package osthread ties a goroutine to an operating-system thread, unless the
// process has said that its models need none.
package osthread

import (
	"runtime"
	"sync/atomic"
)

// Unneeded is set by a simulator's process while it runs only its built-in
// model. Passing each step to another thread and back costs more than that model's step.
var Unneeded atomic.Bool

// Lock is runtime.LockOSThread, and returns the way to undo it.
func Lock() (unlock func()) {
	if Unneeded.Load() {
		return func() {}
	}
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}
