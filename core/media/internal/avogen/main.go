// Command avogen writes package media's AVX2 kernels. It is a module of its own,
// so that the product does not depend on avo. Run it with go generate ./core/media.
//
// A kernel converts two rows, 32 pixels at a time. Only the loading differs
// between kernels (load.go); the colour arithmetic is shared (colour.go).
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const blockPixels = 32

func main() {
	ConstraintExpr("!purego")
	for _, dtype := range dtypes {
		kernel("planar"+dtype.name, dtype, false)
		kernel("packed"+dtype.name, dtype, true)
	}
	Generate()
}

func kernel(name string, dtype dtype, packed bool) {
	TEXT(name, NOSPLIT, "func(upper, lower, upperY, lowerY, u, v *byte, pixels, channelBytes, aheadBytes int, offset, scale float32)")
	Pragma("noescape")
	load := func(name string) reg.Register { return Load(Param(name), GP64()) }
	sources := [2]reg.Register{load("upper"), load("lower")}
	lumas := [2]reg.Register{load("upperY"), load("lowerY")}
	u, v, last, ahead := load("u"), load("v"), load("pixels"), load("aheadBytes")
	l := newLoader(dtype, packed)
	x := GP64()
	XORQ(x, x)
	SUBQ(Imm(blockPixels), last)

	Label("block")
	var sums channels
	for row, source := range sources {
		Commentf("Row %d", row)
		block := GP64()
		if packed {
			LEAQ(Mem{Base: x, Index: x, Scale: 2}, block)
			LEAQ(Mem{Base: source, Index: block, Scale: dtype.size}, block)
		} else {
			LEAQ(Mem{Base: source, Index: x, Scale: dtype.size}, block)
		}
		rgb := l.load(block)
		ADDQ(ahead, block)
		l.prefetch(block)
		storeLuma(rgb, l.order(), Mem{Base: lumas[row], Index: x, Scale: 1})
		sums = addPairs(sums, rgb)
	}
	Comment("Chroma")
	half := GP64()
	MOVQ(x, half)
	SHRQ(Imm(1), half)
	storeChroma(sums, l.order(), Mem{Base: u, Index: half, Scale: 1}, Mem{Base: v, Index: half, Scale: 1})

	Comment("The last block overlaps the one before it, so that any even width works")
	CMPQ(x, last)
	JEQ(LabelRef("done"))
	ADDQ(Imm(blockPixels), x)
	CMPQ(x, last)
	CMOVQGT(last, x)
	JMP(LabelRef("block"))

	Label("done")
	VZEROUPPER()
	RET()
}

var constants = map[string]Mem{}

// constant returns a vector in memory, which is the given bytes repeated.
func constant(name string, pattern ...int) Mem {
	if _, known := constants[name]; !known {
		constants[name] = GLOBL(name, RODATA|NOPTR)
		for at := 0; at < 32; at += 8 {
			var word uint64
			for i := range 8 {
				word |= uint64(byte(pattern[(at+i)%len(pattern)])) << (8 * i)
			}
			DATA(at, U64(word))
		}
	}
	return constants[name]
}

func words(name string, value int) Mem { return constant(name, value, value>>8) }

// apply runs an instruction into a new register.
func apply(instruction func(...Op), operands ...Op) reg.VecVirtual {
	result := YMM()
	instruction(append(operands, result)...)
	return result
}
