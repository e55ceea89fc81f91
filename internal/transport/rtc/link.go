package rtc

import (
	"slices"
	"sync"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/pion/rtp/codecs"

	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/stream/sound"
	"github.com/worldtick/worldtick/internal/transport/bwe"
)

const (
	clockRate = timeline.TicksPerSecond
	// payloadBytes leaves room for RTX, SRTP and TURN within IPv6's least MTU of 1280.
	payloadBytes = 1120
	// Packets leave at paceFactor times the target, after a burst of burstTime's
	// worth at the target: an ordinary frame leaves at once, and a large one is spread.
	paceFactor = 2
	burstTime  = 80 * time.Millisecond
	// firstBurst, in bytes, lets the first keyframe leave at once.
	firstBurst = 56 << 10
	paceTick   = 5 * time.Millisecond
	// A player's frames are dropped while this much, at the target, waits to leave.
	dropBacklog = 120 * time.Millisecond
	// Past repairBacklog of repairs, a keyframe is the quicker way to a picture.
	repairBacklog = 500 * time.Millisecond
	// Past spectatorBacklog a spectator skips to a later keyframe.
	spectatorBacklog = time.Second
	// Sent packets are kept this long for repairs, up to a count.
	historyTime, historyPackets = 5 * time.Second, 4096
	// probeInterval spaces the packets that ask a silent path whether it is back.
	probeInterval = 200 * time.Millisecond
)

var (
	markProbe   = mark.New("rtc: a silent link was probed")
	markSkipped = mark.New("rtc: a slow spectator skipped to a later keyframe")
)

// packet is one RTP packet of video, sent or waiting.
type packet struct {
	payload []byte
	rtp     uint32
	last    bool
	// sent is the time of its latest sending.
	sent             time.Duration
	queued, repaired bool
}

// link is a stream.Viewer. It paces video packets, repeats lost ones and keeps
// the estimate of what the path can carry. Its times count from `origin`.
type link struct {
	hub    *stream.Hub
	origin time.Time
	player bool

	mu        sync.Mutex
	closed    bool
	wire      wire
	sound     soundWire
	estimator *bwe.Estimator
	timer     *clock.Timer

	// packets[0] has sequence number `first`; those from `unsent` on are waiting.
	packets []packet
	first   int64
	unsent  int64
	// repairs are the sequence numbers to send again, lowest first.
	repairs []int64
	// Packets before `useful` are not worth repairing: a keyframe replaces them.
	useful  int64
	backlog int
	// credit is the bytes that may leave now.
	credit                float64
	credited, lastSending time.Duration

	keyframes stream.Keyframes

	reports []bwe.Report
	meter   meter
}

func newLink(e *Endpoint, format videoFormat, player bool) *link {
	c := e.config
	l := &link{hub: e.Streams, origin: e.Clock.Now(), player: player, credit: firstBurst, wire: wire{format: format, playoutDelay: c.PlayoutDelay}}
	l.estimator = bwe.New(c.MinBitrate, l.hub.Config.StartBitrate, c.MaxBitrate)
	if !player {
		// Nobody steers by a spectator's picture, so its browser may smooth it.
		l.wire.playoutDelay = max(c.PlayoutDelay, 500*time.Millisecond)
	}
	return l
}

func (l *link) now() time.Duration { return l.hub.Clock.Since(l.origin) }

func (l *link) Lossless() bool { return false }

// Target leaves room for sound by itself, since the estimator counts only the video that gets through.
func (l *link) Target() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.estimator.Target()
}

// bytesIn returns what the path carries in that time. A spectator's video
// cannot be slowed, so its link is paced for whatever the player may be sent.
func (l *link) bytesIn(d time.Duration) float64 {
	bitrate := l.hub.Config.MaxBitrate
	if l.player {
		bitrate = l.estimator.Target()
	}
	return float64(bitrate) / 8 * d.Seconds()
}

func (l *link) Congested() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.estimator.Congested(l.now()) || float64(l.backlog) > l.bytesIn(dropBacklog)
}

// idle reports whether everything has left and, as far as we can know, arrived.
func (l *link) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, inFlight := l.estimator.Awaited()
	return l.backlog == 0 && !inFlight
}

