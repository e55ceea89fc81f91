package quality

import (
	"cmp"
	"math"
	"time"

	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/stream"
)

const (
	minBitrate = 100_000
	// The target must be down within fallTime of a link that is too narrow, and within lossTime of heavyLoss.
	fallTime, lossTime, heavyLoss = 4 * time.Second, 6 * time.Second, 0.3
	// The target grows by 25% a second, or 3% near the last known capacity. These are well under and over that.
	leastFastGrowth, leastSlowGrowth, mostSlowGrowth = 1.12, 1.015, 1.1
	// burstGrowth is what the target can gain in the 0.6 s during which a first keyframe counts as the rate in use.
	burstGrowth = 1.15
	// starvedDelay is how far a WebSocket may fall behind on a link below the least bitrate.
	starvedDelay = 1500 * time.Millisecond
	// routeMemory is how long a route that has become longer may be taken for a queue.
	routeMemory = 22 * time.Second

	// Packets leave at paceFactor times the target, after a burst of burstTime's worth, or of firstBurst bytes at first.
	paceFactor, burstTime, firstBurst = 2, 80 * time.Millisecond, 56 << 10
	largestPacket                     = 1280
	// Sound takes soundShare of the target, within these bits a second. soundHeaders are the bytes of RTP and SRTP.
	soundShare, leastSound, mostSound, soundHeaders = 0.125, 16_000, 96_000, 28
)

// estimate follows what the server takes one player's link to carry.
type estimate struct {
	// swept is the reading at the sweep before, and atChange the last before the link changed.
	swept, atChange stream.LinkStats
	changes         int
	// wasIdle is set if the link had ample room, and steady play, before its first change.
	wasIdle                  bool
	firstChangeAt, changedAt time.Duration
	leastDown, leastUp       time.Duration
	playingAt, playedAt      time.Duration

	// allowance is the bytes that the pacer may have sent at once, as of pacedAt, when the target was pacedFor.
	allowance, pacedFor float64
	pacedAt             time.Duration
	// midFrame is set after a packet of the full size, and dawdles counts the times that the rest was slow to follow.
	midFrame          bool
	fullSize, dawdles int
	// These count from the sweep before.
	soundPackets, soundBytes int
	highestTarget            float64
}

func newEstimate() estimate {
	start := stream.LinkStats{Target: startBitrate}
	return estimate{swept: start, atChange: start, leastDown: forever, leastUp: forever, allowance: firstBurst, pacedFor: startBitrate, highestTarget: startBitrate}
}

// reading returns the server's figures, if they are of this connection and of no other.
func (v *viewer) reading() (stream.LinkStats, bool) {
	if v.server == nil || v.feed.player != v || v.quirky && !v.reportsOnly || v.endedAt > 0 || v.dials[v.client] > 1 {
		return stream.LinkStats{}, false
	}
	return v.server.Link(v.session)
}

func (v *viewer) notePlaying() {
	now := v.loop.Now()
	if now > v.playedAt+2*v.frameTime() {
		v.playingAt = now
	}
	v.playedAt = now
}

// playingFor is how long frames have played without a stall.
func (v *viewer) playingFor() time.Duration {
	if now := v.loop.Now(); now <= v.playedAt+2*v.frameTime() && v.expectedShare() == 1 {
		return now - v.playingAt
	}
	return 0
}

// pace takes a packet of video, or none.
func (v *viewer) pace(bytes int) {
	stats, known := v.reading()
	if !known || v.socket {
		return
	}
	// The target may have been a little higher between two readings.
	now, rate := v.loop.Now(), 1.3*max(v.pacedFor, float64(stats.Target))/8
	v.allowance = max(v.allowance, min(v.allowance+paceFactor*rate*(now-v.pacedAt).Seconds(), rate*burstTime.Seconds()))
	v.pacedAt, v.pacedFor, v.highestTarget = now, float64(stats.Target), max(v.highestTarget, float64(stats.Target))
	if v.allowance -= float64(bytes); v.allowance < 0 {
		markPaced.Hit()
	}
	if v.allowance < -2*largestPacket {
		v.broke(Pacing, "was sent a burst beyond what a target of %d bit/s allows", stats.Target)
	}
}

// checkPacerKeepsUp takes a packet of video, and the time since the one before.
func (v *viewer) checkPacerKeepsUp(gap time.Duration, packet *network.Packet) {
	bytes := packet.Bytes
	if packet.Class.String() == "rtx" {
		v.midFrame = false
		return
	}
	const leastFull, tick = 1140, 6 * time.Millisecond
	if _, known := v.reading(); known && v.midFrame && gap > tick+time.Duration(1.2*8*largestPacket/(paceFactor*v.pacedFor)*float64(time.Second)) {
		// A frame's last packet may be full too, by chance.
		if v.dawdles++; v.dawdles > 4+v.shown/50 {
			v.broke(Pacing, "has waited %v for the rest of a frame, with a target of %.0f bit/s", gap, v.pacedFor)
		}
	}
	v.fullSize = max(v.fullSize, bytes)
	v.midFrame = bytes >= leastFull && bytes == v.fullSize && new(v.path()).grade == narrow
}

// noteRoute keeps count of the link's changes, and of the shortest that it has been.
func (v *viewer) noteRoute() (down, up link.Conditions) {
	down, changedDown := v.link.Steady(link.Down)
	up, changedUp := v.link.Steady(link.Up)
	v.leastDown, v.leastUp = min(v.leastDown, down.Delay), min(v.leastUp, up.Delay)
	if changed := max(changedDown, changedUp); changed > max(v.changedAt, v.dialedAt) {
		v.firstChangeAt = cmp.Or(v.firstChangeAt, changed)
		v.changedAt, v.atChange, v.changes = changed, v.swept, v.changes+1
	}
	return down, up
}

