package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// channels holds red, green and blue for one block.
type channels [3]reg.VecVirtual

// order says, for each four bytes of a vector, which four of the block's samples
// they are. Packing works within 128-bit halves and so shuffles them. Neighbours
// stay together, so it is enough to sort the results.
type order struct {
	name   string
	groups [8]int
}

var (
	inOrder    = order{"in_order", [8]int{0, 1, 2, 3, 4, 5, 6, 7}}
	fromDwords = order{"from_dwords", [8]int{0, 2, 4, 6, 1, 3, 5, 7}}
	fromWords  = order{"from_words", [8]int{0, 1, 4, 5, 2, 3, 6, 7}}
)

func (o order) sort(bytes reg.VecVirtual) reg.VecVirtual {
	switch o {
	case inOrder:
		return bytes
	case fromWords:
		return apply(VPERMQ, Imm(0b11_01_10_00), bytes)
	}
	indices := make([]int, 32)
	for position, group := range o.groups {
		indices[group*4] = position
	}
	return apply(VPERMD, bytes, apply(move, constant("sort_"+o.name, indices...)))
}

func move(operands ...Op) { VMOVDQU(operands[0], operands[1]) }

type dtype struct {
	name  string
	size  uint8
	order order
}

var dtypes = []dtype{{"Uint8", 1, inOrder}, {"Float16", 2, fromDwords}, {"BFloat16", 2, fromWords}, {"Float32", 4, fromDwords}}

// loader reads a block of one row as three vectors of bytes.
type loader struct {
	dtype  dtype
	packed bool
	// channelBytes is the distance between planes.
	channelBytes               reg.Register
	offset, scale, white, zero reg.VecVirtual
}

// broadcast reads a parameter straight from memory. Load would use an SSE
// instruction, and one of those among AVX ones stalls some processors for hundreds of cycles.
func broadcast(name string) reg.VecVirtual {
	parameter, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return apply(VBROADCASTSS, parameter.Addr)
}

func newLoader(dtype dtype, packed bool) *loader {
	l := &loader{dtype: dtype, packed: packed}
	if !packed {
		l.channelBytes = Load(Param("channelBytes"), GP64())
	}
	if dtype.size == 1 {
		return l
	}
	l.offset, l.scale = broadcast("offset"), broadcast("scale")
	l.white = apply(move, constant("white", 0x00, 0x00, 0x7f, 0x43))
	if dtype.size == 2 {
		VMULPS(l.scale, l.offset, l.offset)
	}
	if dtype.name == "BFloat16" {
		l.zero = YMM()
		VPXOR(l.zero, l.zero, l.zero)
	}
	return l
}

func (l *loader) order() order {
	if l.packed {
		return inOrder
	}
	return l.dtype.order
}

// third returns where one of a block's three runs of 32 samples begins.
func (l *loader) third(block reg.Register, i int) Mem {
	switch {
	case l.packed:
		return Mem{Base: block, Disp: i * blockPixels * int(l.dtype.size)}
	case i == 0:
		return Mem{Base: block}
	}
	return Mem{Base: block, Index: l.channelBytes, Scale: uint8(i)}
}

// prefetch asks for a block early: the processor loses track of six rows at once.
func (l *loader) prefetch(block reg.Register) {
	for i := range 3 {
		for at := 0; at < blockPixels*int(l.dtype.size); at += 64 {
			PREFETCHT0(l.third(block, i).Offset(at))
		}
	}
}

func (l *loader) load(block reg.Register) (thirds channels) {
	for i := range thirds {
		thirds[i] = l.levels(l.third(block, i))
		if l.packed {
			thirds[i] = l.dtype.order.sort(thirds[i])
		}
	}
	if l.packed {
		return separate(thirds)
	}
	return thirds
}

// levels turns 32 samples into bytes.
func (l *loader) levels(from Mem) reg.VecVirtual {
	if l.dtype.size == 1 {
		return apply(move, from)
	}
	var halves [2]reg.VecVirtual
	for i := range halves {
		low, high := l.scaled(from.Offset(i * 16 * int(l.dtype.size)))
		for _, floats := range []reg.VecVirtual{low, high} {
			// With the operands this way round NaN stays NaN. It converts to the
			// lowest integer, which packing clamps to 0 like anything negative.
			VMINPS(floats, l.white, floats)
			VCVTTPS2DQ(floats, floats)
		}
		halves[i] = apply(VPACKSSDW, high, low)
	}
	return apply(VPACKUSWB, halves[1], halves[0])
}

// scaled takes 16 samples to the scale of 0..255.
func (l *loader) scaled(from Mem) (low, high reg.VecVirtual) {
	switch l.dtype.name {
	case "Float32":
		return apply(VMULPS, l.scale, apply(VADDPS, from, l.offset)), apply(VMULPS, l.scale, apply(VADDPS, from.Offset(32), l.offset))
	case "Float16":
		low, high = apply(VCVTPH2PS, from), apply(VCVTPH2PS, from.Offset(16))
	case "BFloat16":
		samples := apply(move, from)
		low, high = apply(VPUNPCKLWD, samples, l.zero), apply(VPUNPCKHWD, samples, l.zero)
	}
	// Fusing changes no byte for a 16-bit sample; a test tries every one.
	VFMADD213PS(l.offset, l.scale, low)
	VFMADD213PS(l.offset, l.scale, high)
	return low, high
}

// separate splits 96 bytes of RGBRGB... by channel.
func separate(bytes channels) (rgb channels) {
	// Each 128-bit half of these three then holds a third of its own 16 pixels.
	permute := func(operands ...Op) { VPERM2I128(operands[0], operands[1], operands[2], operands[3]) }
	blend := func(operands ...Op) { VPBLENDD(operands[0], operands[1], operands[2], operands[3]) }
	parts := channels{
		apply(blend, Imm(0xf0), bytes[1], bytes[0]),
		apply(permute, Imm(0x21), bytes[2], bytes[0]),
		apply(blend, Imm(0xf0), bytes[2], bytes[1]),
	}
	for channel := range rgb {
		for part, source := range parts {
			picks := make([]int, 16)
			for pixel := range picks {
				picks[pixel] = 0x80
				if at := pixel*3 + channel; at/16 == part {
					picks[pixel] = at % 16
				}
			}
			picked := apply(VPSHUFB, constant(fmt.Sprintf("pick_%c%d", "rgb"[channel], part), picks...), source)
			if part > 0 {
				VPOR(rgb[channel], picked, picked)
			}
			rgb[channel] = picked
		}
	}
	return rgb
}
