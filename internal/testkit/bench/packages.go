package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// figures holds what Go benchmarks printed, by name and unit, such as "Step/window=1x step-ms".
type figures map[string][]float64

// readFigures reads lines like "BenchmarkStep/window=1x-2  40  2.9 step-ms  1.01 step/copy".
func readFigures(printed string) figures {
	found := figures{}
	for line := range strings.Lines(printed) {
		line, isResult := strings.CutPrefix(line, "Benchmark")
		fields := strings.Fields(line)
		if !isResult || len(fields) < 4 {
			continue
		}
		name := fields[0]
		if bare := strings.TrimRight(name, "0123456789"); strings.HasSuffix(bare, "-") {
			name = bare[:len(bare)-1] // without the number of processors
		}
		for pair := range slices.Chunk(fields[2:], 2) {
			if value, err := strconv.ParseFloat(pair[0], 64); err == nil && len(pair) == 2 {
				found[name+" "+pair[1]] = append(found[name+" "+pair[1]], value)
			}
		}
	}
	return found
}

// medians fails on a figure that was not printed, so that a renamed benchmark cannot read as 0.
func (f figures) medians(wanted ...string) (values []float64, err error) {
	for _, key := range wanted {
		if len(f[key]) == 0 {
			return nil, fmt.Errorf("no benchmark printed %q", key)
		}
		values = append(values, median(f[key]))
	}
	return values, nil
}

// goBench runs a package's own benchmarks three times, and returns the wanted figures.
func goBench(ctx context.Context, pkg, filter string, wanted ...string) ([]float64, error) {
	printed, err := output(ctx, "go", "test", pkg, "-run", "^$", "-bench", filter, "-count", "3")
	if err != nil {
		return nil, err
	}
	return readFigures(string(printed)).medians(wanted...)
}

func (b *bench) cache(ctx context.Context) error {
	f, err := goBench(ctx, "./core/kvcache", "^BenchmarkStep$",
		"Step/window=1x step-ms", "Step/window=1x copy-ms", "Step/window=10x step-ms", "Step/window=10x copy-ms")
	if err != nil {
		return err
	}
	b.add(noSlower("Cache step, bf16 [1,32760,12,128], chunk 4680", f[0], "one copy", f[1], 1.1))
	python, err := b.pythonBaselines(ctx, "cache", "7", "1", "4680", "12", "128")
	if err == nil {
		b.add(noSlower("The same", f[0], "one copy in PyTorch", python["PyTorch"], 1.1))
	}
	b.add(noSlower("The same, ten times the window", f[2], "one copy", f[3], 1.1))
	return b.unlessMissing("the copy in PyTorch", err)
}

func (b *bench) simulator(ctx context.Context) error {
	f, err := goBench(ctx, "./sim", "^Benchmark(Full|Core)$", "Full x-realtime", "Core x-realtime")
	if err == nil {
		b.add(row{"Simulator, full, 160x96", number(f[0]) + "x", "real time", atLeast(f[0], 100, "x")},
			row{"Simulator, core, 16x16", number(f[1]) + "x", "real time", atLeast(f[1], 3000, "x")})
	}
	return err
}

func (b *bench) allocations(ctx context.Context) error {
	printed, err := output(ctx, "go", "test", "./internal/testkit/bench", "-count", "1", "-v", "-run", "^TestAFrameAllocatesNothing$")
	if err != nil {
		return err
	}
	f, err := readFigures(string(printed)).medians("Steady allocs/frame", "Steady allocs/chunk")
	if err == nil {
		b.add(row{"Allocations, tensor to encoder", fmt.Sprintf("%.0f a frame, %.0f a chunk", f[0], f[1]), "", goal{"0 a frame", f[0] < 0.5}})
	}
	return err
}

func (b *bench) profiler(ctx context.Context) error {
	f, err := goBench(ctx, "./core/profile", "^Benchmark(Inputs|Off|TenMillion)$",
		"Inputs/1_a_step ns/input", "Inputs/8_a_step ns/input", "Off allocs/op", "TenMillion MB-grown")
	if err != nil {
		return err
	}
	for i, work := range []string{"Profiler, 20,000 inputs to a file, 1 a step", "The same, 8 a step"} {
		b.add(row{work, number(f[i]/1000) + " µs an input", stated("15-19 µs"), atMost(f[i]/1000, 1, " µs")})
	}
	b.add(row{"Profiler off", number(f[2]) + " allocations", "", atMost(f[2], 0, "")},
		row{"Profiler's heap, over ten million inputs", fmt.Sprintf("%+.1f MB", f[3]), "", atMost(f[3], 2, " MB")})
	return nil
}

func (b *bench) bridge(ctx context.Context) error {
	if err := b.needPython(ctx, "numpy", "torch"); err != nil {
		return err
	}
	f, err := goBench(ctx, "./core/models/process", "^BenchmarkBridge$",
		"Bridge/copy median-ms", "Bridge/numpy median-ms", "Bridge/numpy p99-ms", "Bridge/torch median-ms", "Bridge/torch p99-ms")
	if err != nil {
		return err
	}
	for i, work := range []string{"Bridge to Python, 12 frames of 832x480, numpy", "The same, PyTorch"} {
		typical, worst := f[1+2*i], f[2+2*i]
		b.add(row{work, ms(typical) + ", p99 " + number(worst), "one copy " + ms(f[0]), atMost(typical, 3, " ms")})
	}
	return nil
}

func (b *bench) encoder(ctx context.Context) error {
	encode, err := goBench(ctx, "./internal/stream/codec", "^BenchmarkH264$/^(832|1280)x", "H264/832x480 ns/op", "H264/1280x720 ns/op")
	if err != nil {
		return err
	}
	for i, size := range sizes {
		b.add(row{work: "H.264, a busy frame of " + size.String(), result: ms(encode[i] / 1e6)})
	}
	return nil
}
