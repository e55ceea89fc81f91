package pattern

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/worldtick/worldtick/core/input"
)

// A stamp's counters wrap: each holds only the bits of its mask.
const (
	FrameMask = 1<<24 - 1
	SeqMask   = 1<<20 - 1
)

// stampBits are 64 of content and 16 of checksum.
const stampBits = 80

var (
	keys = input.DefaultKeys()
	// events are the catalogue's ids after the empty one, so that an index fits two bits.
	events = []string{"", "portal", "storm", "fireworks"}
)

// Stamp is everything that a frame depends on.
type Stamp struct {
	// Rollout is the low byte of the rollout's number.
	Rollout uint8
	// Frame counts the rollout's frames from 0.
	Frame uint32
	Keys  Keys
	// Event is the active text event if it is one of the model's own three, or empty.
	Event string
	// Seq is that of the latest keydown that this frame or an earlier one reflects.
	Seq uint32
	// The rest is drawn in place of the grey ramp, and ReadStamp does not read it.
	// Digest is a hash of any further inputs that the options declare, or 0 if there are none.
	Digest uint16
	// Beep marks a frame through which a tone sounds.
	Beep bool
}

// Keys has one bit for each of input.DefaultKeys, the first in bit 0.
type Keys uint16

// KeysOf returns the set of the named keys, leaving out those that the model does not take.
func KeysOf(names ...string) Keys {
	var set Keys
	for i, key := range keys {
		if slices.Contains(names, key.Name) {
			set |= 1 << i
		}
	}
	return set
}

var forward = KeysOf("w")

// code is a stamp as it is drawn, one bit for each cell.
type code [stampBits / 8]byte

func (c *code) bit(i int) byte { return c[i/8] >> (i % 8) & 1 }

// from returns the eight bits from the ith on, with zeros past the end.
func (c *code) from(i int) byte {
	if next := i/8 + 1; next < len(c) {
		return c[i/8]>>(i%8) | c[next]<<(8-i%8)
	}
	return c[i/8] >> (i % 8)
}

func (s Stamp) encode() (c code) {
	event := max(slices.Index(events, s.Event), 0)
	content := uint64(s.Frame&FrameMask) | uint64(s.Seq&SeqMask)<<24 |
		uint64(s.Keys&0x3ff)<<44 | uint64(event)<<54 | uint64(s.Rollout)<<56
	binary.LittleEndian.PutUint64(c[:], content)
	binary.LittleEndian.PutUint16(c[8:], c.checksum())
	return c
}

func (c *code) decode() (Stamp, bool) {
	if binary.LittleEndian.Uint16(c[8:]) != c.checksum() {
		return Stamp{}, false
	}
	content := binary.LittleEndian.Uint64(c[:])
	return Stamp{
		Frame:   uint32(content & FrameMask),
		Seq:     uint32(content >> 24 & SeqMask),
		Keys:    Keys(content >> 44 & 0x3ff),
		Event:   events[content>>54&3],
		Rollout: uint8(content >> 56),
	}, true
}

// checksum walks the table itself, because crc32.Checksum would move the code to the heap.
func (c *code) checksum() uint16 {
	sum := ^uint32(0)
	for _, b := range c[:8] {
		sum = crc32.IEEETable[byte(sum)^b] ^ sum>>8
	}
	return uint16(sum)
}
