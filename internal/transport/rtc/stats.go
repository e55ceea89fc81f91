package rtc

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pion/rtcp"
)

// reportInterval spaces sender reports, and is the period of a measured bitrate.
const reportInterval = time.Second

// LinkStats describes the path to one session's player.
type LinkStats struct {
	Session    int
	Spectators int
	// RTT, Jitter and Loss (0 to 1, before repairs) are from the player's latest
	// receiver report, and 0 until there is one.
	RTT, Jitter time.Duration
	Loss        float64
	// Bitrate is the video sent, and Target what the path is thought to carry, in bits a second.
	Bitrate, Target int
	// Capacity is the bitrate at which the path was last full, or 0 if it never was.
	Capacity int
	// EncodeTime is the mean for the session's frames so far.
	EncodeTime time.Duration
}

// Totals count over all connections since the Endpoint was made.
type Totals struct {
	FramesEncoded, FramesDropped, Keyframes int64
	// BytesSent are those of video payload.
	Retransmissions, BytesSent int64
	// FailedConnections are offers that were answered and never connected.
	FailedConnections int64
}

type counters struct {
	framesEncoded, framesDropped, keyframes       atomic.Int64
	retransmissions, bytesSent, failedConnections atomic.Int64
}

// Totals returns the counts so far.
func (e *Endpoint) Totals() Totals {
	c := &e.totals
	return Totals{
		c.framesEncoded.Load(), c.framesDropped.Load(), c.keyframes.Load(),
		c.retransmissions.Load(), c.bytesSent.Load(), c.failedConnections.Load(),
	}
}

// Links describes every connected player, in order of session.
func (e *Endpoint) Links() []LinkStats {
	e.mu.Lock()
	sessions := slices.Sorted(maps.Keys(e.streams))
	e.mu.Unlock()
	var links []LinkStats
	for _, session := range sessions {
		if stats, ok := e.Link(session); ok {
			links = append(links, stats)
		}
	}
	return links
}

// Link describes one session's player, if it is connected.
func (e *Endpoint) Link(session int) (LinkStats, bool) {
	e.mu.Lock()
	s := e.streams[session]
	e.mu.Unlock()
	if s == nil {
		return LinkStats{}, false
	}
	s.mu.Lock()
	player, spectators, encodeTime := s.player, len(s.spectators), s.encodeTime
	s.mu.Unlock()
	if player == nil {
		return LinkStats{}, false
	}
	l := player.link
	l.mu.Lock()
	defer l.mu.Unlock()
	m := &l.meter
	return LinkStats{
		Session: session, Spectators: spectators, RTT: m.rtt, Jitter: m.jitter, Loss: m.loss, EncodeTime: encodeTime,
		Bitrate: int(m.bitrate(l.now())), Target: l.estimator.Target(), Capacity: l.estimator.Capacity(),
	}, true
}

// meter holds what is known of a link.
type meter struct {
	rtt, jitter time.Duration
	loss        float64
	// packets and bytes count first sendings, for sender reports.
	packets, bytes uint32
	nextReport     time.Duration

	periodStart time.Duration
	periodBytes int
	lastBitrate float64
}

func (m *meter) sent(now time.Duration, size int, repair bool) {
	m.bitrate(now)
	m.periodBytes += size
	if !repair {
		m.packets++
		m.bytes += uint32(size)
	}
}

func (m *meter) bitrate(now time.Duration) float64 {
	if period := now - m.periodStart; period >= reportInterval {
		m.lastBitrate = 8 * float64(m.periodBytes) / period.Seconds()
		m.periodStart, m.periodBytes = now, 0
	}
	return m.lastBitrate
}

// report sends a sender report if one is due. It goes with a frame, which ties
// the RTP clock to ours and needs no timer.
func (l *link) report(now time.Duration, rtp uint32) {
	m := &l.meter
	if now < m.nextReport || l.wire.writeRTCP == nil {
		return
	}
	m.nextReport = now + reportInterval
	_ = l.wire.writeRTCP([]rtcp.Packet{
		&rtcp.SenderReport{SSRC: l.wire.ssrc, NTPTime: ntpTime(l.origin.Add(now)), RTPTime: rtp, PacketCount: m.packets, OctetCount: m.bytes},
		rtcp.NewCNAMESourceDescription(l.wire.ssrc, track{}.StreamID()),
	})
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
		l.estimator.ReceiverReport(now, m.loss, m.rtt, m.bitrate(now))
	}
}

// ntpTime returns seconds since 1900 as 32.32 fixed point.
func ntpTime(t time.Time) uint64 {
	const secondsTo1970 = 2_208_988_800
	return uint64(t.Unix()+secondsTo1970)<<32 | uint64(t.Nanosecond())<<32/uint64(time.Second)
}
