package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Expectation is a line like "player.latency.p90 <= 1.25s", "a.fps >= b.fps"
// or "player.freezes == 0 during 10s..20s".
type Expectation struct {
	// Subject is a client's name, a crowd's or ServerName.
	Subject string
	Metric  Metric
	// Op is one of == != < <= > >=.
	Op string
	// Value is in the metric's unit. If OtherSubject is set, its OtherMetric stands in for it.
	Value        float64
	OtherSubject string
	OtherMetric  Metric
	// During is the part of the run that is measured, or zero for all of it.
	During Span
	// Line and Crowd are set by Expectations. Line is 0 if there was no file, and
	// Crowd is the subject as written, if that was a crowd.
	Line  int
	Crowd string
}

// Span is a stretch of virtual time that leaves out its end.
type Span struct{ Start, End time.Duration }

func (s Span) String() string { return s.Start.String() + ".." + s.End.String() }

// Length is 0 for a span that ends before it starts.
func (s Span) Length() time.Duration { return max(s.End-s.Start, 0) }

// Within returns the part of the span that lies in another.
func (s Span) Within(other Span) Span { return Span{max(s.Start, other.Start), min(s.End, other.End)} }

// Has reports whether an instant lies in the span.
func (s Span) Has(at time.Duration) bool { return s.Start <= at && at < s.End }

var (
	expectationSyntax = regexp.MustCompile(`^\s*([^<>=!≤≥≠]*[^\s\p{Z}<>=!≤≥≠])[\s\p{Z}]*([<>=!≤≥≠]+)(.*\S)\s*$`)
	duringSyntax      = regexp.MustCompile(`(?i)^(.*)[\s\p{Z}]during(?:[\s\p{Z}]([^.]*(?:\.[^\pL].*)?))?$`)
	namesMetric       = regexp.MustCompile(`^[^.]+\.\pL[\pL_]{2}`)
	typesetOps        = strings.NewReplacer("≤", "<=", "≥", ">=", "≠", "!=")
	ops               = []string{"==", "!=", "<", "<=", ">", ">="}
)

// Name returns the metric's full name, such as "player.frames_shown".
func (e Expectation) Name() string {
	return strings.TrimPrefix(e.Subject+"."+e.Metric.Name, ".")
}

// Holds reports whether a measured value stands to Value as it should.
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
	bound := e.Metric.Unit.Format(e.Value)
	if e.OtherSubject != "" {
		bound = e.OtherSubject + "." + e.OtherMetric.Name
	}
	if e.During != (Span{}) {
		bound += " during " + e.During.String()
	}
	return e.Name() + " " + e.Op + " " + bound
}

// MarshalText implements encoding.TextMarshaler.
func (e Expectation) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads "METRIC OP VALUE". Validate checks that the client exists.
func (e *Expectation) UnmarshalText(text []byte) error {
	return e.parse(string(text), "player.frames_shown >= 440", fullMetric)
}

func fullMetric(name string) (string, Metric, error) {
	subject, own, _ := strings.Cut(name, ".")
	if strings.EqualFold(subject, ServerName) {
		subject = ServerName
	}
	if own == "" || subject == "" {
		return "", Metric{}, fmt.Errorf("%.64q does not say whose metric it is; write it like player.frames_shown or server.steps", name)
	}
	metric, err := FindMetric(subject, own)
	return subject, metric, err
}

func (e *Expectation) parse(text, example string, split func(string) (string, Metric, error)) (err error) {
	parts := expectationSyntax.FindStringSubmatch(text)
	if parts == nil {
		return fmt.Errorf("%.64q is not an expectation; write it like %s", text, example)
	}
	*e = Expectation{Op: typesetOps.Replace(parts[2])}
	if e.Subject, e.Metric, err = split(parts[1]); err != nil {
		return err
	}
	if !slices.Contains(ops, e.Op) {
		return fmt.Errorf("unknown comparison %.8q; use one of %s", e.Op, strings.Join(ops, " "))
	}
	bound := parts[3]
	if ranged := duringSyntax.FindStringSubmatch(bound); ranged != nil {
		if e.During, err = parseSpan(ranged[2]); err != nil {
			return err
		}
		bound = ranged[1]
	}
	if err := e.parseBound(strings.TrimSpace(bound)); err != nil {
		return err
	}
	for _, metric := range []Metric{e.Metric, e.OtherMetric} {
		if metric.Kind == Once && e.During != (Span{}) {
			return fmt.Errorf("%s is read once, so it takes no range; remove \"during\"", metric.Name)
		}
	}
	return nil
}

func (e *Expectation) parseBound(text string) (err error) {
	if e.Value, err = e.Metric.Unit.parse(text); err == nil || !namesMetric.MatchString(text) {
		return err
	}
	e.Value = 0
	if e.OtherSubject, e.OtherMetric, err = fullMetric(text); err == nil && e.OtherMetric.Unit != e.Metric.Unit {
		err = fmt.Errorf("%s is %v and %s is %v, so they cannot be compared", e.Metric.Name, e.Metric.Unit, e.OtherMetric.Name, e.OtherMetric.Unit)
	}
	return err
}

func parseSpan(text string) (span Span, err error) {
	from, to, isRange := strings.Cut(text, "..")
	if !isRange || strings.HasPrefix(to, ".") {
		return span, fmt.Errorf("%.64q is not a range; write it like during 10s..20s", strings.TrimSpace(text))
	}
	if span.Start, err = parseVirtualTime(from); err != nil {
		return span, err
	}
	if span.End, err = parseVirtualTime(to); err == nil && (span.Start < 0 || span.End <= span.Start) {
		err = errors.New("a range must start at 0s or later, and end after it starts")
	}
	return span, err
}

// Expectations returns what must hold, with lines. One about a crowd becomes
// one for each of its members.
func (s *Scenario) Expectations() []Expectation {
	crowds := s.Crowds()
	var all []Expectation
	for i, expectation := range s.Expect {
		expectation.Line = s.expectLine(i)
		members, isCrowd := crowds[expectation.Subject]
		if !isCrowd {
			all = append(all, expectation)
		}
		for _, member := range members {
			own := expectation
			own.Crowd, own.Subject = expectation.Subject, member
			if own.OtherSubject == own.Crowd {
				own.OtherSubject = member
			}
			all = append(all, own)
		}
	}
	return all
}

// expectLine blames "extends" for an expectation that another file gave.
func (s *Scenario) expectLine(index int) int {
	if !s.sources.own().Has("expect") {
		return s.sources.own().Line("extends")
	}
	return s.sources.own().Line("expect." + strconv.Itoa(index))
}
