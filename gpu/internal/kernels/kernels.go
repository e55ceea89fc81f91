//go:build cuda

// Package kernels holds the .cu files, and compiles them for the card at hand.
package kernels

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/worldtick/worldtick/gpu/internal/nvrtc"
)

//go:embed *.cu
var embedded embed.FS

// sources returns each file's text by its name. Reading what is embedded cannot fail.
func sources() map[string]string {
	entries, _ := embedded.ReadDir(".")
	files := map[string]string{}
	for _, entry := range entries {
		text, _ := embedded.ReadFile(entry.Name())
		files[entry.Name()] = string(text)
	}
	return files
}

// Names lists every kernel.
var Names = []string{
	"seek", "store_1", "store_4", "store_16", "attend_float32", "attend_bfloat16",
	"to_bfloat16", "to_float32", "embed", "add", "rms_norm", "linear", "arg_max", "paint",
	"i420_uint8", "i420_float16", "i420_bfloat16", "i420_float32",
}

// These match the .cu files.
const (
	Warp      = 32
	Block     = 256
	PatchRows = 8
)

// The ways in which an i420 kernel reads a row.
const (
	Strided = iota
	Planar
	Interleaved
)

var (
	compiling sync.Mutex
	images    = map[int]string{}
)

// Image returns a module for a compute capability such as 90, compiling it once
// a process. That is machine code if NVRTC knows the card, since a driver
// refuses PTX from a newer toolkit, and otherwise PTX for the driver to finish.
// With no NVRTC it takes what Precompile left in the folder "kernels" beside the program.
func Image(driverMajor, capability int) (string, error) {
	compiling.Lock()
	defer compiling.Unlock()
	if image, ok := images[capability]; ok {
		return image, nil
	}
	compiler, err := nvrtc.Load(driverMajor)
	if err != nil {
		if program, unknown := os.Executable(); unknown == nil {
			if image, found := precompiled(filepath.Join(filepath.Dir(program), "kernels"), driverMajor, capability); found {
				return image, nil
			}
		}
		return "", err
	}
	known, err := compiler.Capabilities()
	if err != nil {
		return "", err
	}
	usable := slices.DeleteFunc(slices.Clone(known), func(c int) bool { return c > capability })
	if len(usable) == 0 {
		return "", fmt.Errorf("this NVRTC compiles for compute capabilities %v, and the GPU has %d; use an older CUDA toolkit",
			known, capability)
	}
	architecture := fmt.Sprint("compute_", slices.Max(usable))
	if slices.Max(usable) == capability {
		architecture = fmt.Sprint("sm_", capability)
	}
	image, err := compile(compiler, architecture)
	if err == nil {
		images[capability] = image
	}
	return image, err
}

func compile(compiler *nvrtc.Compiler, architecture string) (string, error) {
	return compiler.Compile(sources(), "all.cu", architecture)
}
