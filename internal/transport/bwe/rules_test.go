package bwe

import (
	"math"
	"testing"
	"time"
)

const (
	milli = time.Millisecond
	// The tests below act at this time, 100 ms after the target of 1 Mbit/s was last looked at.
	instant = 10 * time.Second
	// A target is kept, or grows by 25% a second, or falls to 85% of the 800 kbit/s that arrive.
	kept, grown, fallen = 1_000_000, 1_025_000, 680_000
)

func near(got, want int) bool { return math.Abs(float64(got-want)) <= 1 }

func estimator() *Estimator {
	e := New(100_000, kept, 8_000_000)
	e.updated = instant - 100*milli
	return e
}

func TestHowQueueAndLossMoveTheTarget(t *testing.T) {
	for name, test := range map[string]struct {
		queue, before, unchangedFor, sinceFall time.Duration
		came, lost, want                       int
	}{
		"an empty path":                {want: grown},
		"half of the limit":            {queue: 25 * milli, want: kept},
		"the limit":                    {queue: 50 * milli, want: kept},
		"over the limit":               {queue: 51 * milli, want: fallen},
		"a queue that grows a little":  {queue: 125 * milli, before: 100 * milli, want: kept},
		"one that grows":               {queue: 126 * milli, before: 100 * milli, want: fallen},
		"one that shrinks":             {queue: 74 * milli, before: 100 * milli, unchangedFor: 2 * time.Second, want: kept},
		"one that has stood a second":  {queue: 100 * milli, before: 100 * milli, unchangedFor: time.Second, want: kept},
		"one that hardly shrinks":      {queue: 75 * milli, before: 100 * milli, unchangedFor: 2 * time.Second, want: fallen},
		"light loss":                   {came: 47, lost: 4, want: grown},
		"8% loss":                      {came: 46, lost: 4, want: kept},
		"15% loss":                     {came: 51, lost: 9, want: kept},
		"heavy loss":                   {came: 50, lost: 9, queue: 50 * milli, want: fallen},
		"heavy loss, just acted on":    {came: 50, lost: 9, sinceFall: 1200 * milli, want: kept},
		"heavy loss as a queue drains": {came: 50, lost: 9, queue: 60 * milli, before: 100 * milli, want: kept},
		"just after a fall":            {sinceFall: 399 * milli, want: kept},
		"when that has taken effect":   {sinceFall: 400 * milli, want: grown},
	} {
		e := estimator()
		e.queue, e.queueChanged = test.before, instant-test.unchangedFor
		if test.sinceFall > 0 {
			e.decreased = instant - test.sinceFall
		}
		e.arrivals.pending.lost = test.lost
		for i := range max(test.came, 40) {
			e.arrivals.add(time.Duration(i)*10*milli, test.queue, 1000)
		}
		if e.adjust(instant); !near(e.Target(), test.want) {
			t.Errorf("%s: the target is %d, want %d", name, e.Target(), test.want)
		}
	}
}

func TestADelayThatDoesNotYieldBecomesTheBase(t *testing.T) {
	e := estimator()
	e.queue = 100 * milli
	e.arrivals.add(0, 0, 0)
	if e.drain(instant, e.queue); e.queue != 0 || e.baseDelay.value() != 100*milli || e.flight.wait.value() != 100*milli {
		t.Errorf("the queue is %v over %v, and reports are awaited after %v", e.queue, e.baseDelay.value(), e.flight.wait.value())
	}
	e.queue = 100 * milli
	if e.adjust(instant); e.queue != 0 {
		t.Error("an empty path left a queue on record")
	}
}

