package scenario

import (
	"fmt"
	"slices"
	"strings"
)

// ParseLimits reads expectations whose subject may be left out. It is then
// empty for a client's metric, and stands for every client.
func ParseLimits(texts []string) ([]Expectation, error) {
	limits := make([]Expectation, len(texts))
	for i, text := range texts {
		if err := limits[i].parse(text, "'latency.p90 <= 1.5s', in quotes", SplitMetric); err != nil {
			return nil, fmt.Errorf("--limit: %w", err)
		}
	}
	return limits, nil
}

// Limited returns a copy that also expects the limits. One on every client's
// latency leaves out those that press no key, if any client does.
func (s *Scenario) Limited(limits []Expectation) (*Scenario, error) {
	limited, anyPresses := *s, slices.ContainsFunc(s.Clients, Client.Presses)
	limited.Expect = slices.Clone(s.Expect)
	for _, limit := range limits {
		if limit.Subject != "" {
			limited.Expect = append(limited.Expect, limit)
			continue
		}
		for _, client := range s.Clients {
			if limit.Subject = client.Name; client.Presses() || !anyPresses || !strings.HasPrefix(limit.Metric.Name, "latency") {
				limited.Expect = append(limited.Expect, limit)
			}
		}
	}
	limited.sources = nil // a fault in a limit is not on a line of the file
	return &limited, limited.Validate()
}

// Presses reports whether the client's script presses a key.
func (c Client) Presses() bool {
	return slices.ContainsFunc(c.Script, func(action Action) bool { return action.Do == Tap || action.Do == KeyDown })
}
