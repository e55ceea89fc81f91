package report

import (
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"
)

// MaxCompared is how many profiles fit in one comparison.
const MaxCompared = 8

// Report is what is printed and drawn.
type Report struct {
	// Warnings say what could not be used.
	Warnings []string

	name     string
	sections []section
}

// Of shows each session of a profile, and after several of them their records together.
func Of(p *Profile) *Report {
	r := &Report{Warnings: p.Warnings, name: printable(p.Name)}
	for _, s := range p.Sessions {
		r.sections = append(r.sections, s)
	}
	if all, err := p.pooled(); err == nil && len(p.Sessions) > 1 {
		r.sections = append(r.sections, all)
	}
	return r
}

// Compare shows several profiles on one scale, each with its sessions together.
func Compare(profiles []*Profile) (*Report, error) {
	r, c := new(Report), new(comparison)
	for i, p := range profiles {
		all, err := p.pooled()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
		r.Warnings = append(r.Warnings, p.Warnings...)
		c.letters, c.names, c.sessions = append(c.letters, string(rune('A'+i))), append(c.names, printable(p.Name)), append(c.sessions, all)
	}
	r.name, r.sections = strings.Join(c.names, ", "), []section{c}
	return r, nil
}

// comparison has one letter, file name and session for each profile.
type comparison struct {
	letters, names []string
	sessions       []*Session
}

func (c *comparison) Title() string {
	return strings.Join(c.letters[1:], ", ") + " against " + c.letters[0]
}

// metrics returns each kind of measurement that any profile has, in order.
func (c *comparison) metrics() (all []*metric) {
	for _, s := range c.sessions {
		all = append(all, s.metrics...)
	}
	slices.SortFunc(all, inOrder)
	return slices.CompactFunc(all, func(a, b *metric) bool { return inOrder(a, b) == 0 })
}

// each returns every profile's metric of one kind, which may be empty.
func (c *comparison) each(kind *metric) (lines []line) {
	for i, s := range c.sessions {
		found := new(metric)
		if at, has := slices.BinarySearchFunc(s.metrics, kind, inOrder); has {
			found = s.metrics[at]
		}
		lines = append(lines, line{c.letters[i] + ": " + c.names[i], found})
	}
	return lines
}

func (c *comparison) Rows() (rows []Row) {
	for _, kind := range c.metrics() {
		name := printable(kind.phase)
		if kind.stage != "" {
			name += ": " + kind.name()
		}
		rows = append(rows, Row{name, false, make([]string, len(columns))})
		lines := c.each(kind)
		first := lines[0].figures()
		for i, l := range lines {
			figures := l.figures()
			if rows = append(rows, Row{c.letters[i], true, figures}); i > 0 {
				rows = append(rows, Row{c.letters[i] + " - " + c.letters[0], true, changes(first, figures)})
			}
		}
	}
	return rows
}

// changes subtracts figures as they are printed, so that the table adds up. It leaves the count out.
func changes(from, to []string) []string {
	changed := make([]string, len(from))
	for i := 1; i < len(from); i++ {
		a, errA := strconv.ParseFloat(strings.TrimPrefix(from[i], "~"), 64)
		b, errB := strconv.ParseFloat(strings.TrimPrefix(to[i], "~"), 64)
		if changed[i] = "-"; errA == nil && errB == nil {
			changed[i] = fmt.Sprintf("%+.1f", b-a)
		}
	}
	return changed
}

func (c *comparison) Notes() (notes []string) {
	for i, s := range c.sessions {
		notes = append(notes, strings.Join(append([]string{fmt.Sprintf("%s is %s. %s.", c.letters[i], c.names[i], s.Title())}, s.Notes()...), " "))
	}
	return notes
}

func (c *comparison) Bars() []Bar { return barsOf(c.letters, c.sessions) }

func (c *comparison) Plots() (figures []template.HTML) {
	phases := slices.DeleteFunc(c.metrics(), func(m *metric) bool { return m.stage != "" })
	longest := 0.0
	for _, s := range c.sessions {
		for _, m := range s.metrics {
			if m.stage == "" && len(m.points) > 0 {
				longest = max(longest, slices.MaxFunc(m.points, bySeconds).seconds)
			}
		}
	}
	// What the player sees comes first.
	for _, phase := range slices.Backward(phases) {
		figures = append(figures, figureOf(phase.name(), c.each(phase), longest)...)
	}
	return figures
}