func (l *link) WantsKeyframe() (wanted, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted, first = l.keyframes.Wanted(), l.unsent == 0 && l.backlog == 0
	if now := l.now(); !l.player && (l.keyframes.Rationed(now) || l.estimator.Congested(now)) {
		return false, first
	}
	return wanted, first
}

// SendSound bypasses the pacer. A lost packet is not repeated: the decoder hides it sooner.
func (l *link) SendSound(packet sound.Packet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.sound.write(packet)
	}
}

func (l *link) SendFrame(frame *stream.Frame) {
	if frame.Packets == nil {
		frame.Packets = new(codecs.H264Payloader).Payload(payloadBytes, frame.Data)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	if l.closed {
		return
	}
	if !l.player && (l.estimator.Congested(now) || float64(l.backlog) > l.bytesIn(spectatorBacklog)) {
		markSkipped.Hit()
		l.keyframes.Skip()
		return
	}
	if !l.keyframes.Take(now, frame.Keyframe) {
		return
	}
	l.forget(now)
	for i, payload := range frame.Packets {
		l.packets = append(l.packets, packet{payload: payload, rtp: uint32(frame.Ticks), last: i == len(frame.Packets)-1})
		l.backlog += len(payload)
	}
	l.pace(now)
	l.report(now, frame.Ticks)
}

// forget drops the packets that are too old to repair.
func (l *link) forget(now time.Duration) {
	keep := l.unsent - 1 // a probe repeats the last one
	if len(l.repairs) > 0 {
		keep = min(keep, l.repairs[0])
	}
	for l.first < keep && (now-l.packets[0].sent > historyTime || len(l.packets) > historyPackets) {
		l.packets[0] = packet{}
		l.packets = l.packets[1:]
		l.first++
	}
}

// pace sends what the credit allows, repairs first, and sets the timer for the rest.
func (l *link) pace(now time.Duration) {
	l.credit = max(l.credit, min(l.credit+paceFactor*l.bytesIn(now-l.credited), l.bytesIn(burstTime)))
	l.credited = now
	for l.backlog > 0 && l.credit > 0 {
		sequence, repair := l.unsent, len(l.repairs) > 0
		if repair {
			sequence = l.repairs[0]
			l.repairs = slices.Delete(l.repairs, 0, 1)
		} else {
			l.unsent++
		}
		l.backlog -= len(l.packets[sequence-l.first].payload)
		l.transmit(now, sequence, repair)
	}
	if l.backlog > 0 {
		l.wakeIn(l.hub.Period(paceTick))
	} else if due, ok := l.estimator.Awaited(); ok {
		l.wakeIn(max(due, l.nextProbe()) - now + 1)
	}
}

func (l *link) transmit(now time.Duration, sequence int64, repair bool) {
	p := &l.packets[sequence-l.first]
	p.sent, p.queued, p.repaired = now, false, repair
	size := len(p.payload) + headerBytes
	l.wire.write(p, uint16(sequence), repair, l.estimator.Sent(now, size), now)
	l.credit -= float64(size)
	l.lastSending = now
	l.meter.sent(now, len(p.payload), repair)
	l.hub.Counts.BytesSent.Add(int64(len(p.payload)))
	if repair {
		l.hub.Counts.Retransmissions.Add(1)
	}
}

func (l *link) nextProbe() time.Duration { return l.lastSending + l.hub.Period(probeInterval) }

func (l *link) wakeIn(d time.Duration) {
	if l.timer == nil {
		l.timer = l.hub.Clock.AfterFunc(d, l.wake)
	} else {
		l.timer.Reset(d)
	}
}

// wake goes on pacing. If reports are overdue it repeats the last packet: its
// arrival shows the viewer what was lost, and brings a report that ends the wait.
func (l *link) wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	now := l.now()
	if l.backlog == 0 && l.estimator.Congested(now) && now >= l.nextProbe() {
		markProbe.Hit()
		l.transmit(now, l.unsent-1, true)
	}
	l.pace(now)
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.timer != nil {
		l.timer.Stop()
	}
}
