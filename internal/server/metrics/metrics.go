// Package metrics turns what sessions do into Prometheus metrics.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

const prefix = "worldtick_"

// seconds spans a small model's step and a slow link's latency.
var seconds = []float64{.005, .01, .025, .05, .1, .15, .2, .3, .4, .5, .75, 1, 1.25, 1.5, 2, 3, 5, 10}

// Metrics are one server's, in a registry of their own.
type Metrics struct {
	registry *prometheus.Registry
	factory  promauto.Factory

	offers, closed *prometheus.CounterVec

	opened, steps, stepErrors, rejected, skipped, played, undelivered prometheus.Counter
	stepTime, stepWait, inputToSend, inputToDisplay                   prometheus.Histogram
}

// New returns metrics that are all zero.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.factory = promauto.With(m.registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return m.factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	counter := func(name, help string) prometheus.Counter { return counters(name, help).WithLabelValues() }
	histogram := func(name, help string) prometheus.Histogram {
		return m.factory.NewHistogram(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: seconds})
	}
	m.offers = counters("offers_total", "Offers, by who made them and what became of them.", "role", "result")
	m.closed = counters("sessions_closed_total", "Places freed, by the reason.", "reason")
	m.opened = counter("sessions_opened_total", "Places taken.")
	m.steps = counter("steps_total", "Steps that finished without an error.")
	m.stepErrors = counter("step_errors_total", "Steps that failed.")
	m.rejected = counter("messages_rejected_total", "Players' messages that were answered with an error.")
	m.skipped = counter("input_skipped_seconds_total", "Input time jumped over because the model fell behind.")
	m.played = counter("frames_played_total", "Frames handed to a sender.")
	m.undelivered = counter("frames_undelivered_total", "Frames played while no viewer was connected.")
	m.stepTime = histogram("step_seconds", "Time inside the model for one step.")
	m.stepWait = histogram("step_wait_seconds", "Time that a step waited for its turn on the model.")
	m.inputToSend = histogram("input_to_send_seconds", "From an input's arrival to the hand-over of the first frame that shows it.")
	m.inputToDisplay = histogram("input_to_display_seconds", "From an input to its display, as players report it.")
	return m
}

// Read adds the figures that are read from their owners at each scrape.
func (m *Metrics) Read(manager *session.Manager, media *rtc.Endpoint) {
	gauge := func(name, help string, read func() int) {
		m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge("ready", "1 while the model is warm and answering, and the server is not draining.", func() int {
		if status := manager.Status(); status.Phase == session.Ready && !status.Stuck {
			return 1
		}
		return 0
	})
	gauge("places", "Sessions that can run at once.", func() int { return manager.Status().Places })
	gauge("workers", "Workers that can take players.", func() int { return manager.Status().WorkersReady })
	gauge("sessions_active", "Places in use.", func() int { return manager.Status().Active })
	gauge("sessions_waiting", "Players in line for a place.", func() int { return manager.Status().Waiting })
	gauge("spectators", "Spectators of all sessions.", func() (count int) {
		for _, link := range media.Links() {
			count += link.Spectators
		}
		return count
	})
	counter := func(name, help string, read func() float64) {
		m.factory.NewCounterFunc(prometheus.CounterOpts{Name: prefix + name, Help: help}, read)
	}
	counter("model_busy_seconds_total", "Time in starts and steps, on all workers.", func() float64 { return manager.Status().ModelBusy.Seconds() })
	counter("rewinds_total", "Steps that were made again for a new input.", func() float64 { return float64(manager.Status().Rewinds) })
	counter("batches_total", "Calls that stepped several sessions.", func() float64 { return float64(manager.Status().Batches) })
	total := func(name, help string, read func(rtc.Totals) int64) {
		counter(name, help, func() float64 { return float64(read(media.Totals())) })
	}
	total("frames_encoded_total", "Frames encoded.", func(t rtc.Totals) int64 { return t.FramesEncoded })
	total("frames_dropped_total", "Frames dropped before encoding.", func(t rtc.Totals) int64 { return t.FramesDropped })
	total("keyframes_total", "Keyframes encoded.", func(t rtc.Totals) int64 { return t.Keyframes })
	total("retransmissions_total", "Video packets sent again.", func(t rtc.Totals) int64 { return t.Retransmissions })
	total("video_sent_bytes_total", "Bytes of video sent.", func(t rtc.Totals) int64 { return t.BytesSent })
	total("connections_failed_total", "Offers that were answered and never connected.", func(t rtc.Totals) int64 { return t.FailedConnections })
}

// Handler answers a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// CountOffer counts one offer of a player or a spectator.
func (m *Metrics) CountOffer(role, result string) { m.offers.WithLabelValues(role, result).Inc() }

// Observe is a session.Observer.
func (m *Metrics) Observe(note *session.Note) {
	switch note.Kind {
	case session.Placed:
		m.opened.Inc()
	case session.Closed:
		if note.HadPlace {
			m.closed.WithLabelValues(note.Text).Inc()
		}
	case session.Rejected:
		m.rejected.Inc()
	case session.Skipped:
		m.skipped.Add(note.Took.Seconds())
	case session.Stepped:
		m.steps.Inc()
		m.stepTime.Observe(note.Took.Seconds())
		m.stepWait.Observe(note.Waited.Seconds())
	case session.StepFailed:
		m.stepErrors.Inc()
	case session.Played:
		m.played.Inc()
		if !note.Delivered {
			m.undelivered.Inc()
			return
		}
		for _, event := range note.Reflects {
			m.inputToSend.Observe((note.At - event.At).Seconds())
		}
	case session.Displayed:
		m.inputToDisplay.Observe(note.Display.Latency.Seconds())
	}
}
