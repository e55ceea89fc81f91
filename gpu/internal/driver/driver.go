//go:build cuda

// Package driver adds to gorgonia.org/cu what it lacks: graph capture and launch,
// pinned memory, and errors in the driver's own words.
package driver

/*
#cgo LDFLAGS: -lcuda
#define WORLDTICK_REAL_CUINIT
#include <cuda.h>
*/
import "C"

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/core/device"
)

// Check names the call that an error from package cu came from.
func Check(call string, err error) error {
	// cu's errors are status codes, of a type that it does not export.
	if code := reflect.ValueOf(err); code.CanInt() {
		return check(call, C.CUresult(code.Int()))
	}
	return err
}

func check(call string, status C.CUresult) error {
	if status == C.CUDA_SUCCESS {
		return nil
	}
	if status == C.CUDA_ERROR_OUT_OF_MEMORY {
		return fmt.Errorf("%s: %w", call, device.ErrOutOfMemory)
	}
	var text *C.char
	if C.cuGetErrorString(status, &text) != C.CUDA_SUCCESS {
		return fmt.Errorf("%s: CUDA error %d", call, int(status))
	}
	return fmt.Errorf("%s: %s (CUDA error %d)", call, C.GoString(text), int(status))
}

// Init starts the driver, and returns the major version of CUDA that it supports.
func Init() (major int, err error) {
	if err := check("cuInit", C.cuInit(0)); err != nil {
		return 0, err
	}
	var version C.int
	err = check("cuDriverGetVersion", C.cuDriverGetVersion(&version))
	return int(version) / 1000, err
}

// AllocPinned returns host memory that a copy can use while the host goes on.
func AllocPinned(bytes int) ([]byte, error) {
	var start unsafe.Pointer
	if err := check("cuMemHostAlloc", C.cuMemHostAlloc(&start, C.size_t(bytes), 0)); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), bytes), nil
}

// FreePinned frees what AllocPinned returned.
func FreePinned(memory []byte) error {
	return Check("cuMemFreeHost", cu.MemFreeHost(unsafe.Pointer(&memory[0])))
}

// Await waits for an event from any goroutine, whose thread borrows the context meanwhile.
func Await(context cu.CUContext, event cu.Event) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := Check("cuCtxPushCurrent", cu.PushCurrentCtx(context)); err != nil {
		return err
	}
	err := Check("cuEventSynchronize", event.Synchronize())
	_, popErr := cu.PopCurrentCtx()
	return errors.Join(err, Check("cuCtxPopCurrent", popErr))
}

// Graph is captured work, ready to launch.
type Graph struct{ exec C.CUgraphExec }

func handle(stream cu.Stream) C.CUstream { return C.CUstream(unsafe.Pointer(stream.C())) }

// Capture makes a graph of the work that queue gives to the stream. Other threads
// may go on calling the driver.
func Capture(stream cu.Stream, queue func() error) (Graph, error) {
	if err := check("cuStreamBeginCapture", C.cuStreamBeginCapture(handle(stream), C.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)); err != nil {
		return Graph{}, err
	}
	// The capture must end even after a failure, or the stream is lost.
	var captured C.CUgraph
	err := queue()
	if endErr := check("cuStreamEndCapture", C.cuStreamEndCapture(handle(stream), &captured)); endErr != nil {
		return Graph{}, errors.Join(err, endErr)
	}
	var graph Graph
	if err == nil {
		err = check("cuGraphInstantiate", C.cuGraphInstantiateWithFlags(&graph.exec, captured, 0))
	}
	destroyErr := check("cuGraphDestroy", C.cuGraphDestroy(captured))
	if err == nil && destroyErr != nil {
		err = graph.Destroy()
	}
	return graph, errors.Join(err, destroyErr)
}

// Launch queues the graph on a stream.
func (g Graph) Launch(stream cu.Stream) error {
	return check("cuGraphLaunch", C.cuGraphLaunch(g.exec, handle(stream)))
}

// Destroy frees the graph once its launches are done.
func (g Graph) Destroy() error { return check("cuGraphExecDestroy", C.cuGraphExecDestroy(g.exec)) }
