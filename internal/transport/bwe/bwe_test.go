package bwe_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/transport/bwe"
)

const ms = time.Millisecond

// path is a link with a drop-tail queue, and a sender that fills the target at 16 fps.
type path struct {
	*bwe.Estimator
	capacity, loss        float64
	delay, jitter, buffer time.Duration
	// drift is how much faster the receiver's clock runs.
	drift float64

	random      *rand.Rand
	now, freeAt time.Duration
	lastSent    time.Duration
	inFlight    []bwe.Report
	feedback    map[time.Duration][]bwe.Report
}

func newPath(capacity float64) *path {
	return &path{
		Estimator: bwe.New(100_000, 2_000_000, 8_000_000), capacity: capacity, delay: 20 * ms, buffer: 300 * ms,
		random: rand.New(rand.NewPCG(1, 2)), feedback: map[time.Duration][]bwe.Report{},
	}
}

// run returns the bits a second that arrived, and the median queue that a frame met.
func (p *path) run(d time.Duration) (rate float64, queue time.Duration) {
	var queues []time.Duration
	for end := p.now + d; p.now < end; p.now += ms / 2 {
		if p.now%(125*ms/2) == 0 {
			queues = append(queues, max(p.freeAt-p.now, 0))
			if !p.Congested(p.now) {
				for left := p.Target() / 8 / 16; left > 0; left -= 1200 {
					rate += p.send(min(left, 1200))
				}
			} else if p.now > p.lastSent+200*ms {
				p.send(600)
			}
		}
		if p.now%(100*ms) == 0 {
			p.report()
		}
		p.Feedback(p.now, p.feedback[p.now])
		delete(p.feedback, p.now)
	}
	slices.Sort(queues)
	return rate / d.Seconds(), queues[len(queues)/2]
}

func (p *path) send(size int) (bits float64) {
	p.lastSent = p.now
	report := bwe.Report{Sequence: p.Sent(p.now, size), Lost: p.freeAt > p.now+p.buffer || p.random.Float64() < p.loss}
	if !report.Lost {
		bits = float64(8 * size)
		p.freeAt = max(p.freeAt, p.now) + time.Duration(bits/p.capacity*1e9)
		report.Arrival = p.freeAt + p.delay + time.Duration(p.random.Float64()*float64(p.jitter))
	}
	p.inFlight = append(p.inFlight, report)
	return bits
}

func (p *path) report() {
	count := 0
	for i, report := range p.inFlight {
		if !report.Lost && report.Arrival <= p.now {
			count = i + 1
		}
	}
	reports := p.inFlight[:count]
	p.inFlight = p.inFlight[count:]
	for i := range reports {
		reports[i].Arrival += time.Hour + time.Duration(p.drift*float64(p.now))
	}
	if p.random.Float64() >= p.loss {
		p.feedback[p.now+p.delay] = reports
	}
}

func (p *path) expect(t *testing.T, after, over time.Duration, least float64) {
	t.Helper()
	p.run(after)
	rate, queue := p.run(over)
	t.Logf("%v: %.0f of %.0f kbit/s, queue %v", p.now, rate/1e3, p.capacity/1e3, queue)
	if rate < least || queue > 50*ms {
		t.Errorf("at %v: %.0f bit/s with a queue of %v; want at least %.0f", p.now, rate, queue, least)
	}
}

func TestFollowsADropAndAReturn(t *testing.T) {
	for name, adjust := range map[string]func(*path){
		"plain":         func(*path) {},
		"deep queue":    func(p *path) { p.buffer = 5 * time.Second },
		"shallow queue": func(p *path) { p.buffer = 60 * ms },
		"far":           func(p *path) { p.delay = 150 * ms },
		"wireless":      func(p *path) { p.jitter, p.loss = 30*ms, 0.03 },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPath(4e6)
			adjust(p)
			p.expect(t, 5*time.Second, 20*time.Second, 3.2e6)
			p.capacity = 800e3
			p.expect(t, 4*time.Second, 20*time.Second, 640e3)
			p.capacity = 4e6
			p.expect(t, 15*time.Second, 5*time.Second, 2.8e6)
		})
	}
}

func TestRandomLossJitterAndDriftCostNoBitrate(t *testing.T) {
	p := newPath(100e6)
	p.loss, p.jitter, p.drift = 0.05, 40*ms, 200e-6
	p.expect(t, 10*time.Minute, time.Minute, 7e6)
}

func TestRecoversFromAnOutageAndALongerRoute(t *testing.T) {
	p := newPath(4e6)
	p.run(10 * time.Second)
	p.loss = 1
	if p.run(2 * time.Second); !p.Congested(p.now) {
		t.Error("an outage went unnoticed")
	}
	p.loss = 0
	p.expect(t, 4*time.Second, 2*time.Second, 2.4e6)
	p.delay += 100 * ms
	p.expect(t, 5*time.Second, 10*time.Second, 2.4e6)
}

func TestAnUnusedRateDoesNotGrow(t *testing.T) {
	e := bwe.New(100_000, 1_000_000, 8_000_000)
	for now := time.Duration(0); now < time.Minute; now += 100 * ms {
		e.Feedback(now+40*ms, []bwe.Report{{Sequence: e.Sent(now, 500), Arrival: now}})
	}
	if e.Target() != 1_000_000 {
		t.Errorf("target %d", e.Target())
	}
}

func TestWithoutTransportFeedbackReportsAndREMBSteer(t *testing.T) {
	e, now := bwe.New(100_000, 2_000_000, 4_000_000), time.Duration(0)
	report := func(times int, loss float64, rtt time.Duration) int {
		for range times {
			now += time.Second
			e.Sent(now, 1000)
			e.ReceiverReport(now, loss, rtt, float64(e.Target()))
		}
		return e.Target()
	}
	if got := report(10, 0.03, 40*ms); got != 4_000_000 || e.Congested(now) || e.Capacity() != 0 {
		t.Errorf("with light loss: %d", got)
	}
	if got := report(2, 0.5, 40*ms); got > 1_000_000 || e.Capacity() < got {
		t.Errorf("with heavy loss: %d of %d", got, e.Capacity())
	}
	if before, got := e.Target(), report(1, 0, 400*ms); got >= before {
		t.Errorf("with a growing queue: %d", got)
	}
	e.ReceiverEstimate(300_000)
	if got := report(10, 0, 40*ms); got != 300_000 {
		t.Errorf("under REMB: %d", got)
	}
}
