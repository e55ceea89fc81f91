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

	"github.com/worldtick/worldtick/internal/scenario"
)

const barWidth = 24

// format rounds a value for reading.
func format(unit scenario.Unit, value float64) string {
	switch {
	case math.IsNaN(value):
		return "-"
	case unit == scenario.Seconds:
		return fmt.Sprintf("%.0fms", value*1000)
	case unit == scenario.BitsPerSecond:
		return unit.Format(math.Round(value/1000) * 1000)
	}
	return unit.Format(math.Round(value*100) / 100)
}

func (t *Table) keys() []string {
	keys := make([]string, len(t.Axes))
	for i, axis := range t.Axes {
		keys[i] = axis.Key
	}
	return keys
}

// heading leaves out the subject if all columns share it.
func (t *Table) heading(column Column) string {
	if slices.ContainsFunc(t.Columns, func(other Column) bool { return other.Subject != column.Subject }) {
		return column.FullName()
	}
	return column.Name
}

// WriteText writes the table, and under it bars for the first client's latency and freezes.
func (t *Table) WriteText(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	writeRow := func(cells []string) { fmt.Fprintln(aligned, strings.Join(cells, "\t")) }
	headings := t.keys()
	for _, column := range t.Columns {
		headings = append(headings, t.heading(column))
	}
	writeRow(append(headings, "checks"))
	for row, point := range t.Points {
		cells := slices.Clone(point.Values)
		for _, column := range t.Columns {
			cells = append(cells, format(column.Unit, t.value(row, column)))
		}
		writeRow(append(cells, t.verdict(row)))
	}

	charted := slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Name != "latency.p50" && c.Name != "frozen" })
	if len(t.Points) > 1 && len(charted) > 0 {
		writeRow(nil)
		t.writeBars(writeRow, charted)
	}
	return aligned.Flush()
}

func (t *Table) writeBars(writeRow func([]string), columns []Column) {
	headings, scales := t.keys(), make([]float64, len(columns))
	for i, column := range columns {
		headings, scales[i] = append(headings, t.heading(column)), barWidth/t.largest(column)
	}
	writeRow(headings)
	for row, point := range t.Points {
		cells := slices.Clone(point.Values)
		for i, column := range columns {
			value, bar := t.value(row, column), ""
			if value > 0 {
				bar = strings.Repeat("█", int(math.Round(value*scales[i]))) + " "
			}
			cells = append(cells, bar+format(column.Unit, value))
		}
		writeRow(cells)
	}
}

// WriteCSV writes the table with durations in seconds, and an empty cell for no value.
func (t *Table) WriteCSV(w io.Writer) error {
	headings := t.keys()
	for _, column := range t.Columns {
		headings = append(headings, column.FullName())
	}
	records := [][]string{append(headings, "checks")}
	for row, point := range t.Points {
		cells := slices.Clone(point.Values)
		for _, column := range t.Columns {
			cell := ""
			if value := t.value(row, column); !math.IsNaN(value) {
				cell = strconv.FormatFloat(math.Round(value*1e6)/1e6, 'f', -1, 64)
			}
			cells = append(cells, cell)
		}
		records = append(records, append(cells, t.verdict(row)))
	}
	return csv.NewWriter(w).WriteAll(records)
}
