package quality

import (
	"time"

	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/stream"
)

// linkReader is a server that says what it knows of each player's link.
type linkReader interface {
	Link(session int) (stream.LinkStats, bool)
}

// checkStats holds the figures that the server reports to a stretch of steady play on a clean link.
func (v *viewer) checkStats(p *path, bitrate float64) {
	if v.server == nil || !p.cleanSince(0) || v.feed.player != v {
		return
	}
	stats, known := v.server.Link(v.session)
	down, _ := v.link.Steady(link.Down)
	up, _ := v.link.Steady(link.Up)
	const slack = 20 * time.Millisecond
	switch {
	case !known || stats.Session != v.session:
		v.broke(audit.Figures, "is playing, and the server has no figures for its link")
	case stats.RTT <= 0 || stats.RTT < down.Delay+up.Delay-time.Millisecond || stats.RTT > p.down+p.up+slack+frameSlack:
		v.broke(audit.Figures, "has a round trip of %v to %v, and the server says %v", down.Delay+up.Delay, p.down+p.up, stats.RTT)
	case stats.Loss > 0 || stats.Jitter > down.Jitter+v.encodeTime+frameSlack:
		v.broke(audit.Figures, "loses nothing and has %v of jitter, and the server says %v and %v", down.Jitter, stats.Loss, stats.Jitter)
	case (v.pixels >= texturedPixels || bitrate > smallBitrate/8 && v.playingFor() > stretch) && !v.tally.mayMeasure(stats.Bitrate, bitrate) || stats.Bitrate <= 0:
		v.broke(audit.Figures, "gets %.0f bit/s, and the server says %d", bitrate, stats.Bitrate)
	case float64(stats.Target) < min(v.usefulBitrate(), startBitrate) && down.Jitter == 0:
		v.broke(Bitrate, "has room for more, and the server aims for %d bit/s", stats.Target)
	case (stats.EncodeTime - v.encodeTime).Abs() > time.Millisecond:
		v.broke(audit.Figures, "has frames that take %v to encode, and the server says %v", v.encodeTime, stats.EncodeTime)
	}
}

// mayMeasure reports whether a bitrate over one recent second fits a stretch's mean, or one of its last two seconds.
func (t *tally) mayMeasure(measured int, mean float64) bool {
	earlier, latest := 8*float64(t.swept[1]-t.swept[0]), 8*float64(t.swept[2]-t.swept[1])
	return float64(measured) >= min(mean, earlier, latest)/2 && float64(measured) <= 2*max(mean, earlier, latest)
}
