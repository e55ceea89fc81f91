package rtc

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/rtcp"

	"github.com/worldtick/worldtick/internal/transport/bwe"
)

func TestPacketsAreKeptForRepairByAgeAndByCount(t *testing.T) {
	for name, test := range map[string]struct {
		packets int
		wait    time.Duration
		kept    bool
	}{
		"fresh": {3, historyTime, true}, "old": {3, historyTime + 1, false},
		"few enough": {historyPackets, 4 * time.Second, true}, "too many": {historyPackets + 1, 4 * time.Second, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			l, out := tappedLink(t, 0)
			l.player = false // paced at the highest bitrate
			l.SendFrame(frameOf(test.packets))
			time.Sleep(test.wait)
			l.SendFrame(frameOf(1))
			for range 2 {
				l.receive(nack(0), false)
				time.Sleep(time.Millisecond)
			}
			if repaired := len(out.all()) == test.packets+2; repaired != test.kept || l.keyframes.Wanted() == test.kept {
				t.Errorf("%s: repaired: %v, keyframe wanted: %v", name, repaired, l.keyframes.Wanted())
			}
			// A keyframe makes up for all that came before it.
			l.SendFrame(frameOf(1))
			if l.receive(nack(0), false); !test.kept && l.keyframes.Wanted() {
				t.Errorf("%s: a late request cost another keyframe", name)
			}
		})
	}
}

func TestAPacketThatWaitsForRepairIsNotForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, out := tappedLink(t, 0)
		l.SendFrame(frameOf(3))
		time.Sleep(2 * historyTime)
		l.credit, l.credited = -1000, l.now()
		l.receive(nack(0), false)
		l.receive(nack(0), false)
		l.SendFrame(frameOf(1))
		time.Sleep(time.Second)
		if sent := out.all(); len(sent) != 5 || sent[3].SequenceNumber != 0 || !l.idle() {
			t.Errorf("sent %d packets", len(sent))
		}
	})
}

func TestALargeFrameLeavesAtTwiceTheTarget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, out := tappedLink(t, 0)
		l.SendFrame(frameOf(200))
		burst := len(out.all())
		time.Sleep(200 * time.Millisecond)
		if got, want := len(out.all())-burst, 2*2_000_000/8/5/(payloadBytes+headerBytes); got < want-4 || got > want+1 || l.idle() {
			t.Errorf("%d packets left in 200 ms, and the pace is %d", got, want)
		}
		l.close()
		before := len(out.all())
		l.SendFrame(frameOf(1))
		l.receive(nack(0), false)
		l.wake()
		if time.Sleep(time.Second); len(out.all()) != before {
			t.Error("a closed link went on sending")
		}
	})
}

func TestOnlyASpectatorSkipsWhenItIsBehindOrSilent(t *testing.T) {
	for name, fallBehind := range map[string]func(*link){
		"behind": func(l *link) { l.SendFrame(frameOf(1000)) },
		"silent": func(l *link) {
			l.SendFrame(frameOf(2))
			l.estimator.Feedback(l.now(), []bwe.Report{{}})
			time.Sleep(3 * time.Second)
			l.keyframes.Ask()
		},
	} {
		for _, player := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				l, _ := tappedLink(t, 0)
				l.player = player
				if _, first := l.WantsKeyframe(); !first {
					t.Error("a new link has had a picture")
				}
				fallBehind(l)
				wanted, first := l.WantsKeyframe()
				before := len(l.packets)
				l.SendFrame(frameOf(1))
				if taken := len(l.packets) > before; taken != player || l.keyframes.Started() != player || first || wanted != (player && name == "silent") {
					t.Errorf("%s, player %v: took the frame: %v, wanted a keyframe: %v", name, player, taken, wanted)
				}
			})
		}
	}
}

func TestRequestsForKeyframesAndEstimatesAreHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _ := tappedLink(t, 0)
		l.meter.rtt = 100 * time.Millisecond
		l.SendFrame(frameOf(1))
		request := must((&rtcp.PictureLossIndication{MediaSSRC: 1}).Marshal())
		time.Sleep(l.meter.rtt)
		if l.receive(request, false); l.keyframes.Wanted() {
			t.Error("a request that crossed its keyframe was taken")
		}
		time.Sleep(time.Millisecond)
		if l.receive(request, true); l.keyframes.Wanted() {
			t.Error("a request about another stream was taken")
		}
		l.receive(request, false)
		l.receive(must((&rtcp.ReceiverEstimatedMaximumBitrate{Bitrate: 262_144}).Marshal()), false)
		l.receive(must((&rtcp.SenderReport{Reports: []rtcp.ReceptionReport{{SSRC: 1, FractionLost: 16}}}).Marshal()), false)
		if stats := l.Stats(); !l.keyframes.Wanted() || stats.Target != 262_144 || stats.Loss != 0.0625 {
			t.Errorf("%+v, keyframe wanted: %v", stats, l.keyframes.Wanted())
		}
	})
}

func TestFeedbackSpeaksOfNoMorePacketsThanItCounts(t *testing.T) {
	lost := &rtcp.RunLengthChunk{PacketStatusSymbol: rtcp.TypeTCCPacketNotReceived, RunLength: 3000}
	padded := &rtcp.StatusVectorChunk{SymbolList: []uint16{rtcp.TypeTCCPacketReceivedSmallDelta, 0, 0, 0}}
	for want, feedback := range map[int]*rtcp.TransportLayerCC{
		1:          {PacketStatusCount: 2, PacketChunks: []rtcp.PacketStatusChunk{padded}}, // one that came has no time
		3000:       {PacketStatusCount: 3500, PacketChunks: []rtcp.PacketStatusChunk{lost}},
		maxReports: {PacketStatusCount: 6000, PacketChunks: []rtcp.PacketStatusChunk{lost, lost}},
	} {
		if got := len(appendReports(nil, feedback)); got != want {
			t.Errorf("got %d reports, want %d", got, want)
		}
	}
}
