package main

import (
	"context"
	"fmt"
	"runtime"
)

const mostSessions = 256

func (b *bench) flyover(ctx context.Context) error {
	a, err := b.newAudience(ctx, "--model flyover")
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
	a, err := b.newAudience(ctx, fmt.Sprint(patternModel, " --model-opt step_time=0s --max-sessions ", mostSessions))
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
		if l.smooth(16) {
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
