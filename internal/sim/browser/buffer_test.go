package browser

import (
	"bytes"
	"slices"
	"testing"

	"github.com/pion/rtp"
	"github.com/pion/rtp/codecs"
	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	m.Run()
}

// stream returns frames of two or three packets, with a keyframe where the
// pattern has a K. The sequence numbers wrap.
func stream(pattern string) (frames [][]byte, packets []*rtp.Packet) {
	var payloader codecs.H264Payloader
	for i, kind := range pattern {
		data := []byte{0, 0, 0, 1, 0x41}
		if kind == 'K' {
			data = []byte{0, 0, 0, 1, 0x67, 9, 0, 0, 0, 1, 0x68, 9, 0, 0, 0, 1, 0x65}
		}
		data = append(data, bytes.Repeat([]byte{byte(i + 2)}, 150)...)
		payloads := payloader.Payload(100, data)
		for j, payload := range payloads {
			header := rtp.Header{SequenceNumber: uint16(65532 + len(packets)), Timestamp: uint32(i), Marker: j == len(payloads)-1}
			packets = append(packets, &rtp.Packet{Header: header, Payload: payload})
		}
		frames = append(frames, data)
	}
	return frames, packets
}

func feed(b *buffer, packets ...*rtp.Packet) (frames []frame) {
	for _, packet := range packets {
		b.insert(packet)
		for next, found := b.pop(); found; next, found = b.pop() {
			frames = append(frames, next)
		}
	}
	return frames
}

func TestAnyOrderWithDuplicatesGivesEveryFrameOnce(t *testing.T) {
	want, packets := stream("KPPPPP")
	rapid.Check(t, func(t *rapid.T) {
		again := rapid.SliceOf(rapid.SampledFrom(packets)).Draw(t, "duplicates")
		got := feed(new(buffer), rapid.Permutation(slices.Concat(packets, again)).Draw(t, "order")...)
		if !slices.EqualFunc(got, want, func(f frame, data []byte) bool { return bytes.Equal(f.data, data) }) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestALostPacketIsAskedForUntilAKeyframePassesIt(t *testing.T) {
	_, packets := stream("KPPKP")
	const lost, secondKeyframe = 4, 7
	var b buffer
	if got := feed(&b, slices.Concat(packets[:lost], packets[lost+1:secondKeyframe])...); len(got) != 1 {
		t.Fatalf("%d frames came out past a hole", len(got))
	}
	first, fresh := b.wanted(0)
	tooSoon, _ := b.wanted(retryAfter - 1)
	second, freshAgain := b.wanted(retryAfter)
	if !slices.Equal(first, []uint16{packets[lost].SequenceNumber}) || tooSoon != nil || !slices.Equal(second, first) || fresh != 1 || freshAgain != 0 {
		t.Errorf("asked for %v, %v and %v", first, tooSoon, second)
	}
	if got := feed(&b, packets[secondKeyframe:]...); len(got) != 2 || !got[0].keyframe || got[1].timestamp != 4 || len(b.missing) != 0 {
		t.Errorf("got %v, and still miss %v", got, b.missing)
	}
}

func FuzzBuffer(f *testing.F) {
	_, packets := stream("KPK")
	const separator = "\xff\x00\xff"
	var seed []byte
	for _, packet := range packets {
		data, _ := packet.Marshal()
		seed = append(append(seed, data...), separator...)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, input []byte) {
		var b buffer
		started := false
		for data := range bytes.SplitSeq(input, []byte(separator)) {
			packet := new(rtp.Packet)
			if packet.Unmarshal(data) != nil {
				continue
			}
			if frames := feed(&b, packet); !started && len(frames) > 0 {
				if started = true; !frames[0].keyframe {
					t.Fatal("the first frame is not a keyframe")
				}
			}
			if len(b.packets) > maxBufferedPackets || len(b.missing) > maxMissing {
				t.Fatalf("it holds %d packets and misses %d", len(b.packets), len(b.missing))
			}
		}
	})
}
