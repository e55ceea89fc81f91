package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func storeLuma(rgb channels, order order, to Mem) {
	// Green's 129 is split, since a weight is a signed byte and a pair's sum a signed word.
	redGreen, greenBlue := constant("luma_rg", 66, 62), constant("luma_gb", 67, 25)
	var halves [2]reg.VecVirtual
	for i, interleave := range []func(...Op){VPUNPCKLBW, VPUNPCKHBW} {
		sum := apply(VPADDW,
			apply(VPMADDUBSW, redGreen, apply(interleave, rgb[1], rgb[0])),
			apply(VPMADDUBSW, greenBlue, apply(interleave, rgb[2], rgb[1])))
		halves[i] = apply(VPSRLW, Imm(8), apply(VPADDW, words("luma_bias", 0x1080), sum))
	}
	VMOVDQU(order.sort(apply(VPACKUSWB, halves[1], halves[0])), to)
}

// addPairs adds each two neighbouring pixels to sums, which is empty for the first row.
func addPairs(sums, rgb channels) channels {
	for i := range rgb {
		pairs := apply(VPMADDUBSW, constant("ones", 1), rgb[i])
		if sums[i] != nil {
			VPADDW(sums[i], pairs, pairs)
		}
		sums[i] = pairs
	}
	return sums
}

func storeChroma(sums channels, order order, toU, toV Mem) {
	for _, sum := range sums {
		VPMULHRSW(words("quarter", 1<<13), sum, sum) // (sum + 2) >> 2
	}
	weigh := func(name string, weights [3]int) reg.VecVirtual {
		total := apply(VPMULLW, words(name+"_r", weights[0]), sums[0])
		VPADDW(apply(VPMULLW, words(name+"_g", weights[1]), sums[1]), total, total)
		VPADDW(apply(VPMULLW, words(name+"_b", weights[2]), sums[2]), total, total)
		return apply(VPSRLW, Imm(8), apply(VPADDW, words("chroma_bias", 0x8080), total))
	}
	u, v := weigh("u", [3]int{-38, -74, 112}), weigh("v", [3]int{112, -94, -18})
	// U goes to the low half and V to the high one, each still in the loader's order.
	both := apply(VPERMQ, Imm(0b11_01_10_00), apply(VPACKUSWB, v, u))
	if order != inOrder {
		picks := make([]int, 16)
		for position, group := range order.groups {
			picks[2*group], picks[2*group+1] = 2*position, 2*position+1
		}
		VPSHUFB(constant("sort_chroma_"+order.name, picks...), both, both)
	}
	VMOVDQU(both.AsX(), toU)
	VEXTRACTI128(Imm(1), both, toV)
}
