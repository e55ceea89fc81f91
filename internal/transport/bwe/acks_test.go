package bwe

import (
	"math/rand/v2"
	"testing"
	"time"
)

// tcpPath is a buffer with no limit in front of a link.
type tcpPath struct {
	*Acks
	bitrate     float64
	rtt, jitter time.Duration
	// fixed, if set, is the bitrate of a video that cannot follow the target.
	fixed float64

	random            *rand.Rand
	now, free, latest time.Duration
	acks              []ack
}

type ack struct {
	at       time.Duration
	sequence uint32
}

func newTCPPath(fps time.Duration, bitrate float64) *tcpPath {
	p := &tcpPath{Acks: NewAcks(100_000, 2_000_000, 8_000_000), bitrate: bitrate, rtt: 40 * time.Millisecond, random: rand.New(rand.NewPCG(1, 2))}
	p.FrameTime = time.Second / fps
	return p
}

func (p *tcpPath) send(bytes int) (delay time.Duration) {
	p.free = max(p.free, p.now) + time.Duration(float64(8*bytes)/p.bitrate*float64(time.Second))
	p.latest = max(p.latest, p.free+p.rtt+time.Duration(p.random.Int64N(int64(p.jitter)+1)))
	p.acks = append(p.acks, ack{p.latest, p.Sent(p.now, bytes)})
	return p.latest - p.now - p.rtt
}

// play returns the longest that a frame took beyond the round trip, the frames skipped and the mean bitrate.
func (p *tcpPath) play(length time.Duration) (worst time.Duration, skipped int, bitrate float64) {
	for next, end := p.now, p.now+length; next < end; next += p.FrameTime {
		for ; len(p.acks) > 0 && p.acks[0].at <= next; p.acks = p.acks[1:] {
			if p.now = p.acks[0].at; p.Acked(p.now, p.acks[0].sequence, p.target) {
				p.send(0)
			}
		}
		if p.now = next; next%(2*time.Second) < p.FrameTime {
			p.send(0)
		}
		if p.Congested(p.now) {
			skipped++
			continue
		}
		bits := max(0.92*p.target, p.fixed) * p.FrameTime.Seconds() * (0.7 + 0.6*p.random.Float64())
		worst, bitrate = max(worst, p.send(int(bits/8))), bitrate+bits/length.Seconds()
	}
	p.now += p.FrameTime
	return worst, skipped, bitrate
}

func TestAcksFollowADropAndComeBack(t *testing.T) {
	for _, fps := range []time.Duration{8, 16, 30, 60} {
		for _, narrow := range []float64{800_000, 250_000} {
			p := newTCPPath(fps, 4e6)
			p.play(20 * time.Second)
			p.bitrate = narrow
			p.play(time.Duration(3e6/narrow+1) * time.Second)
			worst, skipped, bitrate := p.play(60 * time.Second)
			if worst > p.FrameTime+250*time.Millisecond || skipped > int(fps) || bitrate < 0.7*narrow {
				t.Errorf("%d fps at %v: a delay of %v, %d skipped, %.0f bits a second", fps, narrow, worst, skipped, bitrate)
			}
			p.bitrate = 4e6
			p.play(25 * time.Second)
			if _, _, bitrate := p.play(10 * time.Second); bitrate < 2.8e6 {
				t.Errorf("%d fps came back to only %.0f", fps, bitrate)
			}
		}
	}
}

func TestJitterAndStallsAreNotAFullPath(t *testing.T) {
	for _, fps := range []time.Duration{16, 60} {
		p := newTCPPath(fps, 50e6)
		p.jitter = 60 * time.Millisecond
		for range 30 {
			p.play(time.Second)
			p.free = p.now + 250*time.Millisecond // a retransmission
		}
		if p.Target() < 6e6 {
			t.Errorf("at %d fps the target is %d", fps, p.Target())
		}
	}
}

func TestALongerRouteIsLearnt(t *testing.T) {
	for _, longer := range []time.Duration{150 * time.Millisecond, 500 * time.Millisecond} {
		p := newTCPPath(16, 10e6)
		p.play(10 * time.Second)
		p.rtt += longer
		p.play(4 * time.Second)
		if _, skipped, bitrate := p.play(10 * time.Second); skipped > 0 || bitrate < 2e6 {
			t.Errorf("%v longer: %d skipped, %.0f bits a second", longer, skipped, bitrate)
		}
	}
}

func TestDelayDoesNotCreepWhenTheVideoCannotShrink(t *testing.T) {
	p := newTCPPath(16, 1e6)
	p.fixed = 2e6
	if worst, _, bitrate := p.play(5 * time.Minute); worst > 800*time.Millisecond || bitrate < 0.8e6 {
		t.Errorf("a delay of %v at %.0f bits a second", worst, bitrate)
	}
}
