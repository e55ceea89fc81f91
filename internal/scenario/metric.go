package scenario

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// ServerName is the subject of the server's metrics. No client may take it.
const ServerName = "server"

// Unit says how a metric's float64 is read and written.
type Unit int

// The units.
const (
	Count Unit = iota
	Seconds
	BitsPerSecond
	PerSecond
	// Share runs from 0 to 1, and is written as a percentage.
	Share
)

func (u Unit) String() string {
	return [...]string{"a count", "a duration", "a bit rate", "a frame rate", "a share"}[u]
}

// Format writes a value as an expectation would.
func (u Unit) Format(value float64) string {
	switch u {
	case Seconds:
		return time.Duration(math.Round(value * float64(time.Second))).String()
	case BitsPerSecond:
		return Bitrate(math.Round(value)).String()
	case Share:
		return Percent(math.Round(value*1e8) / 1e6).String()
	default:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}

// Brief rounds a value for a table or a plot. NaN stands for no value.
func (u Unit) Brief(value float64) string {
	switch {
	case math.IsNaN(value):
		return "-"
	case u == Seconds && math.Abs(value) >= 10:
		return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64) + "s"
	case u == Seconds:
		return fmt.Sprintf("%.0fms", value*1000)
	case u == BitsPerSecond:
		return u.Format(math.Round(value/1000) * 1000)
	case u == Share:
		return u.Format(math.Round(value*1000) / 1000)
	}
	return u.Format(math.Round(value*100) / 100)
}

func (u Unit) parse(text string) (float64, error) {
	number, notNumber := strictyaml.ParseNumber(text)
	switch u {
	case Seconds:
		duration, err := parseVirtualTime(text)
		return duration.Seconds(), err
	case BitsPerSecond:
		if notNumber == nil {
			text += "bit"
		}
		var rate Bitrate
		err := rate.UnmarshalText([]byte(text))
		return float64(rate), err
	case Share:
		if notNumber == nil && number >= 0 && number <= 1 { // as the JSON has it
			return math.Round(number*1e8) / 1e8, nil
		}
		var share Percent
		err := share.UnmarshalText([]byte(text))
		return math.Round(float64(share)*1e6) / 1e8, err
	}
	return number, notNumber
}

func parseVirtualTime(text string) (time.Duration, error) {
	duration, err := strictyaml.ParseDuration(text)
	if err == nil && duration.Abs() > MaxDuration {
		err = fmt.Errorf("%v is longer than the limit of %v of virtual time", duration, MaxDuration)
	}
	return duration, err
}

// Kind says what a metric means over a part of the run.
type Kind int

// The kinds.
const (
	// Total is what was added during it.
	Total Kind = iota
	// Level has a value at each instant, and an expectation must hold for all of them.
	Level
	// Peak is the highest value during it.
	Peak
	// Derived is worked out again from the presses, frames or steps in it.
	Derived
	// Once has no meaning over a part of the run.
	Once
)

// Metric is something that a run measures. Its full name is "SUBJECT.NAME".
type Metric struct {
	Name string
	Unit Unit
	Kind Kind
}

// ClientMetrics are measured for each client, from what it received.
var ClientMetrics = slices.Concat(
	metrics(Count, Total, "frames_shown frames_wrong chunks_done errors event_acks completed connects refusals "+
		"closed admitted resumes reset_acks keyframes nacks plis packets_lost beeps"),
	metrics(Count, Level, "connected position"),
	metrics(Count, Once, "frames_recent"),
	metrics(BitsPerSecond, Once, "bitrate"),
	metrics(Seconds, Once, "first_frame"),
	metrics(Seconds, Peak, "av_offset"),
	metrics(PerSecond, Derived, "fps"),
	metrics(Count, Derived, "freezes presses_unseen latency.count"),
	metrics(Seconds, Derived, "longest_freeze frozen blank_time wait latency.min latency.p50 latency.p90 "+
		"latency.p99 latency.max latency.mean latency.first latency.last"),
)

