package profile

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/base/quantile"
)

const reservoirSize = 1024

// reservoir keeps a uniform sample of any number of durations. Its generator
// always starts from zero, so the same inputs give the same profile.
type reservoir struct {
	count   uint64
	longest time.Duration
	kept    [reservoirSize]time.Duration
	random  rand.PCG
}

func (r *reservoir) add(d time.Duration) {
	slot := r.count
	r.count++
	r.longest = max(r.longest, d)
	if slot >= reservoirSize {
		slot, _ = bits.Mul64(r.random.Uint64(), r.count)
	}
	if slot < reservoirSize {
		r.kept[slot] = d
	}
}

func (r *reservoir) summary(metric string) map[string]any {
	fields := map[string]any{"metric": metric, "count": r.count}
	if r.count == 0 {
		return fields
	}
	sorted := make([]float64, min(r.count, reservoirSize))
	for i := range sorted {
		sorted[i] = r.kept[i].Seconds()
	}
	slices.Sort(sorted)
	fields["median_s"], fields["p90_s"] = quantile.Of(sorted, 0.5), quantile.Of(sorted, 0.9)
	fields["max_s"] = r.longest.Seconds()
	fields["quantile_sample_count"], fields["quantiles_approximate"] = len(sorted), r.count > reservoirSize
	return fields
}
