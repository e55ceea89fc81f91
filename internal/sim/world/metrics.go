package world

import (
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/meter"
)

// books hold everyone's metrics, by subject.
type books struct {
	subjects map[string]meter.Subject
	crowds   map[string][]string
	// sheets cover the whole run, once it has ended.
	sheets map[string]meter.Sheet
}

// openBooks comes before the run, so that the histories that ranges need are kept.
func (w *world) openBooks() *books {
	server := &serverMeter{audit: w.audit, end: w.Scenario.Duration, workers: w.Scenario.Server.Workers, busy: map[time.Duration]time.Duration{}}
	server.busyNow = func() time.Duration { return w.server.Status().ModelBusy }
	server.busy[0] = server.busyNow()
	w.audit.Track("sessions_waiting")
	b := &books{subjects: map[string]meter.Subject{scenario.ServerName: server}, crowds: w.Scenario.Crowds()}
	for index, client := range w.clients {
		b.subjects[w.plans[index].Name] = client
	}
	track := func(subject string, metric scenario.Metric, span meter.Span) {
		for _, member := range b.members(subject) {
			b.subjects[member].Track(metric)
		}
		for _, at := range []time.Duration{span.Start, span.End} {
			if metric.Name == "model_busy" && at > 0 && at < server.end {
				w.loop.At(at, lastLane, func() { server.busy[at] = server.busyNow() })
			}
		}
	}
	for _, e := range w.Scenario.Expect {
		if e.During == (meter.Span{}) {
			continue
		}
		if track(e.Subject, e.Metric, e.During); e.OtherSubject != "" {
			track(e.OtherSubject, e.OtherMetric, e.During)
		}
	}
	return b
}

// members returns a crowd's, or else the subject itself.
func (b *books) members(subject string) []string {
	if members, isCrowd := b.crowds[subject]; isCrowd {
		return members
	}
	return []string{subject}
}

// readings returns a metric over a span, or over the whole run if that is zero.
// For a crowd they are those of the member that did worst.
func (b *books) readings(subject string, metric scenario.Metric, span meter.Span) (worst []meter.Reading) {
	for _, member := range b.members(subject) {
		own := b.sheets[member].One(metric.Name)
		if span != (meter.Span{}) {
			own = b.subjects[member].During(metric, span)
		}
		for i := range own {
			own[i].Value = meter.Rounded(metric.Unit, own[i].Value)
		}
		if len(own) > 0 && (worst == nil || metric.Worse(own[len(own)-1].Value, worst[len(worst)-1].Value)) {
			worst = own
		}
	}
	return worst
}

// closeBooks reads everyone's metrics into the result.
func (w *world) closeBooks(b *books) {
	b.sheets, w.result.Metrics = map[string]meter.Sheet{}, map[string]float64{}
	for name, subject := range b.subjects {
		b.sheets[name] = subject.Read()
	}
	report := func(subject string) {
		for _, metric := range scenario.MetricsOf(subject) {
			for _, reading := range b.readings(subject, metric, meter.Span{}) {
				w.result.Metrics[subject+"."+metric.Name] = reading.Value
			}
		}
	}
	for subject := range b.subjects {
		report(subject)
	}
	for crowd := range b.crowds {
		report(crowd)
	}
	for index, client := range w.clients {
		w.outputs.timeline.enter(w.plans[index].Name, client.Record(), w.result.Metrics)
	}
	w.result.Warnings = append(w.result.Warnings, w.Scenario.Warnings()...)
	w.noteStarved()
}

// noteStarved warns of clients that mostly had no video, unless the scenario expects that.
func (w *world) noteStarved() {
	expected := map[string]bool{}
	for _, e := range w.Scenario.Expectations() {
		expected[e.Subject] = expected[e.Subject] || expectsOutage(e)
	}
	warning, others := "", 0
	for index, client := range w.clients {
		name := w.plans[index].Name
		if blank, wanted, starved := client.Record().Starved(); !starved || expected[name] {
			continue
		} else if warning == "" {
			warning = fmt.Sprintf("%s had no video for %.1fs of the %.1fs that it wanted some", name, blank.Seconds(), wanted.Seconds())
		} else {
			others++
		}
	}
	if others > 0 {
		warning += fmt.Sprintf(", and %d more had none most of the time", others)
	}
	if w.result.Starved = warning != ""; w.result.Starved {
		w.result.Warnings = append(w.result.Warnings, warning)
	}
}

func expectsOutage(e scenario.Expectation) bool {
	if slices.Contains([]string{"frames_shown", "frames_recent", "fps", "connected"}, e.Metric.Name) {
		return e.OtherSubject == "" && e.Holds(0)
	}
	return slices.Contains([]string{"refusals", "closed", "blank_time", "frozen", "longest_freeze"}, e.Metric.Name) && !e.Holds(0)
}

// serverMeter is the meter.Subject of the server.
type serverMeter struct {
	audit   *audit.Auditor
	end     time.Duration
	workers int
	// busy has the time that all workers had spent in the model, by certain instants.
	busy    map[time.Duration]time.Duration
	busyNow func() time.Duration

	sheet    meter.Sheet
	displays []meter.Sample
}

func (s *serverMeter) Track(metric scenario.Metric) {
	if metric.Kind != scenario.Derived {
		s.audit.Track(metric.Name)
	}
}

func (s *serverMeter) Read() meter.Sheet {
	s.sheet, s.displays, s.busy[s.end] = s.audit.Read(), s.audit.Displays(), s.busyNow()
	s.derive(s.sheet, meter.Span{End: s.end})
	return s.sheet
}

func (s *serverMeter) During(metric scenario.Metric, span meter.Span) []meter.Reading {
	span.End = min(span.End, s.end)
	if metric.Kind != scenario.Derived {
		return s.sheet.During(metric.Name, metric.Kind, span)
	}
	sheet := meter.Sheet{}
	s.derive(sheet, span)
	sheet.Summarize("input_to_display", slices.DeleteFunc(slices.Clone(s.displays), func(d meter.Sample) bool { return !span.Has(d.At - d.Took) }))
	return sheet.One(metric.Name)
}

func (s *serverMeter) derive(sheet meter.Sheet, span meter.Span) {
	peak := meter.Highest(s.sheet.During("sessions_waiting", scenario.Level, span))
	sheet.Set("waiting_peak", peak.Value, peak.At)
	busy := (s.busy[span.End] - s.busy[span.Start]).Seconds()
	sheet.Set("model_busy", min(busy/span.Length().Seconds()/float64(s.workers), 1), 0)
}
