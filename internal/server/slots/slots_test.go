package slots

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
)

// crowd fills a pool with holders that move some bytes every 100 ms.
type crowd struct {
	*Pool
	t       *testing.T
	evicted chan string
}

func (c crowd) hold(visitor string, bytes int) *Slot {
	slot, _ := c.Take(c.t.Context(), visitor, func() { c.evicted <- visitor })
	go func() {
		for ; c.t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			_, _ = slot.count(bytes, nil)
		}
	}()
	return slot
}

func TestWhoGivesWay(t *testing.T) {
	type holder struct {
		visitor string
		bytes   int
	}
	const fast = 1 << 20
	for name, c := range map[string]struct {
		holders []holder
		comer   string
		want    []string
	}{
		"the silent one":        {[]holder{{"a", fast}, {"b", 0}, {"c", fast}}, "d", []string{"b"}},
		"a trickle":             {[]holder{{"a", fast}, {"b", 10}, {"c", fast}}, "d", []string{"b"}},
		"one who holds most":    {[]holder{{"a", fast}, {"b", fast}, {"b", fast}}, "d", []string{"b"}},
		"nobody who is at work": {[]holder{{"a", fast}, {"b", fast}, {"c", fast}}, "d", nil},
		"nobody behind one NAT": {[]holder{{"a", fast}, {"a", fast}, {"a", fast}}, "a", nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			pool := crowd{NewPool(clock.New(), len(c.holders), time.Second), t, make(chan string, 10)}
			for _, h := range c.holders {
				pool.hold(h.visitor, h.bytes)
			}
			if time.Sleep(time.Minute); len(pool.evicted) > 0 {
				t.Errorf("%s: a slot was taken away while nobody waited", name)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			_, err := pool.Take(ctx, c.comer, nil)
			var got []string
			for len(pool.evicted) > 0 {
				got = append(got, <-pool.evicted)
			}
			if !slices.Equal(got, c.want) || (err == nil) != (c.want != nil) || len(pool.waiting) > 0 {
				t.Errorf("%s: evicted %q, and Take gave %v", name, got, err)
			}
			t.Cleanup(func() { time.Sleep(time.Second) })
		})
	}
}
