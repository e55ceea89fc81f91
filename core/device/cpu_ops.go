package device

import (
	"math"

	"github.com/worldtick/worldtick/core/tensor"
)

func (op *Copy) runOn(*cpu) {
	switch op.In.DType {
	case op.Out.DType:
		copy(elements[byte](&op.Out), elements[byte](&op.In))
	case tensor.BFloat16:
		widen(elements[float32](&op.Out), elements[uint16](&op.In))
	default:
		narrow(elements[uint16](&op.Out), elements[float32](&op.In))
	}
}

func widen(out []float32, in []uint16) {
	for i, bits := range in {
		out[i] = math.Float32frombits(uint32(bits) << 16)
	}
}

func narrow(out []uint16, in []float32) {
	const quietNaN = 0x7fc0
	for i, value := range in {
		bits := math.Float32bits(value)
		out[i] = uint16((bits + 0x7fff + bits>>16&1) >> 16)
		if math.IsNaN(float64(value)) {
			out[i] = quietNaN
		}
	}
}

func (op *Embed) runOn(*cpu) {
	out, table, width := elements[float32](&op.Out), elements[float32](&op.Table), op.Table.width()
	for i, id := range elements[int32](&op.IDs) {
		row := out[i*width:][:width]
		if id >= 0 && int(id) < len(table)/width {
			copy(row, table[int(id)*width:])
		} else {
			clear(row)
		}
	}
}

func (op *Add) runOn(*cpu) {
	out, a, b := elements[float32](&op.Out), elements[float32](&op.A), elements[float32](&op.B)
	for start := 0; start < len(a); start += len(b) {
		for i, value := range b {
			out[start+i] = a[start+i] + value
		}
	}
}

func (op *RMSNorm) runOn(*cpu) {
	out, in, gains := elements[float32](&op.Out), elements[float32](&op.In), elements[float32](&op.Gain)
	for start := 0; start < len(in); start += len(gains) {
		row := in[start:][:len(gains)]
		scale := 1 / float32(math.Sqrt(float64(dot(row, row)/float32(len(row))+op.Epsilon)))
		for i, gain := range gains {
			out[start+i] = row[i] * scale * gain
		}
	}
}

func (op *Linear) runOn(*cpu) {
	out, in := elements[float32](&op.Out), elements[float32](&op.In)
	weights, bias := elements[float32](&op.Weight), elements[float32](&op.Bias)
	outputs, inputs := op.Weight.Shape[0], op.Weight.Shape[1]
	for row := range len(in) / inputs {
		for column := range outputs {
			sum := dot(in[row*inputs:][:inputs], weights[column*inputs:])
			if bias != nil {
				sum += bias[column]
			}
			out[row*outputs+column] = op.Activation.apply(sum)
		}
	}
}

func (a Activation) apply(x float32) float32 {
	switch {
	case a == ReLU && x < 0:
		return 0
	case a == GELU:
		return 0.5 * x * float32(1+math.Erf(float64(x)/math.Sqrt2))
	}
	return x
}

// dot keeps four sums so that the additions do not wait for each other.
func dot(a, b []float32) float32 {
	b = b[:len(a)]
	var s0, s1, s2, s3 float32
	i := 0
	for ; i < len(a)-3; i += 4 {
		s0 += a[i] * b[i]
		s1 += a[i+1] * b[i+1]
		s2 += a[i+2] * b[i+2]
		s3 += a[i+3] * b[i+3]
	}
	for ; i < len(a); i++ {
		s0 += a[i] * b[i]
	}
	return (s0 + s1) + (s2 + s3)
}

func (op *ArgMax) runOn(*cpu) {
	out, in, width := elements[int32](&op.Out), elements[float32](&op.In), op.In.width()
	for row := range out {
		best, largest := 0, float32(math.Inf(-1))
		for column, value := range in[row*width:][:width] {
			if value > largest {
				best, largest = column, value
			}
		}
		out[row] = int32(best)
	}
}

func (op *Paint) runOn(*cpu) {
	out, background := elements[byte](&op.Out), elements[byte](&op.Background)
	sprites, perFrame := elements[int32](&op.Sprites), op.Sprites.Shape[1]
	for i := range op.Out.Shape[0] {
		frame := out[i*len(background):][:len(background)]
		copy(frame, background)
		for j := range perFrame {
			op.draw(frame, sprites[(i*perFrame+j)*SpriteLen:])
		}
	}
}

func (op *Paint) draw(frame []byte, sprite []int32) {
	sheet := elements[byte](&op.Sheet)
	height, width, sheetHeight, sheetWidth := op.Out.Shape[1], op.Out.Shape[2], op.Sheet.Shape[0], op.Sheet.Shape[1]
	fromX, fromY, toX, toY := int(sprite[0]), int(sprite[1]), int(sprite[4]), int(sprite[5])
	left, right := max(0, -fromX, -toX), min(int(sprite[2]), sheetWidth-fromX, width-toX)
	top, bottom := max(0, -fromY, -toY), min(int(sprite[3]), sheetHeight-fromY, height-toY)
	for y := top; y < bottom; y++ {
		for x := left; x < right; x++ {
			over, below := sheet[((fromY+y)*sheetWidth+fromX+x)*4:][:4], frame[((toY+y)*width+toX+x)*3:][:3]
			alpha := uint32(over[3])
			for channel := range below {
				below[channel] = byte((uint32(over[channel])*alpha + uint32(below[channel])*(255-alpha) + 127) / 255)
			}
		}
	}
}
