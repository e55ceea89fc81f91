package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/worldtick/worldtick/internal/base/quantile"
)

// Session is one segment of a profile.
type Session struct {
	// Number is its place in the file, from 1, or 0 for all sessions together.
	Number  int
	Seconds float64
	// Ended is false if it has no summary: it is still running, or was cut off.
	Ended       bool
	Undelivered int

	settings map[string]any
	start    int64
	metrics  []*metric
}

// metric is every measurement of one phase, or of one stage within it.
type metric struct {
	phase, stage string
	points       []point
	summary      *record
}

// point is a measurement, at a time from the session's start. Both are seconds.
type point struct{ at, seconds float64 }

// journey is the phases and stages that worldtick knows, in the order of an input's way.
var journey = []string{
	"input_to_ui_step", "input_to_window_write", "input_to_display",
	"window_wait", "step", "playout_queue", "encode_network", "decode_display",
}

func rank(name string) int {
	if i := slices.Index(journey, name); i >= 0 || name == "" {
		return i
	}
	return len(journey)
}

// metric finds or adds a metric, keeping them in order.
func (s *Session) metric(phase, stage string) (*metric, error) {
	for _, m := range s.metrics {
		if m.phase == phase && m.stage == stage {
			return m, nil
		}
	}
	if len(s.metrics) == maxMetrics {
		return nil, fmt.Errorf("the session has over %d kinds of measurement, which no profile does", maxMetrics)
	}
	m := &metric{phase: phase, stage: stage}
	s.metrics = append(s.metrics, m)
	slices.SortFunc(s.metrics, inOrder)
	return m, nil
}

func inOrder(a, b *metric) int {
	return cmp.Or(rank(a.phase)-rank(b.phase), cmp.Compare(a.phase, b.phase), rank(a.stage)-rank(b.stage), cmp.Compare(a.stage, b.stage))
}

func (m *metric) name() string { return printable(cmp.Or(m.stage, m.phase)) }

func (m *metric) sorted() []float64 {
	seconds := make([]float64, len(m.points))
	for i, p := range m.points {
		seconds[i] = p.seconds
	}
	slices.Sort(seconds)
	return seconds
}

func (m *metric) mean() (mean float64) {
	for _, p := range m.points {
		mean += p.seconds
	}
	return mean / float64(len(m.points))
}

// pooled returns all sessions' records together, unless they are too unlike each other.
func (p *Profile) pooled() (*Session, error) {
	if len(p.Sessions) == 1 {
		return p.Sessions[0], nil
	}
	all := &Session{Ended: true}
	for _, s := range p.Sessions {
		all.Seconds += s.Seconds
		all.Undelivered += s.Undelivered
		for _, m := range s.metrics {
			pooled, err := all.metric(m.phase, m.stage)
			if err != nil {
				return nil, err
			}
			pooled.points = append(pooled.points, m.points...)
		}
	}
	return all, nil
}

// Title names the session and what it ran.
func (s *Session) Title() string {
	if s.Number == 0 {
		return fmt.Sprintf("All sessions' records: %.1f s", s.Seconds)
	}
	var facts []string
	for _, fact := range []struct{ format, key, second string }{
		{"%v", "label", ""},
		{"%v", "model", ""},
		{"%vx%v", "video_width", "video_height"},
		{"%.5v fps", "frames_per_second_for_step", ""},
		{"%v", "input_policy", ""},
		{"id %v", "session", ""},
	} {
		switch value, second := s.settings[fact.key], s.settings[fact.second]; {
		case value == nil || value == "":
		case fact.second == "":
			facts = append(facts, fmt.Sprintf(fact.format, value))
		case second != nil:
			facts = append(facts, fmt.Sprintf(fact.format, value, second))
		}
	}
	return printable(fmt.Sprintf("Session %d: %s", s.Number, strings.Join(append(facts, fmt.Sprintf("%.1f s", s.Seconds)), ", ")))
}

// Row is one line of a session's table. Its figures follow columns.
type Row struct {
	Name    string
	IsStage bool
	Figures []string
}

var columns = []string{"count", "min", "p50", "p90", "p99", "max", "mean"}

// Rows has one line for each phase and stage.
func (s *Session) Rows() (rows []Row) {
	for _, m := range s.metrics {
		rows = append(rows, Row{m.name(), m.stage != "", m.figures()})
	}
	return rows
}

// figures are exact and from the records, unless a summary counts more inputs than they do.
func (m *metric) figures() []string {
	figures := []string{"0", "-", "-", "-", "-", "-", "-"}
	if m.summaryKnowsMore() {
		about := ""
		if m.summary.Approximate {
			about = "~"
		}
		figures[0], figures[5] = fmt.Sprint(*m.summary.Count), milliseconds(*m.summary.Max)
		figures[2], figures[3] = about+milliseconds(*m.summary.Median), about+milliseconds(*m.summary.P90)
	} else if sorted := m.sorted(); len(sorted) > 0 {
		figures[0], figures[6] = fmt.Sprint(len(sorted)), milliseconds(m.mean())
		for i, q := range []float64{0, 0.5, 0.9, 0.99, 1} {
			figures[1+i] = milliseconds(quantile.Of(sorted, q))
		}
	}
	return figures
}

func (m *metric) summaryKnowsMore() bool { return m.summary != nil && *m.summary.Count > len(m.points) }

// Notes say what the table alone would hide.
func (s *Session) Notes() (notes []string) {
	if len(s.metrics) == 0 {
		notes = append(notes, "No input was measured.")
	}
	for _, m := range s.metrics {
		if m.summaryKnowsMore() {
			notes = append(notes, fmt.Sprintf("%s is from the session's summary, since only %d of its %d inputs have records.",
				m.name(), len(m.points), *m.summary.Count))
		}
	}
	if s.Undelivered > 0 {
		notes = append(notes, fmt.Sprintf("Chunks that began with no viewer connected: %d.", s.Undelivered))
	}
	if !s.Ended {
		notes = append(notes, "The session has no summary: it is still running, or the profile was cut off.")
	}
	return notes
}

func milliseconds(seconds float64) string { return fmt.Sprintf("%.1f", seconds*1000) }

// printable keeps a file's text from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsGraphic(r), r == '\u200c', r == '\u200d': // Emoji and some scripts need the joiners.
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return unicode.ReplacementChar
	}, terminalCode.ReplaceAllString(text, ""))
}

// terminalCode matches a colour, a movement of the cursor or a window's title.
var terminalCode = regexp.MustCompile(`(\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(\a|\x1b\\)`)
