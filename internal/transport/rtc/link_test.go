package rtc

import (
	"bytes"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/interceptor/pkg/twcc"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/transport/bwe"
)

type tap struct {
	webrtc.TrackLocalWriter
	list[rtp.Packet]
}

func (t *tap) WriteRTP(header *rtp.Header, payload []byte) (int, error) {
	t.add(rtp.Packet{Header: header.Clone(), Payload: bytes.Clone(payload)})
	return len(payload), nil
}

func tappedLink(t *testing.T, rtx uint8) (*link, *tap) {
	config := DefaultConfig()
	config.PlayoutDelay = 50 * time.Millisecond
	hub := stream.NewHub(config.streams(), stream.Options{})
	l, out := newLink(&Endpoint{config: config, Streams: hub, Options: Options{Clock: hub.Clock}}, videoFormat{payload: 100, rtx: rtx}, true), &tap{}
	l.wire.writer, l.wire.ssrc, l.wire.rtxSSRC, l.wire.transportID, l.wire.playoutID = out, 1, 2*uint32(min(rtx, 1)), 3, 4
	t.Cleanup(l.close)
	time.Sleep(time.Second)
	return l, out
}

func frameOf(packets int) *stream.Frame {
	frame := &stream.Frame{Ticks: 1234, Keyframe: true}
	for i := range packets {
		frame.Packets = append(frame.Packets, bytes.Repeat([]byte{byte(i)}, payloadBytes))
	}
	return frame
}

func nack(sequences ...uint16) []byte {
	return must((&rtcp.TransportLayerNack{MediaSSRC: 1, Nacks: rtcp.NackPairsFromSequenceNumbers(sequences)}).Marshal())
}

func TestALostPacketIsRepeatedOnceARoundTrip(t *testing.T) {
	for _, rtx := range []uint8{0, 101} {
		synctest.Test(t, func(t *testing.T) {
			l, out := tappedLink(t, rtx)
			l.meter.rtt = 100 * time.Millisecond
			l.SendFrame(frameOf(3))
			for range 11 {
				l.receive(nack(1, 9), false)
				time.Sleep(10 * time.Millisecond)
			}
			sent := out.all()
			if len(sent) != 5 || !sent[2].Marker || sent[1].Marker {
				t.Fatalf("sent %d packets", len(sent))
			}
			got, want := sent[3], sent[1]
			if rtx != 0 {
				want.PayloadType, want.SSRC, want.SequenceNumber, want.Payload = rtx, 2, 0, append([]byte{0, 1}, want.Payload...)
			}
			if got.String() != want.String() || !bytes.Equal(got.Payload, want.Payload) {
				t.Errorf("got %v, want %v", got, want)
			}
			var delay rtp.PlayoutDelayExtension
			check(t, delay.Unmarshal(got.GetExtension(4)))
			if number := got.GetExtension(3); !bytes.Equal(number, []byte{0, 3}) || delay.MinDelay != 0 || delay.MaxDelay != 5 {
				t.Errorf("transport number %v, playout delay %+v", number, delay)
			}
		})
	}
}

func TestALargeFrameIsPacedAndAHeavyLossBecomesAKeyframe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, out := tappedLink(t, 101)
		l.SendFrame(frameOf(200))
		if burst := len(out.all()); burst < 40 || burst > 60 || !l.Congested() {
			t.Errorf("a burst of %d packets", burst)
		}
		time.Sleep(time.Second)
		var all []uint16
		for i := range uint16(200) {
			all = append(all, i)
		}
		l.receive(nack(all...), false)
		time.Sleep(time.Second)
		if wanted, _ := l.WantsKeyframe(); !wanted || len(out.all()) != 200 || l.Congested() {
			t.Errorf("sent %d packets; keyframe wanted: %v", len(out.all()), wanted)
		}
	})
}

func TestRepairsWorkPastTheWrapOfSequenceNumbers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, out := tappedLink(t, 0)
		for range 6554 {
			out.items = nil
			time.Sleep(frameTime)
			l.SendFrame(frameOf(10))
		}
		l.receive(nack(65535, 1), false)
		time.Sleep(frameTime)
		if sent := out.all(); len(sent) != 12 || sent[10].Payload[0] != 5 || sent[11].Payload[0] != 7 || len(l.packets) > 1000 {
			t.Errorf("sent %d packets, and kept %d", len(sent), len(l.packets))
		}
	})
}

func sampleFeedback() []byte {
	recorder := twcc.NewRecorder(5)
	for _, arrival := range [][2]int64{{65534, 64_000}, {65535, 65_000}, {2, 400_000}} {
		recorder.Record(1, uint16(arrival[0]), arrival[1])
	}
	return must(rtcp.Marshal(recorder.BuildFeedbackPacket()))
}

func TestTransportFeedbackIsRead(t *testing.T) {
	const ms = time.Millisecond
	got := appendReports(nil, must(rtcp.Unmarshal(sampleFeedback()))[0].(*rtcp.TransportLayerCC))
	want := []bwe.Report{
		{Sequence: 65534, Arrival: 64 * ms}, {Sequence: 65535, Arrival: 65 * ms},
		{Sequence: 0, Lost: true}, {Sequence: 1, Lost: true}, {Sequence: 2, Arrival: 400 * ms},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func FuzzFeedback(f *testing.F) {
	f.Add(sampleFeedback(), nack(1, 2, 40000))
	f.Add(must((&rtcp.ReceiverReport{Reports: []rtcp.ReceptionReport{{SSRC: 1, LastSenderReport: 1}}}).Marshal()),
		must((&rtcp.ReceiverEstimatedMaximumBitrate{Bitrate: 1e30}).Marshal()))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		synctest.Test(t, func(t *testing.T) {
			l, _ := tappedLink(t, 101)
			for _, data := range [][]byte{first, second, first} {
				l.receive(data, false)
				l.SendFrame(frameOf(20))
				time.Sleep(time.Second)
			}
			if target := l.Target(); target < 100_000 || target > 8_000_000 || l.idle() && len(l.repairs) > 0 {
				t.Errorf("target %d, repairs %v", target, l.repairs)
			}
		})
	})
}
