package quality

import (
	"time"

	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/sim/audit"
)

// A spectator that keeps needing keyframes waits twice as long for each, up to longestRation.
// It is forgiven after doing without for twice its wait and forgiveTime.
const longestRation, forgiveTime = 32 * time.Second, 8 * time.Second

// keyframesAreForSpectators reports whether the session has had one player, who has needed only its first keyframe.
func (f *feed) keyframesAreForSpectators() bool {
	p := f.player
	return p != nil && f.joins == 1 && !f.playerAsked && !p.quirky && p.endedAt == 0 && p.encodeTime == 0 && new(p.path()).cleanSince(0)
}

// checkRation holds a lone spectator's keyframes to its waits, neither sooner nor later.
func (v *viewer) checkRation(f frame, keyframe bool, p *path) {
	if !v.watching || v.feed.spectators > 1 || !v.feed.keyframesAreForSpectators() || !p.cleanSince(0) || v.quirky || v.ration == 0 && v.shown > 5 {
		return
	}
	if v.ration == 0 && v.shown > 0 { // Its first keyframe played before it had its answer.
		v.keyframeAt, v.ration = f.at-time.Duration(ticksAfter(f.rtp, v.firstRTP))*time.Second/timeline.TicksPerSecond, spectatorInterval
	}
	waited := f.at - v.keyframeAt
	switch {
	case !keyframe:
		if v.askedAt > 0 && f.at > max(v.askedAt+p.up, v.keyframeAt+v.ration)+frameSlack {
			v.broke(Keyframes, "asked for a keyframe at %.3fs, and has had none for %v", v.askedAt.Seconds(), waited)
		}
		return
	case v.shown > 0 && waited < v.ration-time.Millisecond:
		v.broke(Keyframes, "was given a keyframe after %v, and should have waited %v", waited, v.ration)
	case waited > 2*v.ration+forgiveTime:
		v.ration = 0
	}
	if v.ration = min(max(2*v.ration, spectatorInterval), longestRation); v.ration > 2*spectatorInterval {
		markRationed.Hit()
	}
}

// leaveAudience notes when a spectator's seat must be free: at once after a goodbye, and otherwise when its silence has lasted.
func (v *viewer) leaveAudience() {
	const longestSilence = 36 * time.Second
	switch p := v.path(); {
	case !v.watching || v.feed == nil || v.shown == 0 || !p.cleanSince(0):
	case v.saidGoodbye:
		v.feed.departures = append(v.feed.departures, departure{v, v.endedAt + p.up + time.Second})
	default:
		v.feed.departures = append(v.feed.departures, departure{v, v.endedAt + longestSilence})
	}
}

type departure struct {
	*viewer
	noticedBy time.Duration
}

// checkAudience holds the server's count of spectators to those who surely are watching, and who may be.
func (v *viewer) checkAudience(counted int) {
	least, most := 0, v.feed.spectators
	for _, other := range v.viewers {
		if other.watching && other.feed == v.feed && other.endedAt == 0 && other.shown > 0 && new(other.path()).cleanSince(0) {
			least++
		}
	}
	for _, gone := range v.feed.departures {
		if v.loop.Now() > gone.noticedBy && new(gone.path()).cleanSince(0) {
			most--
		}
	}
	if counted < least || counted > most && v.feed.spectators == v.spectatorsDialed {
		v.broke(audit.Figures, "has from %d to %d spectators, and the server says %d", least, most, counted)
	}
	if counted > 0 && !v.scraped && v.served != nil {
		if v.scraped = true; v.scrape()("spectators") < counted {
			v.broke(audit.Figures, "has %d spectators, and the metrics have fewer", counted)
		}
	}
}
