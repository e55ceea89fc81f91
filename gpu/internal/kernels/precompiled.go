//go:build cuda

package kernels

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/worldtick/worldtick/gpu/internal/nvrtc"
)

const newestMajor = 13

// Precompile writes machine code for one compute capability, for a machine that has no NVRTC.
func Precompile(folder string, capability int) error {
	compiler, err := nvrtc.Load(newestMajor)
	if err != nil {
		return err
	}
	image, err := compile(compiler, fmt.Sprint("sm_", capability))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, fileName(compiler.Major, capability)), []byte(image), 0o644)
}

// precompiled finds code for this card that is no newer than the driver.
func precompiled(folder string, driverMajor, capability int) (string, bool) {
	for major := driverMajor; major >= nvrtc.OldestMajor; major-- {
		if image, err := os.ReadFile(filepath.Join(folder, fileName(major, capability))); err == nil {
			return string(image), true
		}
	}
	return "", false
}

// fileName holds a digest of the sources, since other kernels may take other arguments.
func fileName(major, capability int) string {
	return fmt.Sprintf("cuda%d-sm_%d-%.6x.cubin", major, capability, sha256.Sum256(fmt.Append(nil, sources())))
}
