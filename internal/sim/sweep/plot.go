package sweep

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/tools/plot"
)

// WritePlot writes the Figure as SVG.
func (t *Table) WritePlot(w io.Writer) error { return t.Figure().WriteSVG(w) }

// Figure has a grid of verdicts and a chart for each metric. The first axis runs
// across, and each combination of the others is a line.
func (t *Table) Figure() *plot.Figure {
	across := Axis{Values: []string{""}}
	if len(t.Axes) > 0 {
		across = t.Axes[0]
	}
	figure := &plot.Figure{Grid: &plot.Grid{Heading: across.Key, Stops: across.Values}}
	for _, column := range t.Columns {
		figure.Charts = append(figure.Charts, plot.Chart{
			Title: t.title(column), X: plot.Axis{Label: across.Key, Stops: across.Values},
			Y: plot.Axis{Format: markFormat(column.Unit), Whole: column.Unit == scenario.Count}, Limits: t.limitsOn(column),
		})
	}
	passed := 0
	for first := 0; first < len(t.Points); first += len(across.Values) {
		line, name := t.Results[first:][:len(across.Values)], strings.Join(t.settings(first, 1), ", ")
		row := plot.GridRow{Name: name}
		for _, runs := range line {
			if row.Cells = append(row.Cells, runs.cell()); !row.Cells[len(row.Cells)-1].Failed {
				passed++
			}
		}
		figure.Grid.Rows = append(figure.Grid.Rows, row)
		for i, column := range t.Columns {
			series := plot.Series{Name: name}
			for stop, runs := range line {
				s := runs.Spread(column)
				series.Points = append(series.Points, plot.Point{
					X: float64(stop), Y: s.Mean, Low: s.Low, High: s.High, Failed: len(runs.missed(&column)) > 0,
					Note: strings.TrimSpace(column.Unit.Brief(s.Mean) + " " + s.Range(column.Unit)),
				})
			}
			figure.Charts[i].Series = append(figure.Charts[i].Series, series)
		}
	}
	tidy(figure)
	figure.Title = fmt.Sprintf("%d of %d settings meet their limits", passed, len(t.Points))
	if len(t.Points[0].Scenario.Expect) == 0 {
		figure.Title = fmt.Sprintf("%d of %d settings give video; no limits were set", passed, len(t.Points))
	}
	if t.Seeds > 1 {
		figure.Title += fmt.Sprintf(". Whiskers span %d seeds", t.Seeds)
	}
	return figure
}

// tidy puts the charts with limits first, and names those that are zero all along in a footnote.
func tidy(figure *plot.Figure) {
	var limited, others []plot.Chart
	var flat []string
	for _, chart := range figure.Charts {
		moves := slices.ContainsFunc(chart.Series, func(series plot.Series) bool {
			return slices.ContainsFunc(series.Points, func(p plot.Point) bool { return p.Y != 0 || p.Failed })
		})
		switch {
		case len(chart.Limits) > 0:
			limited = append(limited, chart)
		case moves:
			others = append(others, chart)
		default:
			flat = append(flat, chart.Title)
		}
	}
	if figure.Charts = slices.Concat(limited, others); len(flat) > 0 {
		figure.Footnote = "Zero at every point: " + strings.Join(flat, "; ")
	}
}

func markFormat(unit scenario.Unit) func(float64) string {
	return func(value float64) string {
		if unit == scenario.Seconds && (value == 0 || value >= 1) {
			return fmt.Sprint(math.Round(value*100)/100, "s")
		}
		return unit.Brief(value)
	}
}

func (r Runs) cell() plot.Cell {
	verdict, reasons, _ := r.Verdict()
	cell := plot.Cell{Failed: verdict != OK, Text: verdict, Note: strings.Join(reasons, "\n")}
	if missed := r.Missed(); verdict == Unmet && len(missed) > 0 {
		if cell.Text = missed[0]; len(missed) > 1 {
			cell.Text += fmt.Sprint(" +", len(missed)-1)
		}
	}
	return cell
}

func (t *Table) title(column Column) string {
	if t.isWorst(column) {
		return column.FullName() + ", worst client"
	}
	return column.FullName()
}

// limitsOn returns what the scenario expects of a column over the whole run.
func (t *Table) limitsOn(column Column) (limits []plot.Limit) {
	var labels []string
	for _, e := range t.Points[0].Scenario.Expect {
		if !column.covers(e.Subject, e.Metric.Name) || e.OtherSubject != "" || e.During != (scenario.Span{}) || e.Op == "!=" {
			continue
		}
		limit := plot.Limit{Y: e.Value, Floor: e.Op[0] == '>' || e.Op == "==" && e.Metric.LessIsWorse()}
		if !slices.Contains(limits, limit) {
			limits, labels = append(limits, limit), append(labels, e.Op+" "+e.Metric.Unit.Format(e.Value))
		}
	}
	if len(limits) > 0 {
		limits[0].Label = "limit " + strings.Join(labels[:min(len(labels), 2)], ", ")
	}
	return limits
}
