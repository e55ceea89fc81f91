package world

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/meter"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/trace"
)

// checkExpectations explains a line about a crowd by the member that misses it worst.
func (w *world) checkExpectations(b *books) {
	indices := map[string]int{}
	for index, plan := range w.plans {
		indices[plan.Name] = index
	}
	for all := w.Scenario.Expectations(); len(all) > 0; {
		line := all[:max(len(b.crowds[all[0].Crowd]), 1)]
		all = all[len(line):]
		var misses []miss
		var held bool
		for _, e := range line {
			m, missed := b.judge(e)
			if index := indices[e.Subject]; e.Crowd != "" && w.plans[index].MayMissTheRun() {
				m.excused = !m.measured || len(w.clients[index].Record().Wanted) == 0
			}
			if held = held || !missed && !m.excused; missed {
				misses = append(misses, m)
			}
		}
		if counted := slices.DeleteFunc(slices.Clone(misses), func(m miss) bool { return m.excused }); held || len(counted) > 0 {
			misses = counted
		}
		if len(misses) > 0 {
			w.reportMisses(misses)
		}
	}
}

// miss is an expectation, with Value filled in, and the reading that goes against it.
type miss struct {
	scenario.Expectation
	reading  meter.Reading
	measured bool
	// otherLacking is set if the metric that it is compared with has no value.
	otherLacking bool
	// excused marks a crowd's member whose turn did not come before the run ended.
	excused bool
}

func (b *books) judge(e scenario.Expectation) (m miss, missed bool) {
	m = miss{Expectation: e}
	if e.OtherSubject != "" {
		others := b.readings(e.OtherSubject, e.OtherMetric, e.During)
		if m.otherLacking = len(others) == 0; m.otherLacking {
			return m, true
		}
		m.Value = others[len(others)-1].Value
	}
	for _, m.reading = range b.readings(e.Subject, e.Metric, e.During) {
		if m.measured = true; !m.Holds(m.reading.Value) {
			return m, true
		}
	}
	return m, !m.measured
}

func (w *world) reportMisses(misses []miss) {
	worst := misses[0]
	for _, m := range misses {
		if worst.measured && (!m.measured || m.Metric.Worse(m.reading.Value, worst.reading.Value)) {
			worst = m
		}
	}
	failure := outcome.Failure{Rule: outcome.Expect, Message: worst.explain(), Line: worst.Line, Subject: worst.Subject, Metric: worst.Metric.Name}
	if failure.At = worst.reading.At; worst.Value == 0 && worst.Metric.Unit == scenario.Count {
		failure.At = worst.reading.First
	}
	failure.At = min(cmp.Or(failure.At, worst.During.End, w.Scenario.Duration), w.Scenario.Duration)
	if len(misses) > 1 {
		failure.Message += fmt.Sprintf(" (%d of the crowd miss this)", len(misses))
	}
	var names []string
	if worst.Subject != scenario.ServerName {
		names = append(w.audit.SessionsOf(worst.Subject), worst.Subject, scenario.ServerName)
	}
	w.add(failure, names...)
}

func (m *miss) explain() string {
	found := "it is " + m.Metric.Unit.Format(m.reading.Value)
	switch {
	case m.otherLacking:
		found = m.OtherSubject + "." + m.OtherMetric.Name + " has no value: " + whyNoValue(m.OtherMetric.Name)
	case !m.measured:
		found = "it has no value: " + whyNoValue(m.Metric.Name)
	case m.OtherSubject != "":
		found += " against " + m.Metric.Unit.Format(m.Value)
	}
	return fmt.Sprintf("expected %v, but %s", m.Expectation, found)
}

func whyNoValue(metric string) string {
	switch {
	case metric == "bitrate":
		return "only full fidelity has a codec"
	case metric == "fps":
		return "the client wanted no video"
	case metric == "av_offset":
		return "no beep was heard with its frame; the pattern needs model.audio"
	case strings.HasPrefix(metric, "cache_"):
		return "only the pattern model's cache is checked"
	case metric == "queue_peak":
		return "no step ended"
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