func TestHowReceiverReportsMoveTheTarget(t *testing.T) {
	for _, test := range []struct {
		loss float64
		rtt  time.Duration
		sent float64
		want int
	}{
		{0.07, 250 * milli, 8e5, grown}, {0, 0, 8e5, grown}, {0.08, 100 * milli, 8e5, kept}, {0.15, 100 * milli, 8e5, kept},
		{0.2, 100 * milli, 1e6, fallen}, {0.9, 100 * milli, 1e6, 425_000}, {0, 251 * milli, 8e5, fallen},
	} {
		e := estimator()
		e.leastRTT.restart(instant, 100*milli)
		if e.ReceiverReport(instant, test.loss, test.rtt, test.sent); !near(e.Target(), test.want) || e.updated != instant || e.leastRTT.value() != 100*milli {
			t.Errorf("%+v: the target is %d", test, e.Target())
		}
	}
}

func TestGrowthIsSlowOnlyNearTheLastCapacity(t *testing.T) {
	for target, want := range map[float64]int{800_000: 820_000, 900_000: 902_700, 1_050_000: 1_076_250} {
		e := estimator()
		e.target, e.capacity = target, kept
		if e.increase(instant, kept); !near(e.Target(), want) {
			t.Errorf("%.0f grew to %d, want %d", target, e.Target(), want)
		}
	}
}

func TestEachPacketCountsOnceByItsLatestFate(t *testing.T) {
	came, lost := func(n uint16) Report { return Report{Sequence: n, Arrival: time.Hour} }, func(n uint16) Report { return Report{Sequence: n, Lost: true} }
	for name, test := range map[string]struct {
		reports         []Report
		came, lost, sum int
	}{
		"in order":        {[]Report{came(0), lost(1), came(2), lost(3)}, 2, 1, 200},
		"repeated":        {[]Report{lost(0), lost(0), came(1), came(1), lost(1), came(2)}, 2, 1, 200},
		"late":            {[]Report{lost(0), came(1), came(0)}, 2, 0, 200},
		"a lost report":   {[]Report{came(0), came(3)}, 2, 0, 400},
		"never sent":      {[]Report{came(0), came(9), came(65535)}, 1, 0, 100},
		"nothing is news": {[]Report{lost(0)}, 0, 0, 0},
	} {
		e, sum := estimator(), 0
		for range 5 {
			e.Sent(instant, 100)
		}
		e.ReceiverEstimate(200_000)
		e.Feedback(instant, test.reports)
		for _, packet := range e.arrivals.list {
			sum += packet.bytes
		}
		if len(e.arrivals.list) != test.came || e.arrivals.loss() != float64(test.lost)/lossSamples || sum != test.sum || (e.Target() >= kept) != (test.came > 0) {
			t.Errorf("%s: %+v, and a target of %d", name, e.arrivals, e.Target())
		}
	}
}

func TestAReportIsAwaitedForTheRoundTripAndTwoIntervals(t *testing.T) {
	for _, interval := range []time.Duration{50 * milli, time.Second} {
		e, now := estimator(), instant
		for range 200 {
			now += interval
			e.Feedback(now, []Report{{Sequence: e.Sent(now-40*milli, 100), Arrival: now}})
		}
		e.Sent(now, 100)
		due, _ := e.Awaited()
		if want := now + 40*milli + 2*min(interval, 300*milli) + 150*milli; (due-want).Abs() > milli || e.Congested(due) || !e.Congested(due+1) {
			t.Errorf("with reports each %v, one is due after %v", interval, due-now)
		}
		for range remembered {
			e.Sent(now+time.Second, 100)
		}
		if later, _ := e.Awaited(); later != due+time.Second || e.flight.next-e.flight.settled != remembered {
			t.Errorf("a forgotten packet is still awaited, until %v", later-now)
		}
	}
}

func TestWindowsEndWhereTheySay(t *testing.T) {
	var a arrivals
	for _, at := range []time.Duration{0, 1, 100 * milli, 150 * milli, 600*milli + 1, 1200*milli + 1} {
		a.add(at, 0, 100)
		if at == 150*milli && (a.rate(600*milli) != 16_000 || a.rate(604*milli) != 0) {
			t.Errorf("the rate over a quarter of the window is %v", a.rate(600*milli))
		}
	}
	if got := len(a.latest(1200*milli, 1)); got != 5 {
		t.Errorf("%d arrivals are in the window", got)
	}
	if a.list[0].lost = -1; a.loss() != 0 {
		t.Errorf("a packet that came late gives a loss of %v", a.loss())
	}
	var m minimum
	for _, step := range [][3]time.Duration{{0, 1, 1}, {10, 2, 1}, {11, 3, 1}, {21, 4, 1}, {22, 5, 3}} {
		if got := m.add(step[0]*time.Second, step[1]); got != step[2] {
			t.Errorf("at %d s the least is %d, want %d", step[0], got, step[2])
		}
	}
}

