package inspect

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"

	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/stream"
)

const (
	// largestRTP leaves room for IPv6, UDP, TURN and SRTP in an MTU of 1280.
	largestRTP = 1280 - 40 - 8 - 36 - 16
	// overtaking is more than a link lets one packet fall behind another.
	overtaking = 100 * time.Millisecond
)

// Peer reads what one WebRTC connection receives. It belongs on the loop.
type Peer struct {
	*Inspector
	name      string
	link      *link.Link
	spectator bool
	// figures returns what the server says of this connection, if it can be told from others.
	figures  func() (stream.LinkStats, bool)
	dialedAt time.Duration
	// isPlaying is set by the first video. Until then the server's figures may be an earlier connection's.
	isPlaying bool
	// The ids of the header extensions, or 0.
	transport, sendTime, playout uint8
	tracks                       map[uint32]*track
	// reports are those that the client has sent on the video, after one of zeros.
	reports    []rtcp.ReceptionReport
	reportedAt time.Duration
}

// track is the packets of one SSRC, by their numbers from the first that was sent.
type track struct {
	packets []arrival
	// whole counts those from the first on that have all arrived.
	whole int
	// report is the latest, which left at reportedAt and may have overtaken its packets.
	report     rtcp.SenderReport
	reportedAt time.Duration
}

type arrival struct {
	at        time.Duration
	timestamp uint32
	// bytes is the size of the payload, and once all before have arrived, total is of them too.
	bytes, total uint32
}

// NewPeer starts to follow a client's WebRTC connection.
func (i *Inspector) NewPeer(client int, name string, over *link.Link, spectator, overTCP bool, figures func() (stream.LinkStats, bool)) *Peer {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.peers[client]++; !overTCP {
		i.udpClients[client] = name
	}
	return &Peer{
		Inspector: i, name: name, link: over, spectator: spectator, figures: figures, dialedAt: i.loop.Now(),
		tracks: map[uint32]*track{}, reports: make([]rtcp.ReceptionReport, 1),
	}
}

// Agreed takes the answer.
func (p *Peer) Agreed(answer string) {
	d := readSDP(answer)
	if index := d.find("video"); index >= 0 {
		id := func(name string) uint8 {
			if id := number(d.sections[index].extension(name)); id <= 14 { // RFC 8285's one-byte form has no others
				return uint8(id)
			}
			return 0
		}
		p.transport, p.sendTime, p.playout = id(transportSequence), id(sendTime), id(playoutDelay)
	}
	for _, value := range d.everywhere("a=ssrc:") {
		p.tracks[uint32(number(strings.Fields(value)[0]))] = new(track)
	}
}

func (p *Peer) fail(format string, args ...any) {
	p.require(false, Wire, "%s %s", p.name, fmt.Sprintf(format, args...))
}

// RTP takes a packet as it arrived.
func (p *Peer) RTP(packet *rtp.Packet) {
	t, now := p.tracks[packet.SSRC], p.loop.Now()
	if !p.on {
		return
	}
	if t == nil || packet.MarshalSize() > largestRTP {
		p.fail("got a packet of %d bytes; its SSRC is in the answer: %v", packet.MarshalSize(), t != nil)
		return
	}
	if packet.PayloadType != network.SoundPayload {
		p.isPlaying = true
		p.checkExtensions(packet)
	}
	index := len(t.packets) + int(int16(packet.SequenceNumber-uint16(len(t.packets))))
	if index < 0 {
		p.fail("got packet %d after %d others", packet.SequenceNumber, len(t.packets))
		return
	}
	t.packets = append(t.packets, make([]arrival, max(index+1-len(t.packets), 0))...)
	if index >= t.whole {
		t.packets[index] = arrival{at: now, timestamp: packet.Timestamp, bytes: uint32(len(packet.Payload))}
	}
	for ; t.whole < len(t.packets) && t.packets[t.whole].at > 0; t.whole++ {
		t.packets[t.whole].total = t.total(t.whole) + t.packets[t.whole].bytes
	}
	if packet.PayloadType == network.SoundPayload && index > 0 && t.packets[index-1].at > 0 {
		// A marker tells the decoder that the gap before it is silence, and not loss (RFC 3551).
		if gap := packet.Timestamp - t.packets[index-1].timestamp; gap > 2*960 && !packet.Marker {
			p.fail("got sound with no marker after a gap of %d samples", gap)
		}
	}
}

func (t *track) total(packets int) uint32 {
	if packets == 0 {
		return 0
	}
	return t.packets[packets-1].total
}

