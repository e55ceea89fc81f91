// Package meter holds a run's metrics, each with the moment that explains it.
package meter

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/base/quantile"
	"github.com/worldtick/worldtick/internal/scenario"
)

// Reading is a metric's value. Durations are in seconds.
type Reading struct {
	Value float64
	// First is when a count left 0. At is when the value last changed, or the
	// moment that it describes, and is 0 if there is none.
	First, At time.Duration
}

// Sheet is the readings of one client, or of the server. One with no value is absent.
type Sheet map[string]Reading

// NewSheet returns a sheet with every count at 0.
func NewSheet(metrics []scenario.Metric) Sheet {
	sheet := Sheet{}
	for _, metric := range metrics {
		if metric.Unit == scenario.Count {
			sheet[metric.Name] = Reading{}
		}
	}
	return sheet
}

// Add raises a count.
func (s Sheet) Add(name string, amount int, at time.Duration) {
	s.Set(name, s[name].Value+float64(amount), at)
}

// Set gives a metric a value.
func (s Sheet) Set(name string, value float64, at time.Duration) {
	reading, known := s[name]
	if known && reading.Value == value {
		return
	}
	if reading.Value == 0 {
		reading.First = at
	}
	reading.Value, reading.At = value, at
	s[name] = reading
}

// Peak keeps the highest value that it is given.
func (s Sheet) Peak(name string, value float64, at time.Duration) {
	if reading, known := s[name]; !known || value > reading.Value {
		s.Set(name, value, at)
	}
}

// Sample is one measured duration, and when it ended.
type Sample struct{ Took, At time.Duration }

// Summarize sets NAME.count and, if there are samples, their statistics.
func (s Sheet) Summarize(name string, samples []Sample) {
	if len(samples) == 0 {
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