// acks returns a path with a round trip of 100 ms, on which a frame is late after 150 ms.
func acks() *Acks {
	a := NewAcks(100_000, kept, 8_000_000)
	a.FrameTime, a.updated = 100*milli, instant-100*milli
	a.rtt.restart(instant, 100*milli)
	return a
}

func TestHowLateFramesMoveTheTarget(t *testing.T) {
	// Each frame shows 800 kbit/s. Its time counts from the instant, in milliseconds.
	type frame struct{ at, delay time.Duration }
	for name, test := range map[string]struct {
		frames   []frame
		want     int
		draining bool
	}{
		"on time":            {[]frame{{0, 124}}, grown, false},
		"nearly late":        {[]frame{{0, 125}, {200, 150}, {400, 150}}, kept, false},
		"late for a moment":  {[]frame{{0, 151}, {199, 151}}, kept, false},
		"late for long":      {[]frame{{0, 151}, {200, 151}}, fallen, false},
		"a little later":     {[]frame{{0, 200}, {200, 200}, {1200, 225}}, fallen, false},
		"no better":          {[]frame{{0, 200}, {200, 200}, {1201, 175}}, fallen, true},
		"a little worse":     {[]frame{{0, 200}, {200, 200}, {1201, 225}}, fallen, true},
		"better, and slowly": {[]frame{{0, 200}, {200, 200}, {1201, 174}}, fallen, false},
	} {
		a := acks()
		for _, f := range test.frames {
			a.judge(instant+f.at*milli, f.delay*milli, 100*milli, 10_000, 8e5)
		}
		if !near(a.Target(), test.want) || a.Congested(instant) != test.draining {
			t.Errorf("%s: the target is %d, and congested is %v", name, a.Target(), a.Congested(instant))
		}
	}
}

func TestAPathIsDrainedAndMeasuredAgain(t *testing.T) {
	for rtt, longer := range map[time.Duration]bool{150 * milli: false, 151 * milli: true} {
		a := acks()
		a.judge(instant, 200*milli, 0, 10_000, 8e5)
		a.judge(instant+200*milli, 200*milli, 0, 0, 8e5) // with the one before, so it shows no rate
		a.judge(instant+300*milli, 200*milli, 100*milli, 10_000, 8e5)
		a.judge(instant+1400*milli, 200*milli, 200*milli, 10_000, 8e5)
		now := instant + 2*time.Second
		first, second := a.Sent(now, 100), a.Sent(now, 100)
		sound := a.Sent(now, 0)
		for _, sequence := range []uint32{first, first, sound + 1, 0, second} {
			if a.Acked(now+100*milli, sequence, 0) != (sequence == second) {
				t.Fatal("the probe must follow the last frame's acknowledgement")
			}
		}
		if got := a.Overdue(now + time.Second); got != 600*milli {
			t.Errorf("with no round trip known, a message is overdue by %v after a second", got)
		}
		a.Acked(now+rtt, sound, 0)
		if a.judge(now+rtt, 130*milli, 0, 100, 0); (a.Target() == kept) != longer || !longer && a.Target() > 350_000 || a.remeasured {
			t.Errorf("a round trip of %v leaves a target of %d", rtt, a.Target())
		}
		if a.Sent(now, 100); a.Congested(now+rtt+250*milli) || !a.Congested(now+rtt+251*milli) {
			t.Error("frames must be skipped when one is overdue by its interval and 150 ms")
		}
	}
}
