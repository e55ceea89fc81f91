package main

import (
	"context"
	"errors"
	"fmt"
)

// frameMS is how long a frame lasts at 16 fps. The probe's aiortc shows a frame when the next one comes.
const frameMS = 1000.0 / 16

// stated marks a figure of flashdreams, which is not run here. docs/design/performance.md says how it was measured.
func stated(figure string) string { return "flashdreams " + figure + " (stated)" }

func withPolicy(policy string) string { return patternModel + " --input-policy " + policy }

func (b *bench) latency(ctx context.Context) error {
	aligned, err := b.runProbe(ctx, withPolicy("aligned"))
	if err != nil {
		return err
	}
	eager, err := b.runProbe(ctx, withPolicy("eager"))
	if err != nil {
		return err
	}
	both := append(aligned[:len(aligned):len(aligned)], eager...)
	b.add(
		row{"Key to frame, aligned", aligned.keyToFrame(), "", atMost(median(aligned.of(p50)), 1110, " ms")},
		row{"Key to frame, eager", eager.keyToFrame(), "", atMost(median(eager.of(p50)), 790, " ms")},
		noMoreFreezes("eager", eager, "aligned", aligned),
		row{"Connect to first frame", spread(both.of(firstFrame), " ms"), "", atMost(median(both.of(firstFrame)), 450, " ms")},
		row{"Server CPU, of one core", spread(both.of(cpuPercent), "%"), "", atMost(median(both.of(cpuPercent)), 11, "%")},
		row{"Server memory", spread(both.of(memoryMB), " MB"), "", atMost(median(both.of(memoryMB)), 200, " MB")},
	)
	return errors.Join(b.compareSimulator(ctx, "aligned", aligned), b.compareSimulator(ctx, "eager", eager))
}

func (b *bench) rewind(ctx context.Context) error {
	rewind, err := b.runProbe(ctx, withPolicy("rewind"))
	if err != nil {
		return err
	}
	eager, err := b.runProbe(ctx, withPolicy("eager"))
	if err != nil {
		return err
	}
	b.add(
		row{"Key to frame, rewind", rewind.keyToFrame(), "eager " + eager.keyToFrame(),
			goal{"520 ms, p90 680", median(rewind.of(p50)) <= 520 && median(rewind.of(p90)) <= 680}},
		noMoreFreezes("rewind", rewind, "eager", eager))
	return b.compareSimulator(ctx, "rewind", rewind)
}

func (b *bench) quickRewind(ctx context.Context) error {
	runs, err := b.runProbe(ctx, withPolicy("rewind")+" --model-opt step_time=150ms")
	if err == nil {
		b.add(row{"Key to frame, rewind, 150 ms a step", runs.keyToFrame(), "", atMost(median(runs.of(p50)), 300, " ms")})
	}
	return err
}

func (b *bench) oneFrame(ctx context.Context) error {
	runs, err := b.runProbe(ctx, "--model pattern --model-opt size=640x360 --model-opt fps=30 --model-opt first_frames=1 "+
		"--model-opt frames=1 --model-opt step_time=15ms --input-policy eager")
	// A press waits half a frame for the next step, which takes its time, and the probe holds one frame.
	const least = 0.5*1000/30 + 15 + 1000.0/30
	if err == nil {
		b.add(row{"Key to frame, one frame a step: 640x360, 30 fps, 15 ms", runs.keyToFrame(),
			"the least possible " + ms(least), goal{"within 10 ms", median(runs.of(p50)) <= least+10}})
	}
	return err
}

func noMoreFreezes(name string, runs probeRuns, otherName string, other probeRuns) row {
	return row{fmt.Sprint("Longest gap between frames, ", name), spread(runs.of(longestGap), " ms"),
		otherName + " " + spread(other.of(longestGap), " ms"),
		goal{"under a frame more", median(runs.of(longestGap)) < median(other.of(longestGap))+frameMS}}
}
