// Package mark counts visits to rare branches, so that the fuzzer can say which
// it never reached. A visit costs one atomic addition.
package mark

import (
	"slices"
	"sync/atomic"
)

// Mark stands for one branch.
type Mark struct {
	name string
	hits atomic.Int64
}

var all []*Mark

// New registers a mark. Call it only to initialise a package-level variable.
func New(name string) *Mark {
	m := &Mark{name: name}
	all = append(all, m)
	return m
}

// All returns every mark in the program.
func All() []*Mark { return slices.Clone(all) }

// Hit records a visit.
func (m *Mark) Hit() { m.hits.Add(1) }

// Name says which branch this is.
func (m *Mark) Name() string { return m.name }

// Hits returns the visits since the program started.
func (m *Mark) Hits() int64 { return m.hits.Load() }
