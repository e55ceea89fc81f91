//go:build cuda

package gpu

import (
	"gorgonia.org/cu"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/gpu/internal/driver"
	"github.com/worldtick/worldtick/gpu/internal/kernels"
)

// queuer returns what queues a checked operation, or nil for an unknown one.
func queuer(op device.Op) func(*gpu, device.Op) error {
	switch op.(type) {
	case *device.Copy:
		return func(d *gpu, op device.Op) error { return d.copy(op.(*device.Copy)) }
	case *device.Embed:
		return func(d *gpu, op device.Op) error { return d.embed(op.(*device.Embed)) }
	case *device.Add:
		return func(d *gpu, op device.Op) error { return d.add(op.(*device.Add)) }
	case *device.RMSNorm:
		return func(d *gpu, op device.Op) error { return d.rmsNorm(op.(*device.RMSNorm)) }
	case *device.Linear:
		return func(d *gpu, op device.Op) error { return d.linear(op.(*device.Linear)) }
	case *device.ArgMax:
		return func(d *gpu, op device.Op) error { return d.argMax(op.(*device.ArgMax)) }
	case *device.Paint:
		return func(d *gpu, op device.Op) error { return d.paint(op.(*device.Paint)) }
	case *device.Seek:
		return func(d *gpu, op device.Op) error { return d.seek(op.(*device.Seek)) }
	case *device.Store:
		return func(d *gpu, op device.Op) error { return d.store(op.(*device.Store)) }
	case *device.Attend:
		return func(d *gpu, op device.Op) error { return d.attend(op.(*device.Attend)) }
	}
	return nil
}

func width(array *device.Array) int { return array.Shape[len(array.Shape)-1] }
func rows(array *device.Array) int  { return array.Len() / width(array) }

func (d *gpu) copy(op *device.Copy) error {
	if op.Out.DType == op.In.DType {
		err := cu.MemcpyDtoDAsync(d.address(&op.Out), d.address(&op.In), int64(op.In.Bytes()), d.compute)
		return driver.Check("cuMemcpyDtoDAsync", err)
	}
	kernel := "to_float32"
	if op.Out.DType == tensor.BFloat16 {
		kernel = "to_bfloat16"
	}
	return d.launch(kernel, threads(op.In.Len()), d.at(&op.Out), d.at(&op.In), op.In.Len())
}

func (d *gpu) embed(op *device.Embed) error {
	return d.launch("embed", threads(op.Out.Len()),
		d.at(&op.Out), d.at(&op.IDs), d.at(&op.Table), op.Out.Len(), rows(&op.Table), width(&op.Table))
}

func (d *gpu) add(op *device.Add) error {
	return d.launch("add", threads(op.A.Len()), d.at(&op.Out), d.at(&op.A), d.at(&op.B), op.A.Len(), op.B.Len())
}

func (d *gpu) rmsNorm(op *device.RMSNorm) error {
	return d.launch("rms_norm", warps(rows(&op.In)),
		d.at(&op.Out), d.at(&op.In), d.at(&op.Gain), rows(&op.In), width(&op.In), float(op.Epsilon))
}

func (d *gpu) linear(op *device.Linear) error {
	return d.launch("linear", warps(op.Out.Len()), d.at(&op.Out), d.at(&op.In), d.at(&op.Weight), d.at(&op.Bias),
		op.Out.Len(), width(&op.Weight), rows(&op.Weight), int(op.Activation))
}

func (d *gpu) argMax(op *device.ArgMax) error {
	return d.launch("arg_max", warps(rows(&op.In)), d.at(&op.Out), d.at(&op.In), rows(&op.In), width(&op.In))
}

func (d *gpu) paint(op *device.Paint) error {
	frames, height, width := op.Out.Shape[0], op.Out.Shape[1], op.Out.Shape[2]
	patches := frames * ceilDiv(height, kernels.PatchRows) * ceilDiv(width, kernels.Warp)
	return d.launch("paint", warps(patches), d.at(&op.Out), d.at(&op.Background), d.at(&op.Sheet), d.at(&op.Sprites),
		frames, height, width, op.Sheet.Shape[0], op.Sheet.Shape[1], op.Sprites.Shape[1])
}

func (d *gpu) seek(op *device.Seek) error {
	arguments := [1 + device.CursorLen]int{d.at(&op.Cursor)}
	for i, word := range op.Words() {
		arguments[1+i] = int(word)
	}
	return d.launch("seek", threads(1), arguments[:]...)
}

func (d *gpu) store(op *device.Store) error {
	if err := d.storeArray(&op.Into, &op.Into.Keys, &op.Keys); err != nil {
		return err
	}
	return d.storeArray(&op.Into, &op.Into.Values, &op.Values)
}

func (d *gpu) storeArray(layer *device.Layer, cached, chunk *device.Array) error {
	outer, slots, _ := layer.Split(*cached)
	to, from, token := d.at(cached), d.at(chunk), cached.Bytes()/outer/slots
	kernel, units := "store_1", token
	switch alignment := to | from | token; {
	case alignment%16 == 0:
		kernel, units = "store_16", token/16
	case alignment%4 == 0:
		kernel, units = "store_4", token/4
	}
	return d.launch(kernel, threads(layer.Chunk*units).withRows(outer),
		to, from, d.at(&layer.Cursor), outer, slots, layer.Chunk, units)
}

func (d *gpu) attend(op *device.Attend) error {
	layer, kernel := &op.Over, "attend_float32"
	if op.Queries.DType == tensor.BFloat16 {
		kernel = "attend_bfloat16"
	}
	outer, queries, inner := layer.Split(op.Queries)
	keyWidth, ages, causal := width(&layer.Keys), 0, 0
	if op.Bias.Memory != nil {
		ages = width(&op.Bias)
	}
	if op.Causal {
		causal = 1
	}
	heads := outer * inner / keyWidth
	blocks := heads * ceilDiv(queries, kernels.Block/kernels.Warp)
	return d.launch(kernel, threads(blocks*kernels.Block),
		d.at(&op.Out), d.at(&op.Queries), d.at(&layer.Keys), d.at(&layer.Values), d.at(&layer.Cursor), d.at(&op.Bias),
		heads, inner/keyWidth, queries, layer.Keys.Shape[layer.Axis], keyWidth, width(&layer.Values), ages, causal,
		float(op.Factor()))
}
