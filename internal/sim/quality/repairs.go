package quality

import (
	"time"

	"github.com/worldtick/worldtick/internal/sim/link"
)

// requests count the packets that were asked for and sent again, since the server has known the round trip.
type requests struct{ asked, repairs int }

// sweepRepairs takes a path so long that a browser asks for a packet three times before it can come. Some of those must be passed over.
func (v *viewer) sweepRepairs(p *path) {
	down, _ := v.link.Steady(link.Down)
	up, _ := v.link.Steady(link.Up)
	const longTrip = 320 * time.Millisecond
	stats, known := v.reading()
	if !known || v.quirky || v.changes > 0 || up.Loss > 0 || down.Loss > 0.1 || p.jitter > 0 || min(stats.RTT, p.down+p.up) < longTrip {
		v.requests = requests{}
	} else if r := v.requests; r.asked >= 20 {
		if markRepeated.Hit(); r.repairs > r.asked*3/4 {
			v.broke(Repairs, "asked for %d packets, most of them on their way already, and was sent %d", r.asked, r.repairs)
		}
	}
}
