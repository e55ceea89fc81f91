package rtc

import (
	"slices"
	"sync"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/transport/rtc/bwe"
)

const (
	// Packets leave at paceFactor times the target, after a burst of burstTime's
	// worth at the target: an ordinary frame leaves at once, and a large one is spread.
	paceFactor = 2
	burstTime  = 80 * time.Millisecond
	// firstBurst, in bytes, lets the first keyframe leave at once.
	firstBurst = 56 << 10
	paceTick   = 5*time.Millisecond + 1049
	// A player's frames are dropped while this much, at the target, waits to leave.
	dropBacklog = 120 * time.Millisecond
	// Past repairBacklog of repairs, a keyframe is the quicker way to a picture.
	repairBacklog = 500 * time.Millisecond
	// Past spectatorBacklog a spectator skips to a later keyframe.
	spectatorBacklog = time.Second
	// Sent packets are kept this long for repairs, up to a count.
	historyTime, historyPackets = 5 * time.Second, 4096
	// probeInterval spaces the packets that ask a silent path whether it is back.
	probeInterval = 200*time.Millisecond + 1051
	// A spectator that keeps needing keyframes waits twice as long for each, up to this.
	maxKeyframeWait = 32 * time.Second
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

// link sends video to one viewer. It paces packets, repeats lost ones and keeps
// the estimate of what the path can carry. Its times count from `origin`.
type link struct {
	endpoint *Endpoint
	origin   time.Time
	player   bool

	mu        sync.Mutex
	closed    bool
	wire      wire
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

	// started is false until a keyframe, and again while a spectator skips.
	started, keyframeWanted    bool
	lastKeyframe, keyframeWait time.Duration

	reports []bwe.Report
	meter   meter
}

func newLink(e *Endpoint, format videoFormat, player bool) *link {
	c := e.config
	l := &link{endpoint: e, origin: e.Clock.Now(), player: player, credit: firstBurst, wire: wire{format: format, playoutDelay: c.PlayoutDelay}}
	l.estimator = bwe.New(c.MinBitrate, min(max(c.StartBitrate, c.MinBitrate), c.MaxBitrate), c.MaxBitrate)
	if !player {
		// Nobody steers by a spectator's picture, so its browser may smooth it.
		l.wire.playoutDelay = max(c.PlayoutDelay, 500*time.Millisecond)
	}
	return l
}

func (l *link) now() time.Duration { return l.endpoint.Clock.Since(l.origin) }

func (l *link) target() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.estimator.Target()
}

// bytesIn returns what the path carries in that time. A spectator's video
// cannot be slowed, so its link is paced for whatever the player may be sent.
func (l *link) bytesIn(d time.Duration) float64 {
	bitrate := l.endpoint.config.MaxBitrate
	if l.player {
		bitrate = l.estimator.Target()
	}
	return float64(bitrate) / 8 * d.Seconds()
}

// congested reports whether the next frame had better be dropped.
func (l *link) congested() bool {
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

// wantsKeyframe also reports whether the viewer has had no picture at all.
func (l *link) wantsKeyframe() (wanted, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted, first = l.keyframeWanted || !l.started, l.unsent == 0 && l.backlog == 0
	if now := l.now(); !l.player && (now < l.lastKeyframe+l.keyframeWait || l.estimator.Congested(now)) {
		return false, first
	}
	return wanted, first
}

func (l *link) send(frame encodedFrame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	if l.closed {
		return
	}
	if !l.player && (l.estimator.Congested(now) || float64(l.backlog) > l.bytesIn(spectatorBacklog)) {
		markSkipped.Hit()
		l.started = false
		return
	}
	if frame.keyframe {
		l.tookKeyframe(now)
	}
	if !l.started {
		return
	}
	l.forget(now)
	for i, payload := range frame.payloads {
		l.packets = append(l.packets, packet{payload: payload, rtp: frame.rtp, last: i == len(frame.payloads)-1})
		l.backlog += len(payload)
	}
	l.pace(now)
	l.report(now, frame.rtp)
}

func (l *link) tookKeyframe(now time.Duration) {
	if l.keyframeWanted || !l.started {
		if now > l.lastKeyframe+2*l.keyframeWait+4*spectatorKeyframeInterval {
			l.keyframeWait = 0
		}
		l.keyframeWait = min(max(2*l.keyframeWait, spectatorKeyframeInterval), maxKeyframeWait)
		l.lastKeyframe = now
	}
	l.started, l.keyframeWanted = true, false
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
		l.wakeIn(paceTick)
	} else if due, ok := l.estimator.Awaited(); ok {
		l.wakeIn(max(due, l.lastSending+probeInterval) - now + 1)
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
	l.endpoint.totals.bytesSent.Add(int64(len(p.payload)))
	if repair {
		l.endpoint.totals.retransmissions.Add(1)
	}
}

func (l *link) wakeIn(d time.Duration) {
	if l.timer == nil {
		l.timer = l.endpoint.Clock.AfterFunc(d, l.wake)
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
	if l.backlog == 0 && l.estimator.Congested(now) && now >= l.lastSending+probeInterval {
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
