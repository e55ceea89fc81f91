// Package meter holds a run's metrics, each with the moment that explains it,
// and the record of each client's presses and frames that they are read from.
package meter

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/worldtick/worldtick/internal/base/quantile"
	"github.com/worldtick/worldtick/internal/scenario"
)

// instant is how far apart the simulator may put things that happen together.
const instant = 10 * time.Microsecond

// Span is a stretch of virtual time.
type Span = scenario.Span

// Reading is a metric's value. Durations are in seconds.
type Reading struct {
	Value float64
	// First is when a count left 0. At is when the value last changed, or the
	// moment that it describes, and is 0 if there is none.
	First, At time.Duration

	measured bool
	// history has each value that the metric was given, if it is tracked.
	history *[]change
}

type change struct {
	at    time.Duration
	value float64
}

// Sheet is the readings of one client, or of the server.
type Sheet map[string]Reading

// NewSheet returns a sheet with every count at 0, and no value for the rest.
func NewSheet(metrics []scenario.Metric) Sheet {
	sheet := Sheet{}
	for _, metric := range metrics {
		if metric.Unit == scenario.Count {
			sheet[metric.Name] = Reading{measured: true}
		}
	}
	return sheet
}

// Get returns a metric's reading, if it has a value.
func (s Sheet) Get(name string) (Reading, bool) { return s[name], s[name].measured }

// Add raises a count.
func (s Sheet) Add(name string, amount int, at time.Duration) {
	s.Set(name, s[name].Value+float64(amount), at)
}

// Set gives a metric a value.
func (s Sheet) Set(name string, value float64, at time.Duration) {
	if reading := s[name]; !reading.measured || reading.Value != value {
		reading.note(value, at)
		s[name] = reading.with(value, at)
	}
}

// Peak keeps the highest value that it is given.
func (s Sheet) Peak(name string, value float64, at time.Duration) {
	reading := s[name]
	if reading.note(value, at); !reading.measured || value > reading.Value {
		s[name] = reading.with(value, at)
	}
}

func (r Reading) note(value float64, at time.Duration) {
	if r.history != nil {
		*r.history = append(*r.history, change{at, value})
	}
}

func (r Reading) with(value float64, at time.Duration) Reading {
	if r.Value == 0 {
		r.First = at
	}
	r.Value, r.At, r.measured = value, at, true
	return r
}

// Track keeps a metric's values from now on, so that During can read it.
func (s Sheet) Track(name string) {
	if reading := s[name]; reading.history == nil {
		reading.history = new([]change)
		s[name] = reading
	}
}

// During reads a tracked metric over a part of the run. A level has a reading
// for each value that it took then, and a metric with no value has none.
func (s Sheet) During(name string, kind scenario.Kind, span Span) []Reading {
	if !s[name].measured {
		return nil
	}
	history := *s[name].history
	from := func(at time.Duration) int {
		return sort.Search(len(history), func(i int) bool { return history[i].at >= at })
	}
	first, before := from(span.Start), 0.0
	if first > 0 {
		before = history[first-1].value
	}
	var readings []Reading
	if kind != scenario.Peak {
		readings = append(readings, Reading{}.with(before, span.Start))
	}
	for i, end := first, from(span.End); i < end; i++ {
		c := history[i]
		if kind == scenario.Level && i+1 < len(history) && history[i+1].at-c.at < instant {
			continue // as when a place passes from one player to the next
		}
		readings = append(readings, Reading{}.with(c.value, c.at))
	}
	switch {
	case kind == scenario.Total:
		total := readings[len(readings)-1]
		total.Value, total.First = total.Value-before, readings[min(1, len(readings)-1)].At
		return []Reading{total}
	case kind == scenario.Peak && len(readings) > 0:
		return []Reading{Highest(readings)}
	}
	return readings
}

// Highest returns the first reading with the highest value.
func Highest(readings []Reading) Reading {
	return slices.MaxFunc(readings, func(a, b Reading) int { return cmp.Compare(a.Value, b.Value) })
}

// Sample is one measured duration, and when it ended.
type Sample struct{ Took, At time.Duration }

// Summarize sets NAME.count and, if there are samples, their statistics.
func (s Sheet) Summarize(name string, samples []Sample) {
	if len(samples) == 0 {
		s.Set(name+".count", 0, 0)
		return
	}
	first, last := samples[0], samples[len(samples)-1]
	s.Set(name+".count", float64(len(samples)), last.At)
	s.Set(name+".first", first.Took.Seconds(), first.At)
	s.Set(name+".last", last.Took.Seconds(), last.At)

	sorted := slices.SortedStableFunc(slices.Values(samples), func(a, b Sample) int { return cmp.Compare(a.Took, b.Took) })
	seconds := make([]float64, len(sorted))
	var total time.Duration
	for i, sample := range sorted {
		seconds[i] = sample.Took.Seconds()
		total += sample.Took
	}
	s.Set(name+".mean", (total / time.Duration(len(sorted))).Seconds(), last.At)
	for suffix, share := range map[string]float64{".min": 0, ".p50": 0.5, ".p90": 0.9, ".p99": 0.99, ".max": 1} {
		nearest := sorted[int(math.Round(share*float64(len(sorted)-1)))]
		s.Set(name+suffix, quantile.Of(seconds, share), nearest.At)
	}
}

// Rounded returns a value as it is reported and compared. The offsets that keep
// the simulator's actors apart add up to a few microseconds.
func Rounded(unit scenario.Unit, value float64) float64 {
	scale := 1e5
	if unit == scenario.PerSecond {
		scale = 100
	}
	return math.Round(value*scale) / scale
}
