package quality

import (
	"math"
	"time"

	"github.com/worldtick/worldtick/internal/sim/link"
)

const (
	forever = time.Duration(math.MaxInt64)
	// recoveryTime is how long after a change of its link a connection must be as good as the link allows.
	recoveryTime = 6 * time.Second
	cleanJitter  = 25 * time.Millisecond
	// The encoder uses half a bit a pixel, or smallBitrate if that is more. The server allows maxBitrate.
	bitsPerPixel, smallBitrate, maxBitrate = 0.5, 128_000, 8_000_000
	// startBitrate is what the server first takes a link to carry.
	startBitrate = 2_000_000
	// packetBits are the headers of one packet, and soundBitrate is more than sound takes with its own.
	packetBits, soundBitrate = 8 * 80, 160_000
)

// grade says what a link lets a viewer expect.
type grade int

const (
	// A bad link promises nothing.
	bad grade = iota
	// A narrow link loses nothing, and the video must make way for it.
	narrow
	// A lossy link has room for the video and its repairs.
	lossy
	// A clean link has room, and loses and reorders nothing, and has little jitter.
	clean
)

func (g grade) String() string { return [...]string{"bad", "narrow", "lossy", "clean"}[g] }

// path is a viewer's link, both ways.
type path struct {
	grade
	// since is when the grade began to hold, or 0 if the connection has known no other.
	since time.Duration
	// down and up are the longest that a packet travels on an idle link.
	down, up time.Duration
	// jitter is the most that chance adds to a trip there and back.
	jitter time.Duration
	rate   float64
	queue  time.Duration
}

// usefulBitrate is the most that the encoder makes of a model's frames.
func (v *viewer) usefulBitrate() float64 {
	return min(max(bitsPerPixel*float64(v.pixels)*v.fps, smallBitrate), maxBitrate)
}

func (v *viewer) frameTime() time.Duration { return time.Duration(float64(time.Second) / v.fps) }

func (v *viewer) path() path {
	down, changedDown := v.link.Steady(link.Down)
	up, changedUp := v.link.Steady(link.Up)
	p := path{down: down.Delay + down.Jitter, up: up.Delay + up.Jitter, rate: down.Rate, queue: down.Queue}
	if p.jitter = down.Jitter + up.Jitter; down.Reorder+up.Reorder > 0 {
		p.jitter += 2 * reorderSpan
	}
	if changed := max(changedDown, changedUp); changed > v.dialedAt {
		p.since = changed + recoveryTime
	}
	overhead := packetBits*v.fps + v.sound
	loss, roomy := max(down.Loss, up.Loss), down.Rate >= 4*(v.usefulBitrate()+overhead) && down.Queue >= 200*time.Millisecond
	switch inOrder := down.Reorder+up.Reorder == 0; {
	case down.Burst+up.Burst > 0 || up.Rate < 200_000 || v.floodedAt > 0 && v.loop.Now() < v.floodedAt+recoveryTime:
	case loss == 0 && inOrder && roomy && max(down.Jitter, up.Jitter) <= cleanJitter:
		p.grade = clean
	case v.quirky:
	case loss <= 0.05 && roomy && p.down+p.up <= 200*time.Millisecond:
		p.grade = lossy
	case loss == 0 && inOrder && down.Rate >= 2*(smallBitrate+overhead) && down.Jitter <= 10*time.Millisecond:
		p.grade = narrow
		p.since = max(p.since, v.dialedAt+recoveryTime)
	}
	if v.floodedAt > 0 {
		p.since = max(p.since, v.floodedAt+recoveryTime)
	}
	return p
}

// cleanSince reports whether the link has been clean, and any trouble over, from an instant on.
func (p *path) cleanSince(at time.Duration) bool { return p.grade == clean && p.since <= at }
