package world

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/meter"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/trace"
)

// readSheets returns everyone's metrics by subject, and puts them into the result.
func (w *world) readSheets() map[string]meter.Sheet {
	sheets := map[string]meter.Sheet{scenario.ServerName: w.audit.Read()}
	for index, client := range w.clients {
		sheets[w.plans[index].Name] = client.Read()
	}
	w.result.Metrics = map[string]float64{}
	for subject, sheet := range sheets {
		known := scenario.ClientMetrics
		if subject == scenario.ServerName {
			known = scenario.ServerMetrics
		}
		for _, metric := range known {
			reading, measured := sheet[metric.Name]
			if !measured {
				continue
			}
			if metric.Unit == scenario.Seconds {
				// The offsets that keep actors apart add up to a few microseconds.
				reading.Value = math.Round(reading.Value*1e5) / 1e5
				sheet[metric.Name] = reading
			}
			w.result.Metrics[subject+"."+metric.Name] = reading.Value
		}
	}
	return sheets
}

// checkExpectations explains a line about a crowd by the first member that misses it.
func (w *world) checkExpectations(sheets map[string]meter.Sheet) {
	missed := slices.DeleteFunc(w.Scenario.Expectations(), func(expectation scenario.Expectation) bool {
		reading, measured := sheets[expectation.Subject][expectation.Metric.Name]
		return measured && expectation.Holds(reading.Value)
	})
	for len(missed) > 0 {
		first, members := missed[0], 1
		for members < len(missed) && sameCrowdLine(first, missed[members]) {
			members++
		}
		failure := w.explain(first, sheets[first.Subject])
		if members > 1 {
			failure.Message += fmt.Sprintf(" (%d of the crowd miss this)", members)
		}
		var names []string
		if first.Subject != scenario.ServerName {
			names = append(w.audit.SessionsOf(first.Subject), first.Subject, scenario.ServerName)
		}
		w.add(failure, names...)
		missed = missed[members:]
	}
}

// sameCrowdLine relies on a crowd's members being named NAME-1, NAME-2 and so on.
func sameCrowdLine(a, b scenario.Expectation) bool {
	crowd := func(name string) string { return strings.TrimRight(name, "0123456789") }
	if a.Subject == b.Subject || crowd(a.Subject) != crowd(b.Subject) {
		return false
	}
	b.Subject = a.Subject
	return a == b
}

func (w *world) explain(expectation scenario.Expectation, sheet meter.Sheet) outcome.Failure {
	reading, measured := sheet[expectation.Metric.Name]
	found := "it is " + expectation.Metric.Unit.Format(reading.Value)
	if !measured {
		found = "it has no value: " + whyNoValue(expectation.Metric.Name)
	}
	at := reading.At
	if expectation.Value == 0 && expectation.Metric.Unit == scenario.Count {
		at = reading.First
	}
	return outcome.Failure{
		Rule: outcome.Expect, Message: fmt.Sprintf("expected %v, but %s", expectation, found),
		Line: expectation.Line, At: cmp.Or(at, w.Scenario.Duration),
	}
}

func whyNoValue(metric string) string {
	switch {
	case metric == "bitrate":
		return "only full fidelity has a codec"
	case strings.HasPrefix(metric, "latency"), strings.HasPrefix(metric, "input_to_display"):
		return "no keydown reached the screen"
	}
	return "no frame was shown"
}

// add gives a failure the events around it: everyone's, or only those of the named.
func (w *world) add(failure outcome.Failure, names ...string) {
	failure.Context = trace.Around(w.story, failure.At, names...)
	w.result.Failures = append(w.result.Failures, failure)
}

func (w *world) fail(rule, message string) {
	if !slices.ContainsFunc(w.result.Failures, func(f outcome.Failure) bool { return f.Rule == rule }) {
		w.add(outcome.Failure{Rule: rule, Message: message, At: w.Scenario.Duration})
	}
}
