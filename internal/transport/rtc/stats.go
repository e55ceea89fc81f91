package rtc

import (
	"time"

	"github.com/pion/rtcp"

	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

// reportInterval spaces sender reports.
const reportInterval = time.Second

func (l *link) Stats() LinkStats {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := &l.meter
	return LinkStats{
		RTT: m.rtt, Jitter: m.jitter, Loss: m.loss,
		Bitrate: int(m.Bitrate(l.now())), Target: l.estimator.Target(), Capacity: l.estimator.Capacity(),
	}
}

// meter holds what is known of a link.
type meter struct {
	stream.Meter
	rtt, jitter time.Duration
	loss        float64
	// packets and bytes count first sendings, for sender reports.
	packets, bytes uint32
	nextReport     time.Duration
}

func (m *meter) sent(now time.Duration, size int, repair bool) {
	m.Add(now, size)
	if !repair {
		m.packets++
		m.bytes += uint32(size)
	}
}

// report sends a sender report if one is due. It goes with a frame, which ties
// the RTP clock to ours and needs no timer.
func (l *link) report(now time.Duration, ticks int64) {
	m := &l.meter
	if now < m.nextReport || l.wire.writeRTCP == nil {
		return
	}
	m.nextReport = now + reportInterval
	wallClock := ntpTime(l.origin.Add(now))
	_ = l.wire.writeRTCP([]rtcp.Packet{
		&rtcp.SenderReport{SSRC: l.wire.ssrc, NTPTime: wallClock, RTPTime: uint32(ticks), PacketCount: m.packets, OctetCount: m.bytes},
		rtcp.NewCNAMESourceDescription(l.wire.ssrc, streamID),
	})
	// The same instant on both clocks is what lets a receiver line the tracks up.
	if s := &l.sound; s.writer != nil {
		_ = l.wire.writeRTCP([]rtcp.Packet{
			&rtcp.SenderReport{SSRC: s.header.SSRC, NTPTime: wallClock, RTPTime: uint32(sound.Samples(ticks)), PacketCount: s.packets, OctetCount: s.bytes},
			rtcp.NewCNAMESourceDescription(s.header.SSRC, streamID),
		})
	}
}

func (l *link) takeReceptions(now time.Duration, receptions []rtcp.ReceptionReport) {
	m := &l.meter
	for _, r := range receptions {
		if r.SSRC != l.wire.ssrc {
			continue
		}
		m.loss, m.jitter = float64(r.FractionLost)/256, time.Duration(r.Jitter)*time.Second/clockRate
		// These are seconds as 16.16 fixed point, which wrap.
		trip := int32(uint32(ntpTime(l.origin.Add(now))>>16) - r.LastSenderReport - r.Delay)
		if rtt := time.Duration(max(trip, 1)) * time.Second >> 16; r.LastSenderReport != 0 && rtt < historyTime {
			m.rtt = rtt
		}
		l.estimator.ReceiverReport(now, m.loss, m.rtt, m.Bitrate(now))
	}
}

// ntpTime returns seconds since 1900 as 32.32 fixed point.
func ntpTime(t time.Time) uint64 {
	const secondsTo1970 = 2_208_988_800
	return uint64(t.Unix()+secondsTo1970)<<32 | uint64(t.Nanosecond())<<32/uint64(time.Second)
}