// ServerMetrics are measured once.
var ServerMetrics = slices.Concat(
	metrics(Count, Total, "sessions_opened sessions_closed steps step_errors input_frames output_frames cache_rolls "+
		"cache_mismatches frames_played frames_undelivered windows_skipped resets rollouts_started inputs_rejected "+
		"rewinds batches"),
	metrics(Count, Level, "sessions_active sessions_waiting queue_capacity keys_held"),
	metrics(Count, Peak, "queue_peak"),
	metrics(Count, Derived, "waiting_peak input_to_display.count"),
	metrics(Share, Derived, "model_busy"),
	metrics(Seconds, Derived, "input_to_display.p50 input_to_display.max"),
)

func metrics(unit Unit, kind Kind, names string) (list []Metric) {
	for name := range strings.FieldsSeq(names) {
		list = append(list, Metric{name, unit, kind})
	}
	return list
}

// MetricsOf returns the server's metrics, or a client's.
func MetricsOf(subject string) []Metric {
	if subject == ServerName {
		return ServerMetrics
	}
	return ClientMetrics
}

var (
	// More of these is worse, and of gains less. The other metrics only describe a run.
	costs = strings.Fields(`frames_wrong errors refusals first_frame av_offset freezes presses_unseen longest_freeze
		frozen blank_time wait latency.p50 latency.p90 latency.p99 latency.max latency.mean
		step_errors cache_mismatches inputs_rejected waiting_peak model_busy input_to_display.p50 input_to_display.max`)
	gains = []string{"frames_shown", "fps"}
	// Of a crowd, the member with the least of these is the worst served.
	services = strings.Fields(`chunks_done event_acks reset_acks completed connects connected admitted resumes
		frames_recent bitrate latency.count beeps`)
)

// IsQuality reports whether a change in the metric makes a run better or worse.
func (m Metric) IsQuality() bool {
	return slices.Contains(costs, m.Name) || slices.Contains(gains, m.Name)
}

// LessIsWorse reports which end of the metric's range is the bad one.
func (m Metric) LessIsWorse() bool {
	return slices.Contains(gains, m.Name) || slices.Contains(services, m.Name)
}

// Worse reports whether a is a worse value than b.
func (m Metric) Worse(a, b float64) bool { return a != b && a < b == m.LessIsWorse() }

// FindMetric looks a name up among the server's metrics or a client's.
func FindMetric(subject, name string) (Metric, error) {
	own, otherSubject := MetricsOf(subject), ServerName
	if subject == ServerName {
		otherSubject = "CLIENT"
	}
	names := make([]string, len(own))
	for i, metric := range own {
		names[i] = metric.Name
	}
	chosen, err := strictyaml.Choose("metric", name, names)
	if err == nil {
		return own[slices.Index(names, chosen)], nil
	}
	if slices.ContainsFunc(MetricsOf(otherSubject), func(metric Metric) bool { return metric.Name == name }) {
		return Metric{}, fmt.Errorf("unknown metric %q for %.64s; did you mean %s.%s?", name, subject, otherSubject, name)
	}
	return Metric{}, err
}

// SplitMetric reads a metric's name, whose subject is empty if it names none.
func SplitMetric(name string) (subject string, metric Metric, err error) {
	name = strings.TrimSpace(name)
	if metric, err = FindMetric("", name); err == nil {
		return "", metric, nil
	}
	if metric, err := FindMetric(ServerName, name); err == nil {
		return ServerName, metric, nil
	}
	subject, own, hasSubject := strings.Cut(name, ".")
	if !hasSubject {
		return "", Metric{}, err
	}
	if strings.EqualFold(subject, ServerName) {
		subject = ServerName
	}
	metric, ownErr := FindMetric(subject, own)
	if ownErr != nil && strings.EqualFold(subject, "latency") {
		ownErr = err
	}
	return subject, metric, ownErr
}
