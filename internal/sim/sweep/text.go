package sweep

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/worldtick/worldtick/internal/scenario"
)

const barWidth = 24

// printable keeps a terminal from acting on text.
func printable(text string) string {
	if strings.ContainsFunc(text, func(char rune) bool { return !unicode.IsGraphic(char) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err != nil && strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}

func each(cells []string, change func(string) string) []string {
	changed := make([]string, len(cells))
	for i, cell := range cells {
		changed[i] = change(cell)
	}
	return changed
}

func (t *Table) keys() []string {
	keys := make([]string, len(t.Axes))
	for i, axis := range t.Axes {
		keys[i] = axis.Key
	}
	return keys
}

// isWorst reports whether a column stands for several clients.
func (t *Table) isWorst(column Column) bool {
	return column.Subject == "" || slices.ContainsFunc(t.Points[0].Scenario.Clients, func(client scenario.Client) bool {
		return client.Name == column.Subject && client.Copies > 0
	})
}

// heading leaves out the subject if all columns share it.
func (t *Table) heading(column Column) string {
	if slices.ContainsFunc(t.Columns, func(other Column) bool { return other.Subject != column.Subject }) {
		return column.FullName()
	}
	return column.Name
}

// caption says whose figures these are, where the headings do not.
func (t *Table) caption() string {
	var sentences []string
	first := t.Columns[0]
	switch {
	case slices.ContainsFunc(t.Columns, t.isWorst):
		sentences = append(sentences, "Where a column covers several clients, it shows the worst.")
	case t.heading(first) == first.Name && len(t.Points[0].Scenario.Clients) > 1:
		sentences = append(sentences, "The figures are those of "+first.Subject+".")
	}
	if t.Seeds > 1 {
		sentences = append(sentences, fmt.Sprintf("Each is the mean of %d seeds, with their range below it if they differ.", t.Seeds))
	}
	return strings.Join(sentences, "\n")
}

// WriteText writes the table, and under it bars for latency and the time frozen.
func (t *Table) WriteText(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	writeRow := func(cells []string) { fmt.Fprintln(aligned, strings.Join(each(cells, printable), "\t")) }
	headings := t.keys()
	for _, column := range t.Columns {
		headings = append(headings, t.heading(column))
	}
	writeRow(append(headings, "checks"))
	for row, point := range t.Points {
		cells, ranges := slices.Clone(point.Values), make([]string, len(point.Values))
		for _, column := range t.Columns {
			spread := t.Results[row].Spread(column)
			cells, ranges = append(cells, column.Unit.Brief(spread.Mean)), append(ranges, spread.Range(column.Unit))
		}
		verdict, _, _ := t.Results[row].Verdict()
		if missed := t.Results[row].Missed(); verdict == Unmet {
			verdict += " " + strings.Join(missed, " ")
		}
		if writeRow(append(cells, verdict)); strings.Join(ranges, "") != "" {
			writeRow(append(ranges, ""))
		}
	}
	if caption := t.caption(); caption != "" {
		fmt.Fprintln(aligned, caption)
	}
	charted := slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Name != "latency.p50" && c.Name != "frozen" })
	if len(t.Points) > 1 && len(charted) > 0 {
		writeRow(nil)
		t.writeBars(writeRow, charted)
	}
	return aligned.Flush()
}

func (t *Table) writeBars(writeRow func([]string), columns []Column) {
	headings, largest := t.keys(), make([]float64, len(columns))
	for i, column := range columns {
		headings = append(headings, t.heading(column))
		for _, runs := range t.Results {
			if value := runs.Spread(column).Mean; value > largest[i] {
				largest[i] = value
			}
		}
	}
	writeRow(headings)
	for row, point := range t.Points {
		cells := slices.Clone(point.Values)
		for i, column := range columns {
			value, bar := t.Results[row].Spread(column).Mean, ""
			if value > 0 {
				bar = strings.Repeat("█", max(int(math.Round(value/largest[i]*barWidth)), 1)) + " "
			}
			cells = append(cells, bar+column.Unit.Brief(value))
		}
		writeRow(cells)
	}
}

// WriteCSV writes the table with durations in seconds, and an empty cell for no
// value. With several seeds, each metric's lowest and highest follow the means.
func (t *Table) WriteCSV(w io.Writer) error {
	number := func(value float64) string {
		if math.IsNaN(value) {
			return ""
		}
		return strconv.FormatFloat(math.Round(value*1e6)/1e6, 'f', -1, 64)
	}
	record := func(cells []string, last string, of func(Column) [3]string) []string {
		var ranges []string
		for _, column := range t.Columns {
			figures := of(column)
			if cells = append(cells, figures[0]); t.Seeds > 1 {
				ranges = append(ranges, figures[1:]...)
			}
		}
		return each(slices.Concat(cells, ranges, []string{last}), inert)
	}
	records := [][]string{record(t.keys(), "checks", func(c Column) [3]string {
		return [3]string{c.FullName(), c.FullName() + ".low", c.FullName() + ".high"}
	})}
	for row, point := range t.Points {
		verdict, _, _ := t.Results[row].Verdict()
		records = append(records, record(slices.Clone(point.Values), verdict, func(c Column) [3]string {
			s := t.Results[row].Spread(c)
			return [3]string{number(s.Mean), number(s.Low), number(s.High)}
		}))
	}
	return csv.NewWriter(w).WriteAll(records)
}
