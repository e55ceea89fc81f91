//go:build cuda

package gpu

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/gpu/internal/driver"
	"github.com/worldtick/worldtick/gpu/internal/kernels"
)

const (
	maxArguments = 16
	// Kernels stride over what a grid of these sizes does not cover.
	maxBlocks   = 4096
	maxGridRows = 1024
)

// launcher is what queues kernels.
type launcher struct {
	functions map[string]cu.Function
	// cu copies 8 bytes of each argument. A narrower parameter takes the low ones.
	arguments [maxArguments]int
	pointers  [maxArguments]unsafe.Pointer
	recording *graph
}

// load gets every function at once, because the driver may load lazily, and must
// not do that during a capture.
func (d *gpu) load(image string) error {
	module, err := cu.LoadData(image)
	if err != nil {
		return driver.Check("cuModuleLoadData", err)
	}
	d.teardown.push("cuModuleUnload", module.Unload)
	d.functions = map[string]cu.Function{}
	for _, name := range kernels.Names {
		if d.functions[name], err = module.Function(name); err != nil {
			return driver.Check("cuModuleGetFunction "+name, err)
		}
	}
	for i := range d.pointers {
		d.pointers[i] = unsafe.Pointer(&d.arguments[i])
	}
	return nil
}

type grid struct{ blocks, rows, threads int }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// threads returns a grid with a thread for each of count things, up to a limit.
func threads(count int) grid {
	return grid{min(ceilDiv(count, kernels.Block), maxBlocks), 1, min(ceilDiv(count, kernels.Warp)*kernels.Warp, kernels.Block)}
}

func warps(count int) grid { return threads(count * kernels.Warp) }

func (g grid) withRows(rows int) grid {
	g.rows = min(rows, maxGridRows)
	return g
}

// at and float turn an array and a number into a kernel's arguments.
func (d *gpu) at(array *device.Array) int { return int(d.address(array)) }
func float(value float32) int             { return int(math.Float32bits(value)) }

func (d *gpu) launch(kernel string, on grid, arguments ...int) error {
	pointers := d.pointers[:copy(d.arguments[:], arguments)]
	if err := d.functions[kernel].Launch(on.blocks, on.rows, 1, on.threads, 1, 1, 0, d.compute, pointers); err != nil {
		return driver.Check("cuLaunchKernel "+kernel, err)
	}
	return nil
}

func (d *gpu) Run(ops ...device.Op) error {
	if err := d.admit(ops); err != nil {
		return err
	}
	return d.queueAll(ops)
}

func (d *gpu) admit(ops []device.Op) error {
	if err := d.enter(); err != nil {
		return err
	}
	for _, op := range ops {
		if queuer(op) == nil {
			return fmt.Errorf("%T is not an operation of package device", op)
		}
		if err := op.Check(d); err != nil {
			return err
		}
	}
	return nil
}

func (d *gpu) queueAll(ops []device.Op) error {
	for _, op := range ops {
		if err := queuer(op)(d, op); err != nil {
			return err
		}
	}
	return nil
}

type graph struct {
	driver.Graph
	device *gpu
	// uses is the memory whose addresses the graph holds. It is nil once freed.
	uses map[*memory]struct{}
}

func (d *gpu) Record(ops ...device.Op) (device.Graph, error) {
	err := d.admit(ops)
	if err != nil {
		return nil, err
	}
	recorded := &graph{device: d, uses: map[*memory]struct{}{}}
	d.recording = recorded
	recorded.Graph, err = driver.Capture(d.compute, func() error { return d.queueAll(ops) })
	d.recording = nil
	if err != nil {
		return nil, err
	}
	d.graphs[recorded] = struct{}{}
	return recorded, nil
}

func (g *graph) Launch() error {
	if err := g.device.enter(); err != nil {
		return err
	}
	if g.uses == nil {
		return errors.New("the graph has been freed")
	}
	for used := range g.uses {
		if used.size == 0 {
			return errors.New("an array of the graph has been freed")
		}
	}
	return g.Graph.Launch(g.device.compute)
}

func (g *graph) Free() error {
	if g.uses == nil {
		return nil
	}
	if err := g.device.enter(); err != nil {
		return err
	}
	return g.destroy()
}

func (g *graph) destroy() error {
	delete(g.device.graphs, g)
	g.uses = nil
	return g.Destroy()
}
