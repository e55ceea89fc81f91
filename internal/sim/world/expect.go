package world

import (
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

func (w *world) checkExpectations(sheets map[string]meter.Sheet) {
	for _, expectation := range w.Scenario.Expectations() {
		reading, measured := sheets[expectation.Subject][expectation.Metric.Name]
		if measured && expectation.Holds(reading.Value) {
			continue
		}
		found := "it is " + expectation.Metric.Unit.Format(reading.Value)
		if !measured {
			found = "it has no value: " + w.whyNoValue(expectation.Metric.Name)
		}
		at := reading.At
		if expectation.Value == 0 && expectation.Metric.Unit == scenario.Count {
			at = reading.First
		}
		if at == 0 {
			at = w.Scenario.Duration
		}
		w.add(outcome.Failure{Rule: outcome.Expect, Message: fmt.Sprintf("expected %v, but %s", expectation, found), Line: expectation.Line, At: at})
	}
}

func (w *world) whyNoValue(metric string) string {
	switch {
	case metric == "bitrate":
		return "only full fidelity has a codec"
	case strings.HasPrefix(metric, "latency"), strings.HasPrefix(metric, "input_to_display"):
		return "no keydown reached the screen"
	}
	return "no frame was shown"
}

func (w *world) add(failure outcome.Failure) {
	failure.Context = trace.Around(w.story, failure.At)
	w.result.Failures = append(w.result.Failures, failure)
}

func (w *world) fail(rule, message string) {
	if !slices.ContainsFunc(w.result.Failures, func(f outcome.Failure) bool { return f.Rule == rule }) {
		w.add(outcome.Failure{Rule: rule, Message: message, At: w.Scenario.Duration})
	}
}
