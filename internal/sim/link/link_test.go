package link

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/internal/sim/loop"
)

func TestPacketsMeetTheStatedChances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const packets, delay, jitter = 20_000, 30 * time.Millisecond, 10 * time.Millisecond
		l := loop.New()
		link := New(l, 1, Conditions{Delay: delay, Jitter: jitter, Loss: 0.1, Duplicate: 0.05, Rate: 1e12, Queue: time.Second})
		var lost, doubled float64
		var trips time.Duration
		for range packets {
			time.Sleep(jitter)
			fate := link.Packet(Down, 0, 1000)
			if fate.Dropped != "" {
				lost++
				continue
			}
			if trips += fate.Arrives - l.Now(); fate.Again != 0 {
				doubled++
			}
		}
		arrived := packets - lost
		trip := trips / time.Duration(arrived)
		if math.Abs(lost/packets-0.1) > 0.01 || math.Abs(doubled/arrived-0.05) > 0.01 || (trip-delay-jitter/2).Abs() > jitter/50 {
			t.Errorf("of %d, %v were lost and %v doubled, and the mean trip took %v", packets, lost, doubled, trip)
		}
	})
}

func TestARateDeliversWhatItSaysAndDropsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := loop.New()
		link := New(l, 1, Conditions{Rate: 4e6, Queue: 300 * time.Millisecond})
		var bits int
		var last Fate
		for ; l.Now() < 10*time.Second; time.Sleep(time.Millisecond) {
			if fate := link.Packet(Down, 0, 1000-headerBytes); fate.Dropped == "" {
				bits, last = bits+8000, fate
			}
		}
		rate, wait := float64(bits)/last.Arrives.Seconds(), last.Arrives-l.Now()
		if math.Abs(rate-4e6) > 4e3 || wait < 295*time.Millisecond || wait > 305*time.Millisecond {
			t.Errorf("%v bits a second arrived, the last after %v", rate, wait)
		}
		if up := link.Packet(Up, 0, 100); up.Arrives-l.Now() > time.Millisecond {
			t.Errorf("the other direction is slowed too: %+v", up)
		}
	})
}

func TestAStreamHoldsEverythingBackDuringABlackout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := loop.New()
		link := New(l, 1, Conditions{Loss: 1})
		stream := link.Stream(Up, 1)
		var arrived []int
		for i := range 5 {
			stream.Send(func() { arrived = append(arrived, i) })
		}
		if l.Run(time.Minute, nil); len(arrived) > 0 {
			t.Fatalf("%v arrived", arrived)
		}
		link.Set(Up, Conditions{Loss: 0.99, Jitter: time.Second})
		if l.Run(2*time.Minute, nil); !slices.Equal(arrived, []int{0, 1, 2, 3, 4}) {
			t.Errorf("%v arrived", arrived)
		}
	})
}

func TestBurstsKeepTheShareOfLossAndGatherIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const packets = 200_000
		link := New(loop.New(), 1, Conditions{Loss: 0.1, Burst: 50 * time.Millisecond, Rate: 1e12, Queue: time.Second})
		var lost, outages float64
		for was, i := false, 0; i < packets; i++ {
			time.Sleep(2 * time.Millisecond)
			is := link.Packet(Down, 0, 1000).Dropped != ""
			if is && !was {
				outages++
			}
			if was = is; is {
				lost++
			}
		}
		if length := 2 * lost / outages; math.Abs(lost/packets-0.1) > 0.015 || math.Abs(length-50) > 7 {
			t.Errorf("%v of %d were lost, in outages of %.0f ms", lost, packets, length)
		}
	})
}
