package browser

import (
	"maps"
	"slices"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/rtp/codecs"
)

// The limits are those of Chromium's receiver.
const (
	maxBufferedPackets = 2048
	maxMissing         = 1000
	maxRetries         = 100
	// retryAfter is the round trip that a receiver assumes when it sends no media of its own.
	retryAfter = 100 * time.Millisecond
)

// buffer puts packets back in order, gives out each frame as soon as it can be
// decoded, and knows what is missing. Sequence numbers in it do not wrap.
type buffer struct {
	packets map[int64]*rtp.Packet
	// newest is the highest number seen, and next the first that no frame has used.
	newest, next int64
	// inStep means that the frame at next follows one that was decoded.
	inStep bool
	// keyframes are the first packets of the buffered keyframes, in order.
	keyframes []int64
	missing   []gap
}

type gap struct {
	number int64
	asked  time.Duration
	tries  int
}

type frame struct {
	timestamp uint32
	data      []byte
	keyframe  bool
}

// insert reports whether the packet is news.
func (b *buffer) insert(packet *rtp.Packet) bool {
	if b.packets == nil {
		b.packets = map[int64]*rtp.Packet{}
		b.newest = 1<<32 | int64(packet.SequenceNumber)
	}
	number := b.newest + int64(int16(packet.SequenceNumber-uint16(b.newest)))
	if number < b.next || b.packets[number] != nil {
		return false
	}
	for skipped := b.newest + 1; skipped < number; skipped++ {
		b.missing = append(b.missing, gap{number: skipped})
	}
	b.newest = max(b.newest, number)
	b.missing = slices.DeleteFunc(b.missing, func(g gap) bool { return g.number == number })
	if len(b.missing) > maxMissing || len(b.packets) >= maxBufferedPackets {
		b.dropBefore(number)
		b.inStep = false
	}
	b.packets[number] = packet
	if startsKeyframe(packet.Payload) {
		b.keyframes = append(b.keyframes, number)
		slices.Sort(b.keyframes)
	}
	return true
}

// pop returns the next frame in order, or else a later keyframe that is whole.
func (b *buffer) pop() (frame, bool) {
	if b.inStep {
		if next, whole := b.take(b.next); whole {
			return next, true
		}
	}
	for _, first := range b.keyframes {
		if keyframe, whole := b.take(first); whole {
			b.inStep = true
			return keyframe, true
		}
	}
	return frame{}, false
}

func (b *buffer) take(first int64) (frame, bool) {
	last := first
	for ; b.packets[last] != nil; last++ {
		if packet := b.packets[last]; packet.Marker && len(packet.Payload) > 0 {
			break
		}
	}
	if b.packets[last] == nil {
		return frame{}, false
	}
	whole := frame{timestamp: b.packets[last].Timestamp}
	var unpacker codecs.H264Packet
	for number := first; number <= last; number++ {
		// Padding has no payload, and a damaged unit is for the decoder to refuse.
		payload := b.packets[number].Payload
		units, _ := unpacker.Unmarshal(payload)
		whole.data = append(whole.data, units...)
		whole.keyframe = whole.keyframe || startsKeyframe(payload)
		delete(b.packets, number)
	}
	b.dropBefore(last + 1)
	return whole, true
}

func (b *buffer) dropBefore(next int64) {
	b.next = next
	maps.DeleteFunc(b.packets, func(number int64, _ *rtp.Packet) bool { return number < next })
	b.keyframes = slices.DeleteFunc(b.keyframes, func(number int64) bool { return number < next })
	b.missing = slices.DeleteFunc(b.missing, func(g gap) bool { return g.number < next })
}

// wanted returns the missing packets that are due to be asked for, and how many of them for the first time.
func (b *buffer) wanted(now time.Duration) (numbers []uint16, fresh int) {
	b.missing = slices.DeleteFunc(b.missing, func(g gap) bool { return g.tries == maxRetries })
	for i := range b.missing {
		g := &b.missing[i]
		if g.tries == 0 {
			fresh++
		} else if now-g.asked < retryAfter {
			continue
		}
		g.asked = now
		g.tries++
		numbers = append(numbers, uint16(g.number))
	}
	return numbers, fresh
}

// startsKeyframe reports whether a payload begins with a sequence parameter set, alone or aggregated.
func startsKeyframe(payload []byte) bool {
	const typeMask, parameterSet, aggregate = 0x1f, 7, 24
	if len(payload) > 3 && payload[0]&typeMask == aggregate {
		payload = payload[3:]
	}
	return len(payload) > 0 && payload[0]&typeMask == parameterSet
}
