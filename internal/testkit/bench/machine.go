package main

import (
	"fmt"
	"runtime"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/cpu"
)

// describeMachine says what the figures were measured on, and how busy it was.
func describeMachine() string {
	processor, load := runtime.GOARCH, ""
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cores, err := proc.CPUInfo(); err == nil && len(cores) > 0 && cores[0].ModelName != "" {
			processor = cores[0].ModelName
		}
		if average, err := proc.LoadAvg(); err == nil {
			load = fmt.Sprintf("; load average %.1f at the start", average.Load1)
		}
	}
	switch {
	case cpu.X86.HasAVX512:
		processor += " with AVX-512"
	case cpu.X86.HasAVX2:
		processor += " with AVX2"
	}
	return fmt.Sprintf("%s, %d cores, %s, %s%s.", processor, runtime.NumCPU(), runtime.GOOS, runtime.Version(), load)
}
