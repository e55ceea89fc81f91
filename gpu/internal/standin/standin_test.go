//go:build cuda

// Package standin_test shows that the stand-in driver, in src/, catches each kind of misuse.
package standin_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/gpu/internal/driver"
	"github.com/worldtick/worldtick/gpu/internal/nvrtc"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const (
	threads = 64
	bytes   = 4 * threads
)

// rig is a context with one of everything.
type rig struct {
	context       cu.CUContext
	first, second cu.Stream
	event         cu.Event
	module        cu.Module
	memory        cu.DevicePtr
	pinned        []byte
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func newRig(image string) *rig {
	get(driver.Init())
	context := get(cu.Device(0).RetainPrimaryCtx())
	must(cu.SetCurrentContext(context))
	return &rig{
		context, get(cu.MakeStream(cu.NonBlocking)), get(cu.MakeStream(cu.NonBlocking)), get(cu.MakeEvent(cu.DisableTiming)),
		get(cu.LoadData(image)), get(cu.MemAlloc(bytes)), get(driver.AllocPinned(bytes)),
	}
}

// launch runs the kernel in faulty.cu, with the fault of that letter.
func (r *rig) launch(fault int) error {
	memory := r.memory
	arguments := []unsafe.Pointer{unsafe.Pointer(&memory), unsafe.Pointer(&fault)}
	return get(r.module.Function("faulty")).Launch(1, 1, 1, threads, 1, 1, 0, r.first, arguments)
}

func (r *rig) download(on cu.Stream) error {
	return cu.MemcpyDtoHAsync(unsafe.Pointer(&r.pinned[0]), r.memory, bytes, on)
}

func (r *rig) rightUse() {
	must(r.launch(0))
	must(r.event.Record(r.first))
	must(r.second.Wait(r.event, 0))
	must(r.download(r.second))
	must(r.second.Synchronize())
	fmt.Println("result", r.pinned[4*7])
	for _, err := range []error{
		cu.MemFree(r.memory), driver.FreePinned(r.pinned), r.module.Unload(), cu.DestroyEvent(&r.event),
		r.first.Destroy(), r.second.Destroy(), cu.Device(0).ReleasePrimaryCtx(),
	} {
		must(err)
	}
}

func elsewhere(work func()) {
	done := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		work()
		close(done)
	}()
	<-done
}

func kernelFault(letter int) func(*rig) {
	return func(r *rig) { must(r.launch(letter)); must(r.first.Synchronize()) }
}

func duringCapture(call func(*rig) error) func(*rig) {
	return func(r *rig) { get(driver.Capture(r.first, func() error { return call(r) })) }
}

// uses are keyed by what the process must print.
var uses = map[string]func(*rig){
	"result 6": (*rig).rightUse,

	"no current context": func(*rig) { elsewhere(func() { get(cu.MemAlloc(1)) }) },
	"wrong thread": func(r *rig) {
		elsewhere(func() { must(cu.SetCurrentContext(r.context)); must(r.first.Synchronize()) })
	},
	"leak of 1 objects, among them device memory": func(r *rig) { get(cu.MemAlloc(1)); r.rightUse() },
	"not a live handle":                           func(r *rig) { must(cu.MemFree(r.memory)); must(cu.MemFree(r.memory)) },
	"freed while queued work uses it":             func(r *rig) { must(r.launch(0)); must(cu.MemFree(r.memory)) },
	"uses freed memory": func(r *rig) {
		graph := get(driver.Capture(r.first, func() error { return cu.MemsetD8Async(r.memory, 0, 1, r.first) }))
		must(cu.MemFree(r.memory))
		must(graph.Launch(r.first))
	},
	"out of bounds of any device memory": func(r *rig) { must(cu.MemsetD8Async(r.memory+1, 0, bytes, r.first)) },
	"out of bounds of any pinned memory": func(r *rig) { r.pinned = make([]byte, bytes); must(r.download(r.first)) },
	"races with another stream":          func(r *rig) { must(r.launch(0)); must(r.download(r.second)) },

	"cuMemAlloc_v2: not allowed during a capture":       duringCapture(func(*rig) error { get(cu.MemAlloc(1)); return nil }),
	"cuStreamSynchronize: not allowed during a capture": duringCapture(func(r *rig) error { return r.first.Synchronize() }),

	"has a bad grid": func(r *rig) {
		must(get(r.module.Function("faulty")).Launch(1, 1<<16, 1, threads, 1, 1, 0, r.first, nil))
	},

	"thread 63: write out of bounds": kernelFault('o'),
	"misaligned access":              kernelFault('a'),
	"array index out of bounds":      kernelFault('i'),
	"race in shared memory":          kernelFault('r'),
	"the block has not written":      kernelFault('u'),
	"diverge at a barrier":           kernelFault('d'),

	// The host is kept off pinned pages that a copy is using.
	"unexpected fault address": func(r *rig) { must(r.download(r.first)); fmt.Println(r.pinned[0]) },
	"fatal error: fault": func(r *rig) {
		must(cu.MemcpyHtoDAsync(r.memory, unsafe.Pointer(&r.pinned[0]), bytes, r.first))
		r.pinned[0] = 1
	},
}

// TestMain runs one use in a child process, since misuse ends the process.
func TestMain(m *testing.M) {
	use := uses[os.Getenv("STANDIN_TEST_USE")]
	if use == nil {
		os.Exit(m.Run())
	}
	runtime.LockOSThread()
	use(newRig(string(get(os.ReadFile(os.Getenv("STANDIN_TEST_IMAGE"))))))
}

func TestOnlyRightUsePasses(t *testing.T) {
	if os.Getenv("CUDA_STANDIN") == "" {
		needs.Missing(t, "the stand-in driver; run make cuda-test")
	}
	files := map[string]string{"faulty.cu": string(get(os.ReadFile("src/faulty.cu")))}
	image := filepath.Join(t.TempDir(), "faulty.cubin")
	must(os.WriteFile(image, []byte(get(get(nvrtc.Load(get(driver.Init()))).Compile(files, "faulty.cu", "sm_90"))), 0o600))
	for want := range uses {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), "STANDIN_TEST_USE="+want, "STANDIN_TEST_IMAGE="+image)
		output, err := child.CombinedOutput()
		if !strings.Contains(string(output), want) || (err == nil) != strings.HasPrefix(want, "result") {
			t.Errorf("want %q, got %v after %.300q", want, err, output)
		}
	}
}
