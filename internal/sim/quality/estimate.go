package quality

import (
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
	// swept is the reading at the sweep before, and atChange the target when the link last changed.
	swept               stream.LinkStats
	atChange            int
	changedAt           time.Duration
	leastDown, leastUp  time.Duration
	playingAt, playedAt time.Duration

	// allowance is the bytes that the pacer may have sent at once, as of pacedAt, when the target was pacedFor.
	allowance, pacedFor float64
	pacedAt             time.Duration
	// These count from the sweep before.
	soundPackets, soundBytes int
	highestTarget            float64
}

func newEstimate() estimate {
	return estimate{leastDown: forever, leastUp: forever, allowance: firstBurst, pacedFor: startBitrate, highestTarget: startBitrate}
}

// reading returns the server's figures, if they are of this connection and of no other.
func (v *viewer) reading() (stream.LinkStats, bool) {
	if v.server == nil || v.feed.player != v || v.quirky || v.endedAt > 0 || v.dials[v.client] > 1 {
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

func (v *viewer) noteRoute(packet *network.Packet) {
	conditions, _ := v.link.Steady(packet.Direction)
	if packet.Direction == link.Down {
		v.leastDown = min(v.leastDown, conditions.Delay)
	} else {
		v.leastUp = min(v.leastUp, conditions.Delay)
	}
}

func (v *viewer) sweepEstimate(p *path) {
	v.pace(0)
	stats, known := v.reading()
	before := v.swept
	if v.swept = stats; !known {
		return
	}
	v.checkSoundRate(stats.Target)
	down, changedDown := v.link.Steady(link.Down)
	up, changedUp := v.link.Steady(link.Up)
	if changed := max(changedDown, changedUp); changed != v.changedAt || v.atChange == 0 {
		v.changedAt, v.atChange = changed, max(before.Target, stats.Target)
	}
	steady := min(v.loop.Now()-v.changedAt, v.playingFor())
	target, capacity := float64(stats.Target), float64(stats.Capacity)
	calm := p.jitter == 0 && up.Loss == 0 && up.Rate >= 200_000 && v.floodedAt == 0
	switch {
	case target < minBitrate || target > max(startBitrate, min(3*v.usefulBitrate(), maxBitrate)):
		v.broke(Estimate, "has a target of %.0f bit/s, and its picture can use %.0f", target, v.usefulBitrate())
	case !calm || before.Target == 0:
	case p.cleanSince(0) && p.rate > 20*v.usefulBitrate() && (capacity > 0 || target < startBitrate):
		v.broke(Estimate, "has never filled its link, and the server aims for %.0f bit/s of a capacity of %.0f", target, capacity)
	case p.grade == narrow && v.sound == 0 && v.usefulBitrate() > 1.3*p.rate && steady > fallTime+p.queue:
		markFell.Hit()
		if target > 1.4*p.rate || target < 0.4*p.rate || capacity > 1.4*p.rate || capacity < 0.5*p.rate {
			v.broke(Estimate, "carries %.0f bit/s, and the server aims for %.0f of a capacity of %.0f", p.rate, target, capacity)
		}
	case !v.socket && down.Loss >= heavyLoss && down.Loss <= 0.5 && down.Burst == 0 && steady > lossTime:
		if markBackedOff.Hit(); target > max(0.8*float64(v.atChange), 1.5*minBitrate) {
			v.broke(Estimate, "has lost %.0f%% for %v, and the server aims for %.0f bit/s", 100*down.Loss, steady, target)
		}
	case p.grade == clean && steady > fallTime && (down.Delay <= v.leastDown && up.Delay <= v.leastUp || steady > routeMemory):
		v.checkGrowth(&before, &stats, p)
	}
}

// checkGrowth takes two readings a second apart, on a link with room.
func (v *viewer) checkGrowth(before, after *stream.LinkStats, p *path) {
	from, to, capacity := float64(before.Target), float64(after.Target), float64(after.Capacity)
	if to >= startBitrate || p.rate < 20*v.usefulBitrate() {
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
