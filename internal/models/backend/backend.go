// Package backend turns the value of --backend into a device.
package backend

import (
	"errors"
	"fmt"
	"strings"

	"github.com/worldtick/worldtick/core/device"
)

// Opener opens a device on the calling thread, to which it then belongs. A model
// calls it in Load.
type Opener func() (device.Device, error)

// CPU opens the device that every build has.
func CPU() (device.Device, error) { return device.NewCPU(0), nil }

// Usage describes the --backend flag.
const Usage = "where to compute: cpu, or cuda in a binary from 'make cuda'"

// Choose returns the opener for a name, in any letter case; "" means cpu. cuda
// is nil in a build without it. An error is the caller's mistake.
func Choose(name string, cuda Opener) (Opener, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "", "cpu":
		return CPU, nil
	case "cuda":
		if cuda == nil {
			return nil, errors.New("this binary was built without CUDA; run 'make cuda' in a clone of worldtick " +
				"(it needs CUDA 12 or 13.0, see docs/design/gpu.md) and use the binaries in bin/cuda/, or choose --backend cpu")
		}
		return cuda, nil
	}
	return nil, fmt.Errorf("unknown backend %q; use cpu or cuda", name)
}
