package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// Expectation is a line like "player.latency.p90 <= 1.25s".
type Expectation struct {
	// Subject is a client's name or ServerName.
	Subject string
	Metric  Metric
	// Op is one of == != < <= > >=.
	Op string
	// Value is in the metric's unit.
	Value float64
	// Line is set by Expectations, and is 0 if there was no file.
	Line int
}

var (
	expectationSyntax = regexp.MustCompile(`^\s*([^.<>=!≤≥≠]+)\.([^\s<>=!≤≥≠]+)[\s\p{Z}]*([<>=!≤≥≠]+)(.*\S)\s*$`)
	typesetOps        = strings.NewReplacer("≤", "<=", "≥", ">=", "≠", "!=")
	ops               = []string{"==", "!=", "<", "<=", ">", ">="}
)

// Name returns the metric's full name, such as "player.frames_shown".
func (e Expectation) Name() string { return e.Subject + "." + e.Metric.Name }

// Holds reports whether a measured value meets the expectation.
func (e Expectation) Holds(measured float64) bool {
	switch e.Op {
	case "==":
		return measured == e.Value
	case "!=":
		return measured != e.Value
	case "<":
		return measured < e.Value
	case "<=":
		return measured <= e.Value
	case ">":
		return measured > e.Value
	}
	return measured >= e.Value
}

func (e Expectation) String() string {
	return e.Name() + " " + e.Op + " " + e.Metric.Unit.Format(e.Value)
}

// MarshalText implements encoding.TextMarshaler.
func (e Expectation) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads "METRIC OP VALUE". Validate checks that the client exists.
func (e *Expectation) UnmarshalText(text []byte) (err error) {
	parts := expectationSyntax.FindStringSubmatch(string(text))
	if parts == nil {
		return fmt.Errorf("%.64q is not an expectation; write it like player.frames_shown >= 440", text)
	}
	*e = Expectation{Subject: parts[1], Op: typesetOps.Replace(parts[3])}
	if strings.EqualFold(e.Subject, ServerName) {
		e.Subject = ServerName
	}
	if e.Metric, err = FindMetric(e.Subject, parts[2]); err != nil {
		return err
	}
	if !slices.Contains(ops, e.Op) {
		return fmt.Errorf("unknown comparison %.8q; use one of %s", e.Op, strings.Join(ops, " "))
	}
	e.Value, err = e.Metric.Unit.parse(strings.TrimSpace(parts[4]))
	return err
}

// FindMetric looks a name up among the server's metrics or a client's.
func FindMetric(subject, name string) (Metric, error) {
	own, other, otherSubject := ClientMetrics, ServerMetrics, ServerName
	if subject == ServerName {
		own, other, otherSubject = ServerMetrics, ClientMetrics, "CLIENT"
	}
	names := make([]string, len(own))
	for i, metric := range own {
		names[i] = metric.Name
	}
	chosen, err := strictyaml.Choose("metric", name, names)
	if err == nil {
		return own[slices.Index(names, chosen)], nil
	}
	if slices.ContainsFunc(other, func(metric Metric) bool { return metric.Name == name }) {
		return Metric{}, fmt.Errorf("unknown metric %q for %.64s; did you mean %s.%s?", name, subject, otherSubject, name)
	}
	return Metric{}, err
}

func (u Unit) parse(text string) (float64, error) {
	if u == Seconds {
		duration, err := strictyaml.ParseDuration(text)
		if err == nil && duration.Abs() > MaxDuration {
			err = fmt.Errorf("%v is longer than the limit of %v of virtual time", duration, MaxDuration)
		}
		return duration.Seconds(), err
	}
	number, err := strictyaml.ParseNumber(text)
	if u == Count {
		return number, err
	}
	if err == nil {
		text += "bit"
	}
	var rate Bitrate
	err = rate.UnmarshalText([]byte(text))
	return float64(rate), err
}

// Expectations returns what must hold, with lines. One about a crowd becomes
// one for each of its members.
func (s *Scenario) Expectations() []Expectation {
	crowds := map[string][]Client{}
	for _, client := range s.Clients {
		if client.Copies > 0 {
			crowds[client.Name] = client.members()
		}
	}
	var all []Expectation
	for i, expectation := range s.Expect {
		expectation.Line = s.source.Line("expect." + strconv.Itoa(i))
		members, isCrowd := crowds[expectation.Subject]
		if !isCrowd {
			all = append(all, expectation)
		}
		for _, member := range members {
			expectation.Subject = member.Name
			all = append(all, expectation)
		}
	}
	return all
}
