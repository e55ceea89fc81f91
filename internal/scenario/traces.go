package scenario

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/worldtick/worldtick/internal/scenario/ratetrace"
)

// RateTrace returns what a link's Trace names, or nil if that is empty.
func (s *Scenario) RateTrace(path string) *ratetrace.Trace { return s.traces[path] }

// Reads returns the files that the scenario read besides its own: those that it extends, and link traces.
func (s *Scenario) Reads() []string {
	return slices.Concat(s.bases, slices.Sorted(maps.Keys(s.traces)))
}

// placeTraces makes the paths of traces absolute, so that they mean the same
// in a file that extends this one and in another process.
func (s *Scenario) placeTraces(file string) {
	place := func(path *string) {
		if path != nil && *path != "" && !filepath.IsAbs(*path) {
			if absolute, err := filepath.Abs(beside(file, *path)); err == nil {
				*path = absolute
			}
		}
	}
	for i := range s.Clients {
		client := &s.Clients[i]
		place(&client.Link.Trace)
		place(client.Link.Up.Trace)
		place(client.Link.Down.Trace)
		for line := range client.Script {
			change := &client.Script[line].LinkChange
			place(change.Trace)
			for _, way := range []*OneWay{change.Up, change.Down} {
				if way != nil {
					place(way.Trace)
				}
			}
		}
	}
}

// readTrace leaves alone the map that copies of the scenario share.
func (c *checker) readTrace(s *Scenario, key, path string) {
	if path == "" || s.traces[path] != nil || c.err != nil {
		return
	}
	trace, err := ratetrace.Read(path)
	if c.require(err == nil, key, "%w", err); err == nil {
		traces := map[string]*ratetrace.Trace{path: trace}
		maps.Copy(traces, s.traces)
		s.traces = traces
	}
}