func (p *Peer) checkExtensions(packet *rtp.Packet) {
	agreed := 0
	value := func(id uint8, bytes int) (uint32, bool) {
		if id == 0 {
			return 0, false
		}
		data := packet.GetExtension(id)
		if agreed++; len(data) != bytes {
			p.fail("got header extension %d with %d bytes, and not %d", id, len(data), bytes)
			return 0, false
		}
		return binary.BigEndian.Uint32(append(make([]byte, 4-bytes, 4), data...)), true
	}
	value(p.transport, 2)
	if fixed, ok := value(p.sendTime, 3); ok {
		if sent, age := time.Duration(fixed)*time.Second>>18, p.loop.Now()-p.dialedAt; age < time.Minute && (sent == 0 || sent > age) {
			p.fail("got the send time %v, %v after it offered", sent, age)
		}
	}
	want := p.machine.PlayoutDelay
	if p.spectator {
		want = max(want, 500*time.Millisecond)
	}
	if delays, ok := value(p.playout, 3); ok && delays != uint32(want/(10*time.Millisecond)) {
		p.fail("is told to hold frames for %d0 to %d0 ms, and not 0 to %v", delays>>12, delays&0xfff, want)
	}
	if len(packet.Extensions) != agreed {
		p.fail("agreed to %d header extensions, and got %d", agreed, len(packet.Extensions))
	}
}

// SenderReport holds a report's counts and clock to the packets that have arrived.
func (p *Peer) SenderReport(report *rtcp.SenderReport) {
	t, now := p.tracks[report.SSRC], p.loop.Now()
	if !p.on || t == nil {
		return
	}
	const secondsTo1970 = 2_208_988_800
	sent := time.Unix(int64(report.NTPTime>>32)-secondsTo1970, int64(report.NTPTime&(1<<32-1)*1e9>>32))
	at, count := p.loop.Since(sent), int(report.PacketCount)
	switch earlier := int(t.report.PacketCount); {
	case at < p.dialedAt || at > now:
		p.fail("got a sender report from %v", at)
	case (at-t.reportedAt).Abs() < 900*time.Millisecond && t.reportedAt > 0:
		p.fail("got sender reports from %v and %v", t.reportedAt, at)
	case slices.ContainsFunc(t.packets[min(count, len(t.packets)):], func(a arrival) bool { return a.at > 0 && a.at < at }):
		p.fail("got a sender report that counts %d packets, and more had arrived before it left", count)
	case earlier <= t.whole && t.report.OctetCount != t.total(earlier):
		p.fail("got a sender report of %d bytes in %d packets, and they have %d", t.report.OctetCount, earlier, t.total(earlier))
	case earlier > len(t.packets) && len(t.packets) > 0 && p.isClean(link.Down):
		p.fail("got a sender report that counts %d packets, and a clean link has brought %d", earlier, len(t.packets))
	}
	t.report, t.reportedAt = *report, at
}

// isClean reports whether one way has delivered everything, in order and soon, for all of the connection.
func (p *Peer) isClean(direction link.Direction) bool {
	c, since := p.link.Steady(direction)
	return since <= p.dialedAt && c.Loss+c.Reorder+c.Duplicate == 0 && c.Rate >= 50e6 && c.Delay+c.Jitter < 4*overtaking
}

// Reported takes a receiver report as it leaves. The server's figures must be those of an earlier one.
func (p *Peer) Reported(report rtcp.ReceptionReport) {
	if !p.on {
		return
	}
	if stats, known := p.figures(); known && !p.spectator && p.isPlaying {
		agrees := func(r rtcp.ReceptionReport) bool {
			return stats.Loss == float64(r.FractionLost)/256 && (stats.Jitter-time.Duration(r.Jitter)*time.Second/90_000).Abs() < time.Microsecond
		}
		down, changedDown := p.link.Steady(link.Down)
		up, changedUp := p.link.Steady(link.Up)
		if least := down.Delay + up.Delay; max(changedDown, changedUp) <= p.dialedAt && stats.RTT != 0 && (stats.RTT < least-time.Millisecond || stats.RTT > p.loop.Now()-p.dialedAt) {
			p.fail("has a round trip of at least %v, and the server says %v", least, stats.RTT)
		}
		recent := p.reports
		if p.isClean(link.Up) && p.loop.Now() > p.reportedAt+8*overtaking {
			recent = recent[len(recent)-1:]
		}
		if last := recent[len(recent)-1]; !slices.ContainsFunc(recent, agrees) {
			p.fail("reported a loss of %d/256 and a jitter of %d ticks, and the server says %v and %v", last.FractionLost, last.Jitter, stats.Loss, stats.Jitter)
		}
	}
	p.reports, p.reportedAt = append(p.reports, report), p.loop.Now()
}

// SecondChannel takes whether a second data channel is still open, a second after it was made.
func (p *Peer) SecondChannel(open bool) {
	if down, _ := p.link.Steady(link.Down); open && p.isClean(link.Up) && p.isClean(link.Down) && down.Delay < overtaking {
		p.fail("opened a second data channel, and the server has not closed it")
	}
}
