package tensor

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"
)

// Load widens the element at the start of data to float32, which is exact.
func (d DType) Load(data []byte) float32 {
	switch d {
	case Uint8:
		return float32(data[0])
	case Float16:
		return float16.Frombits(binary.LittleEndian.Uint16(data)).Float32()
	case BFloat16:
		return math.Float32frombits(uint32(binary.LittleEndian.Uint16(data)) << 16)
	case Float32:
		return math.Float32frombits(binary.LittleEndian.Uint32(data))
	}
	panic("tensor: unknown dtype " + string(d))
}

// Store writes one element at the start of data. Floats round to the nearest
// value, ties to even. Uint8 clamps and truncates, and stores NaN as 0.
func (d DType) Store(data []byte, value float32) {
	switch d {
	case Uint8:
		data[0] = 0
		if value > 0 {
			data[0] = byte(min(value, 255))
		}
	case Float16:
		binary.LittleEndian.PutUint16(data, float16.Fromfloat32(value).Bits())
	case BFloat16:
		binary.LittleEndian.PutUint16(data, bfloat16Bits(value))
	case Float32:
		binary.LittleEndian.PutUint32(data, math.Float32bits(value))
	default:
		panic("tensor: unknown dtype " + string(d))
	}
}

func bfloat16Bits(value float32) uint16 {
	const quietNaN = 0x7fc0
	if math.IsNaN(float64(value)) {
		return quietNaN
	}
	bits := math.Float32bits(value)
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}
