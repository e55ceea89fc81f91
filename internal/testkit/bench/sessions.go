package main

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
)

const (
	mostSessions = 256
	// Bitrates climb for settleTime after a viewer joins. watchTime is whole chunks.
	settleTime, watchTime = 5 * time.Second, 7500 * time.Millisecond
	// Streams are carried while each viewer gets leastFPS of the 16, with no gap over longestGap.
	leastFPS, longestGap = 15.5, 250 * time.Millisecond
)

// load is what some number of sessions cost, and how they played.
type load struct {
	sessions int
	// cpu is the server's percent of a core, and megabits the mean bitrate of a stream.
	cpu, memoryMB, megabits float64
	slowestFPS              float64
	longestGap              time.Duration
}

func (l load) smooth() bool { return l.slowestFPS >= leastFPS && l.longestGap <= longestGap }

func (l load) cost() string { return fmt.Sprintf("%.1f%% of a core, %.0f MB", l.cpu, l.memoryMB) }

// audience is a server and its viewers so far.
type audience struct {
	server  *server
	process procfs.Proc
	viewers []*viewer
}

func newAudience(ctx context.Context, flags string) (*audience, error) {
	s, err := startServer(ctx, flags)
	if err != nil {
		return nil, err
	}
	process, err := procfs.NewProc(s.command.Process.Pid)
	if err != nil {
		s.stop()
		return nil, missing("Linux's /proc")
	}
	return &audience{server: s, process: process}, nil
}

func (a *audience) leave() {
	for _, v := range a.viewers {
		_ = v.peer.Close()
	}
	a.server.stop()
}

func (b *bench) flyover(ctx context.Context) error {
	a, err := newAudience(ctx, "--model flyover")
	if err != nil {
		return err
	}
	defer a.leave()
	l, err := a.measure(ctx, 1)
	if err == nil {
		b.add(row{"flyover, 832x480 at 30 fps", fmt.Sprintf("%.1f fps, %s", l.slowestFPS, l.cost()), "", atLeast(l.slowestFPS, 29, " fps")})
	}
	return err
}

// sessions adds viewers until one suffers. The model takes no time beyond drawing:
// one with steps of 300 ms has room for two players, whatever the server costs.
func (b *bench) sessions(ctx context.Context) error {
	a, err := newAudience(ctx, fmt.Sprint(patternModel, " --model-opt step_time=0s --perf-log-every 0 --max-sessions ", mostSessions))
	if err != nil {
		return err
	}
	defer a.leave()
	var single, carried load
	reported := []int{1, 2, 5, 10}
	for i, count := 0, 0; count < mostSessions; i++ {
		if count = min(count+max(2, count/8), mostSessions); i < len(reported) {
			count = reported[i]
		}
		l, err := a.measure(ctx, count)
		if err != nil {
			return err
		}
		if i == 0 {
			single = l
			b.add(row{work: "1 session of 832x480", result: l.cost()})
		} else if i < len(reported) {
			b.add(row{work: fmt.Sprint(count, " sessions"), result: l.cost(), baseline: fmt.Sprintf("%d times one, %.1f%%", count, single.cpu*float64(count))})
		}
		if l.smooth() {
			carried = l
		} else if i >= len(reported)-1 {
			b.notes = append(b.notes, fmt.Sprintf("With %d streams the slowest viewer got %.1f fps, and the longest gap was %d ms.",
				count, l.slowestFPS, l.longestGap.Milliseconds()))
			break
		}
	}
	b.add(row{work: fmt.Sprintf("Streams of 832x480 that %d cores carry", runtime.NumCPU()),
		result: fmt.Sprintf("%d, of %.1f Mbit/s each", carried.sessions, carried.megabits)})
	return nil
}

// measure brings the viewers up to count, and watches them.
func (a *audience) measure(ctx context.Context, count int) (load, error) {
	for len(a.viewers) < count {
		v, err := connectViewer(ctx, a.server)
		if err != nil {
			return load{}, fmt.Errorf("viewer %d: %w", len(a.viewers)+1, err)
		}
		a.viewers = append(a.viewers, v)
		// Players do not come at one instant, so their frames are not due at one.
		time.Sleep(290 * time.Millisecond)
	}
	if err := pause(ctx, settleTime); err != nil {
		return load{}, err
	}
	before, err := a.process.Stat()
	if err != nil {
		return load{}, err
	}
	began := time.Now()
	for _, v := range a.viewers {
		v.take()
	}
	if err := pause(ctx, watchTime); err != nil {
		return load{}, err
	}
	after, err := a.process.Stat()
	seconds := time.Since(began).Seconds()
	l := load{
		sessions: count, slowestFPS: math.Inf(1),
		cpu: 100 * (after.CPUTime() - before.CPUTime()) / seconds, memoryMB: float64(after.ResidentMemory() >> 20),
	}
	for _, v := range a.viewers {
		seen := v.take()
		l.slowestFPS, l.longestGap = min(l.slowestFPS, float64(seen.frames)/seconds), max(l.longestGap, seen.longestGap)
		l.megabits += float64(seen.bytes) * 8 / 1e6 / seconds / float64(count)
	}
	return l, err
}
