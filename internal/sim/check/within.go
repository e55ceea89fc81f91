package check

import (
	"bytes"
	"encoding/binary"

	"github.com/worldtick/worldtick/core/tensor"
)

// surelyWithin reports whether all of a tensor's memory, padding included, is
// numbers from low, which is negative, to high. It takes eight bytes at a time:
// a float's magnitude sorts as its bits do, so adding what a limit lacks of the
// largest one carries into the sign if the limit is passed. NaN passes any.
func surelyWithin(t tensor.Tensor, low, high float32) bool {
	if t.DType == tensor.Uint8 {
		return low <= 0 && high >= 255
	}
	size := t.DType.Size()
	inEachLane := func(value float32) uint64 {
		lane := make([]byte, size)
		t.DType.Store(lane, value)
		return binary.LittleEndian.Uint64(bytes.Repeat(lane, 8/size))
	}
	signs := inEachLane(-1) ^ inEachLane(1)
	belowLow, aboveHigh := ^signs-inEachLane(-low), ^signs-inEachLane(high)
	outside := func(word uint64) uint64 {
		magnitudes := word &^ signs
		return (magnitudes+belowLow)&word | (magnitudes+aboveHigh)&^word
	}
	var carries uint64
	data := t.Data
	for ; len(data) >= 8; data = data[8:] {
		carries |= outside(binary.LittleEndian.Uint64(data))
	}
	var rest [8]byte
	copy(rest[:], data)
	return (carries|outside(binary.LittleEndian.Uint64(rest[:])))&signs == 0
}
