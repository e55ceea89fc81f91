package mark

import (
	"slices"
	"sync/atomic"
)

// Gauge counts things that must be given back, so that a simulation can tell when one never is.
type Gauge struct {
	name string
	atomic.Int64
}

var gauges []*Gauge

// NewGauge registers a gauge, named for what it counts in the plural. Call it
// only to initialise a package-level variable.
func NewGauge(name string) *Gauge {
	g := &Gauge{name: name}
	gauges = append(gauges, g)
	return g
}

// Gauges returns every gauge in the program.
func Gauges() []*Gauge { return slices.Clone(gauges) }

// Name says what is counted.
func (g *Gauge) Name() string { return g.name }
