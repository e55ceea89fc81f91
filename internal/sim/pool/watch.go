package pool

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// lookEvery is how often a watch looks at its child. Looks are counted in
	// place of time, so that a process that was suspended is not blamed.
	lookEvery = 250 * time.Millisecond
	// deadlockTime is how long every thread may sleep, where there is nothing real to wait for.
	deadlockTime = 1500 * time.Millisecond
	// loopTime is the processor time that a generated run may use. Of that, up
	// to a second passes before the next sign of life is due.
	loopTime = 4 * time.Second
)

// patience is how long any child may go without moving virtual time.
var patience = time.Minute

// watch tells a hang from a slow run. It lasts from one sign of life to the next.
// The limits that are shorter than patience need Linux. A loaded machine does not
// bring them closer, since a thread that waits for a processor is not asleep and uses no time.
type watch struct {
	pid int
	// selfContained means that the job waits for no file and no model but the pattern.
	selfContained bool
	// small means that no instant of the job takes much work.
	small bool

	quiet, asleep time.Duration
	// firstUsed and lastUsed are the processor time at the first look and the latest.
	firstUsed, lastUsed time.Duration
}

// look returns why the child is taken to hang, or nothing.
func (w *watch) look() string {
	if w.quiet += lookEvery; w.quiet >= patience {
		return fmt.Sprintf("virtual time stood still for %.0f s: something loops, or waits on a mutex or the real world", patience.Seconds())
	}
	if !w.selfContained {
		return ""
	}
	used, sleeps := activityOf(w.pid)
	if w.firstUsed == 0 {
		w.firstUsed = used
	}
	if w.asleep += lookEvery; !sleeps || used != w.lastUsed {
		w.asleep = 0
	}
	switch w.lastUsed = used; {
	case w.asleep >= deadlockTime:
		return "virtual time stood still and nothing ran: something waits on a mutex or the real world"
	case w.small && used-w.firstUsed >= loopTime:
		return fmt.Sprintf("virtual time stood still for %.0f s of processor time: something loops", loopTime.Seconds())
	}
	return ""
}

// activityOf returns a process's processor time, and whether all its threads sleep.
// What cannot be read counts as awake, and as no time.
func activityOf(pid int) (used time.Duration, sleeps bool) {
	threads, err := procfs.AllThreads(pid)
	sleeps = err == nil
	for _, thread := range threads {
		stat, err := thread.Stat()
		if err != nil {
			return 0, false
		}
		used += time.Duration(stat.CPUTime() * float64(time.Second))
		sleeps = sleeps && stat.State == "S"
	}
	return used, sleeps
}