func (v *viewer) sweepEstimate(p *path) {
	v.pace(0)
	down, up := v.noteRoute()
	stats, known := v.reading()
	if !known {
		return
	}
	before := v.swept
	v.swept = stats
	v.checkSoundRate(stats.Target)
	v.checkAudience(stats.Spectators)
	steady := min(v.loop.Now()-v.changedAt, v.playingFor())
	target, capacity, earlier := float64(stats.Target), float64(stats.Capacity), float64(v.atChange.Target)
	ample := p.grade == clean && p.rate > 20*v.usefulBitrate()
	switch {
	case target < minBitrate || target > max(burstGrowth*startBitrate, min(3*v.usefulBitrate(), maxBitrate)):
		v.broke(Estimate, "has a target of %.0f bit/s, and its picture can use %.0f", target, v.usefulBitrate())
	case p.jitter > 0 || up.Loss > 0 || up.Rate < 200_000 || v.floodedAt > 0 || down.Burst > 0:
	case ample && p.cleanSince(0) && (capacity > 0 || target < startBitrate):
		v.broke(Estimate, "has never filled its link, and the server aims for %.0f bit/s of a capacity of %.0f", target, capacity)
	case !v.socket && down.Loss >= heavyLoss && down.Loss <= 0.5 && steady > lossTime:
		if markBackedOff.Hit(); target > max(0.8*earlier, 1.5*minBitrate) {
			v.broke(Estimate, "has lost %.0f%% for %v, and the server aims for %.0f bit/s", 100*down.Loss, steady, target)
		}
	case steady < fallTime:
	case ample && (down.Delay == v.leastDown && up.Delay == v.leastUp || steady > routeMemory):
		v.checkGrowth(&before, &stats)
	case v.quirky: // Receiver reports tell too little for the rest.
	case ample && v.changes == 1 && v.wasIdle && steady > fallTime+time.Second:
		v.checkLongerRoute(down.Delay-v.leastDown, up.Delay-v.leastUp, &before, &stats)
	case down.Loss > 0 || v.sound > 0 || steady < fallTime+p.queue || earlier < 1.4*p.rate || v.usefulBitrate() < 1.3*p.rate:
	case p.grade == narrow:
		if markFell.Hit(); target > 1.4*p.rate || target < 0.5*p.rate || capacity > 1.25*p.rate || capacity < 0.6*p.rate {
			v.broke(Estimate, "carries %.0f bit/s, and the server aims for %.0f of a capacity of %.0f", p.rate, target, capacity)
		}
	case p.rate < minBitrate && p.rate >= minBitrate/2 && v.usefulBitrate() == smallBitrate && v.fps == 16 && v.changes == 1 && v.wasIdle:
		v.checkStarved(p, target)
	}
	if v.changes == 0 {
		v.wasIdle = ample && p.jitter == 0 && v.shown > 10
	}
}

// checkStarved takes a link that cannot carry even the least bitrate, where frames must be skipped and not queued.
func (v *viewer) checkStarved(p *path, target float64) {
	markStarved.Hit()
	if target > 1.5*minBitrate {
		v.broke(Estimate, "carries %.0f bit/s, and the server aims for %.0f", p.rate, target)
	}
	if behind := v.loop.Now() - v.latestAt; v.socket && behind > starvedDelay+p.down+p.up {
		v.broke(Frames, "carries %.0f bit/s, and shows a frame from %v ago", p.rate, behind)
	}
}

// checkLongerRoute takes a link whose delay has risen by much, once. That must not be taken for a queue for long.
func (v *viewer) checkLongerRoute(down, up time.Duration, before, after *stream.LinkStats) {
	const clearly = 80 * time.Millisecond
	switch trip := v.leastDown + v.leastUp + down + up; {
	case !v.socket && down > clearly:
		v.checkGrowth(before, after)
	case v.socket && down+up > v.frameTime()+clearly:
		if markRemeasured.Hit(); after.RTT < trip || after.Target < startBitrate {
			v.broke(Estimate, "now has a round trip of %v, and the server says %v and aims for %d bit/s", trip, after.RTT, after.Target)
		}
	}
}

// checkGrowth takes two readings a second apart, on a link with room.
func (v *viewer) checkGrowth(before, after *stream.LinkStats) {
	from, to, capacity := float64(before.Target), float64(after.Target), float64(after.Capacity)
	if to >= startBitrate {
		return
	}
	markClimbed.Hit()
	least, most := leastSlowGrowth, math.Inf(1)
	if from > 1.05*capacity || to < 0.8*capacity {
		least = leastFastGrowth
	} else if from > 0.8*capacity && from < capacity {
		most = mostSlowGrowth
	}
	if to < least*from || to > most*from {
		v.broke(Estimate, "has room, and in a second the server's aim went from %.0f to %.0f bit/s, with a last known capacity of %.0f", from, to, capacity)
	}
}

func (v *viewer) checkSoundRate(target int) {
	const packetsPerSecond = 50
	if v.soundPackets >= packetsPerSecond/2 {
		bitrate, allowed := float64(8*packetsPerSecond*v.soundBytes/v.soundPackets), min(max(soundShare*v.highestTarget, leastSound), mostSound)
		if bitrate > 1.5*allowed {
			v.broke(Bitrate, "was sent %.0f bit/s of sound, and its share is %.0f", bitrate, allowed)
		}
	}
	v.soundPackets, v.soundBytes, v.highestTarget = 0, 0, float64(target)
}
