package pool

import (
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// reviewEvery is how often, in real time, a huddle asks whether its processor is still a good one.
const reviewEvery = 50 * time.Millisecond

// huddle keeps this process's threads on one processor. Only one of them runs at a
// time, and each step passes to the worker's and back twice. The kernel would wake
// an idle processor for each pass, which costs more than a small model's whole step.
type huddle struct {
	allowed  unix.CPUSet
	together bool
	// The real time, and the processor time used, at the latest review.
	reviewed, used time.Duration
}

// review scatters the threads if they had to share their processor, so that the
// kernel can move them, and gathers them at the next review wherever they are then.
func (h *huddle) review() {
	now := readClock(unix.CLOCK_MONOTONIC) // time.Now is virtual here
	if now-h.reviewed < reviewEvery {
		return
	}
	used := readClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	crowded := used-h.used < (now-h.reviewed)*3/4
	h.reviewed, h.used = now, used
	switch {
	case !h.together:
		h.gather()
	case crowded:
		h.together = false
		confineThreads(&h.allowed)
	}
}

func (h *huddle) gather() {
	var processor uint32
	_, _, failed := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&processor)), 0, 0)
	if failed != 0 || unix.SchedGetaffinity(0, &h.allowed) != nil {
		return
	}
	var only unix.CPUSet
	only.Set(int(processor))
	h.together = true
	confineThreads(&only)
}

// confineThreads ignores a refusal, which costs only speed.
func confineThreads(to *unix.CPUSet) {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = unix.SchedSetaffinity(id, to)
		}
	}
}

func readClock(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}
