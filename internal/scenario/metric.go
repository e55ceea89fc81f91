package scenario

import (
	"math"
	"slices"
	"strconv"
	"time"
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
)

// Format writes a value as an expectation would.
func (u Unit) Format(value float64) string {
	switch u {
	case Seconds:
		return time.Duration(math.Round(value * float64(time.Second))).String()
	case BitsPerSecond:
		return Bitrate(math.Round(value)).String()
	default:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}

// Metric is something that a run measures. Its full name is "SUBJECT.NAME".
type Metric struct {
	Name string
	Unit Unit
}

// ClientMetrics are measured for each client, from what it received.
var ClientMetrics = slices.Concat(
	metrics(Count, "frames_shown", "frames_wrong", "chunks_done", "errors", "event_acks", "completed",
		"connects", "refusals", "connected", "closed", "admitted", "position", "resumes", "reset_acks",
		"frames_recent", "freezes", "keyframes", "nacks", "plis", "packets_lost"),
	metrics(BitsPerSecond, "bitrate"),
	metrics(Seconds, "first_frame", "longest_freeze", "frozen"),
	metrics(Count, "latency.count"),
	metrics(Seconds, "latency.min", "latency.p50", "latency.p90", "latency.p99", "latency.max",
		"latency.mean", "latency.first", "latency.last"),
)

// ServerMetrics are measured once.
var ServerMetrics = slices.Concat(
	metrics(Count, "sessions_opened", "sessions_closed", "sessions_active", "sessions_waiting",
		"steps", "step_errors", "input_frames", "output_frames", "cache_rolls", "cache_mismatches",
		"queue_capacity", "queue_peak", "keys_held", "frames_played", "frames_undelivered", "windows_skipped",
		"resets", "rollouts_started", "inputs_rejected", "input_to_display.count"),
	metrics(Seconds, "input_to_display.p50", "input_to_display.max"),
)

func metrics(unit Unit, names ...string) []Metric {
	list := make([]Metric, len(names))
	for i, name := range names {
		list[i] = Metric{name, unit}
	}
	return list
}
