package viewer

import (
	"math"
	"time"

	"github.com/worldtick/worldtick/core/timeline"
)

const (
	// A beep begins with a sample above loud, after at least quiet without one.
	loud  = 0.2
	quiet = 30 * time.Millisecond
	// pairing is the furthest that a beep's timestamp can lie from its frame's.
	// The pattern marks a frame about once a second.
	pairing = 450 * time.Millisecond
)

// ear pairs the pattern's beeps with the frames that it marked for them.
type ear struct {
	// quietFrom is when the sound will have been quiet for long enough.
	quietFrom time.Duration
	// beeps and marks have not found each other yet.
	beeps, marks []glimpse
}

// Hear implements stack.Page.
func (c *connection) Hear(timestamp uint32, at time.Duration, samples []float32, rate int) {
	for i, sample := range samples {
		if math.Abs(float64(sample)) < loud {
			continue
		}
		offset := time.Duration(i) * time.Second / time.Duration(rate)
		if at+offset >= c.quietFrom {
			c.count("beeps")
			c.pair(glimpse{timestamp + uint32(i*timeline.TicksPerSecond/rate), at + offset}, &c.beeps, &c.marks)
		}
		c.quietFrom = at + offset + quiet
	}
}

// pair measures a beep against its frame, or the reverse, or else keeps it for later.
func (c *connection) pair(one glimpse, own, others *[]glimpse) {
	for len(*others) > 0 {
		other := (*others)[0]
		apart := time.Duration(int32(one.timestamp-other.timestamp)) * time.Second / timeline.TicksPerSecond
		if apart < -pairing {
			return // its own partner was lost
		}
		if *others = (*others)[1:]; apart <= pairing {
			c.sheet.Peak("av_offset", max(apart.Abs(), (one.at-other.at).Abs()).Seconds(), c.Loop.Now())
			return
		}
	}
	*own = remember(*own, one)
}
