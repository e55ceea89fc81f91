package quality

import (
	"time"

	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/network"
)

const (
	// After these, beyond the round trip, the server sends a silent path no more frames.
	silentPeer, silentSpectatorSocket = 800 * time.Millisecond, 1100 * time.Millisecond
	// In steady play that is two frames and silentSteadyPeer.
	silentSteadyPeer = 320 * time.Millisecond
	// silentSound is the same for a WebSocket's sound.
	silentSound = 600 * time.Millisecond
	// An outage up to hiccup makes a WebSocket's frames late for too short a time to show a full path.
	hiccup = 180 * time.Millisecond
	// A silent WebRTC path gets a probe each probeInterval, and its picture back within resumeTime of an outage up to briefOutage.
	probeInterval, resumeTime, briefOutage = 200 * time.Millisecond, 1500 * time.Millisecond, 3 * time.Second
)

// outage follows a link that was clean until it lost everything.
type outage struct {
	wasClean bool
	// darkAt is when the first frame was played into it, and litAt the first after it.
	darkAt, litAt time.Duration
	patience      time.Duration
	videoAt       time.Duration
	// unheard is the RTP time from which a WebSocket's sound must be skipped, for unheardTicks.
	unheard      uint32
	unheardTicks int
}

// patienceOn is how long the server may go on sending to a path that falls silent now.
func (v *viewer) patienceOn(p *path) time.Duration {
	switch trip := p.down + p.up; {
	case !v.socket && !v.watching && v.playingFor() > 2*time.Second: // Reports have come with every frame.
		return trip + min(2*v.frameTime()+silentSteadyPeer, silentPeer)
	case !v.socket:
		return trip + silentPeer
	case v.watching && !v.lossless:
		return trip + silentSpectatorSocket
	default:
		return trip + v.frameTime() + socketPatience + time.Millisecond
	}
}

// playedIntoOutage reports whether the server must know by now that a frame would only wait.
func (v *viewer) playedIntoOutage(f *frame, p *path) bool {
	down, changed := v.link.Steady(link.Down)
	if down.Loss < 1 {
		if v.darkAt > 0 && v.litAt == 0 {
			v.litAt = f.at
		}
		if v.darkAt == 0 { // The server goes by the round trip that it knew, whatever else changes with the outage.
			v.patience = v.patienceOn(p)
		}
		v.wasClean = p.cleanSince(0) && v.shown > 10 && v.encodeTime == 0 && (!v.quirky || v.lossless) && len(v.due) < int(v.fps)
		return false
	}
	if v.wasClean && f.fed {
		v.darkAt, v.patience = f.at, max(v.patience, v.patienceOn(p))
	}
	if v.wasClean = false; v.darkAt < changed || v.darkAt == 0 || v.litAt > 0 {
		return false
	}
	if v.socket && f.at > v.darkAt+p.down+p.up+silentSound {
		if v.unheardTicks == 0 {
			v.unheard = f.rtp
		}
		v.unheardTicks = ticksAfter(f.rtp, v.unheard) + 1
	}
	return f.at > v.darkAt+v.patience
}

// silentFor is how long a WebRTC player has been sent only probes, or 0.
func (v *viewer) silentFor() time.Duration {
	down, changed := v.link.Steady(link.Down)
	if v.socket || v.darkAt == 0 || v.darkAt < changed || down.Loss < 1 || v.feed.player != v || v.dials[v.client] > 1 {
		return 0
	}
	return max(v.loop.Now()-v.darkAt-v.patience, 0)
}

func (v *viewer) noteVideoPacket(packet *network.Packet) {
	now := v.loop.Now()
	v.checkPacerKeepsUp(now-v.videoAt, packet)
	if v.silentFor() > probeInterval && now < v.videoAt+probeInterval*3/4 {
		v.broke(Pacing, "has been silent for %v, and was sent two packets within %v", now-v.darkAt, now-v.videoAt)
	}
	v.videoAt = now
}

func (v *viewer) checkSkippedSound(from uint32) {
	if into := ticksAfter(from, v.unheard); into >= 0 && into < v.unheardTicks-smearTicks {
		v.broke(Sound, "was sent sound when its acknowledgements were long overdue")
	}
}

// sameRoute reports whether the link is as short and as wide as it has ever been.
func (v *viewer) sameRoute(p *path) bool {
	return p.grade == clean && p.jitter == 0 && p.down == v.leastDown && p.up == v.leastUp && p.rate > 20*v.usefulBitrate()
}

func (v *viewer) sweepOutage(p *path) {
	now := v.loop.Now()
	if v.silentFor() > 0 && now < v.darkAt+briefOutage && now > v.videoAt+2*probeInterval {
		v.broke(Repairs, "has been silent for %v, and was last probed %v ago", now-v.darkAt, now-v.videoAt)
	}
	if stats, known := v.reading(); known && v.socket && v.changes == 2 && v.wasIdle && v.litAt > 0 && v.floodedAt == 0 && v.sameRoute(p) &&
		v.changedAt+p.down < v.firstChangeAt+hiccup && stats.Capacity > 0 {
		v.broke(Estimate, "had a few segments resent, and the server takes its link for full at %d bit/s", stats.Capacity)
	}
	if v.socket || v.litAt == 0 || v.litAt > v.darkAt+briefOutage || p.grade != clean || p.since > v.litAt+recoveryTime || v.feed.player != v {
		return
	}
	if stats, known := v.reading(); known && v.changes == 2 && v.wasIdle && v.litAt > v.darkAt+time.Second &&
		v.sameRoute(p) && v.floodedAt == 0 && stats.Target < startBitrate {
		v.broke(Estimate, "has had an outage, which says nothing of its rate, and the server aims for %d bit/s", stats.Target)
	}
	if waited := now - v.litAt; waited > resumeTime+3*(p.down+p.up) && v.playingFor() > waited && v.latestAt < v.litAt {
		v.broke(Frames, "has shown no new frame in the %v since an outage ended", waited)
	}
}
