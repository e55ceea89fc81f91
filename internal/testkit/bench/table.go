package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// row is a line of the table. It may have no baseline, and no goal.
type row struct {
	work, result, baseline string
	goal
}

// goal is a target, and whether a figure met it.
type goal struct {
	target string
	met    bool
}

func atMost(figure, limit float64, unit string) goal {
	return goal{fmt.Sprintf("at most %g%s", limit, unit), figure <= limit}
}

func atLeast(figure, limit float64, unit string) goal {
	return goal{fmt.Sprintf("at least %g%s", limit, unit), figure >= limit}
}

func (g goal) verdict() string {
	switch {
	case g.target == "":
		return ""
	case g.met:
		return "yes"
	}
	return "MISSED"
}

// number keeps three digits, or all before the point.
func number(figure float64) string {
	decimals := 0
	if figure != 0 {
		decimals = min(max(2-int(math.Floor(math.Log10(math.Abs(figure)))), 0), 3)
	}
	return strconv.FormatFloat(figure, 'f', decimals, 64)
}

// spread gives the median of several runs, and their range.
func spread(figures []float64, unit string) string {
	text := number(median(figures)) + unit
	if len(figures) > 1 {
		text += fmt.Sprintf(" (%s-%s)", number(slices.Min(figures)), number(slices.Max(figures)))
	}
	return text
}

func ms(figure float64) string { return number(figure) + " ms" }

// noSlower compares two times, of which ours may be up to limit times the other.
func noSlower(work string, ours float64, baseline string, theirs, limit float64) row {
	return row{work, fmt.Sprintf("%s, %.2fx", ms(ours), ours/theirs), baseline + " " + ms(theirs), atMost(ours/theirs, limit, "x")}
}

type table struct {
	rows  []row
	notes []string
}

func (t *table) add(rows ...row) { t.rows = append(t.rows, rows...) }

// String returns Markdown, padded so that it reads well in a terminal too.
func (t *table) String() string {
	lines := [][5]string{{"Work", "worldtick", "Baseline", "Target", "Met"}, {"---", "---", "---", "---", "---"}}
	for _, r := range t.rows {
		lines = append(lines, [5]string{r.work, r.result, r.baseline, r.target, r.verdict()})
	}
	var widths [5]int
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, line := range lines {
		for i, cell := range line {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	for _, note := range t.notes {
		fmt.Fprintf(&text, "\n%s\n", note)
	}
	return text.String()
}
