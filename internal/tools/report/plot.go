package report

import (
	"cmp"
	_ "embed" // For the page's template.
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/worldtick/worldtick/internal/base/quantile"
	"github.com/worldtick/worldtick/internal/tools/plot"
)

// maxDots bounds one series in a plot, so that the page stays small.
const maxDots = 1000

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

// section is one table of a report, with its plots: a session, or a comparison.
type section interface {
	Title() string
	Rows() []Row
	Notes() []string
	Bars() []Bar
	Plots() []template.HTML
}

// WriteHTML writes one page of tables and plots that needs no other file and no script.
func (r *Report) WriteHTML(out io.Writer) error {
	return page.Execute(out, map[string]any{"Name": r.name, "Warnings": r.Warnings, "Sections": r.sections, "Columns": columns})
}

// Bar splits the mean of input_to_display by stage. Means add up, and medians would not.
type Bar struct {
	Name   string
	Shares []Share
}

// Share is a stage's part of the mean latency.
type Share struct {
	Name, Mean string
	Percent    float64
	Colour     int
}

// Bars returns the session's one bar, if it has stages.
func (s *Session) Bars() []Bar { return barsOf([]string{""}, []*Session{s}) }

// barsOf draws several sessions to the scale of the slowest.
func barsOf(names []string, sessions []*Session) (bars []Bar) {
	longest := 0.0
	for i, s := range sessions {
		bar, total := Bar{Name: names[i]}, 0.0
		for _, m := range s.metrics {
			if m.phase == "input_to_display" && m.stage != "" {
				mean := m.mean()
				bar.Shares = append(bar.Shares, Share{m.name(), milliseconds(mean), max(mean, 0), rank(m.stage)})
				total += max(mean, 0)
			}
		}
		if total > 0 {
			bars, longest = append(bars, bar), max(longest, total)
		}
	}
	for _, bar := range bars {
		for i := range bar.Shares {
			bar.Shares[i].Percent = math.Round(bar.Shares[i].Percent/longest*1e4) / 100
		}
	}
	return bars
}

// Plots returns latency against time, and its distribution.
func (s *Session) Plots() []template.HTML {
	var lines []line
	for _, m := range s.metrics {
		if m.stage == "" {
			lines = append(lines, line{m.name(), m})
		}
	}
	return figureOf("", lines, 0)
}

// line is a metric under its name in a legend.
type line struct {
	name string
	*metric
}

// figureOf returns nothing for lines with no points. Its latency axes reach at least so many seconds.
func figureOf(title string, lines []line, reach float64) []template.HTML {
	latency := plot.Axis{Label: "ms", Max: reach * 1000}
	overTime := plot.Chart{Title: "Each input", X: plot.Axis{Label: "seconds into the session"}, Y: latency}
	spread := plot.Chart{Title: "Inputs at or under a latency", X: latency, Y: plot.Axis{Label: "%"}}
	for _, l := range lines {
		if len(l.points) > 0 {
			overTime.Series = append(overTime.Series, plot.Series{Name: l.name, Style: plot.Dots, Points: dots(l.points)})
			spread.Series = append(spread.Series, plot.Series{Name: l.name, Style: plot.Curve, Points: curve(l.sorted())})
		}
	}
	if overTime.Series == nil {
		return nil
	}
	return []template.HTML{(&plot.Figure{Title: title, Charts: []plot.Chart{overTime, spread}}).HTML()}
}

func bySeconds(a, b point) int { return cmp.Compare(a.seconds, b.seconds) }

// dots thins a long series to the quickest and slowest of each run, so that no spike is lost.
func dots(points []point) (thinned []plot.Point) {
	for run := range slices.Chunk(points, 1+len(points)/(maxDots/2)) {
		for _, p := range slices.Compact([]point{slices.MinFunc(run, bySeconds), slices.MaxFunc(run, bySeconds)}) {
			thinned = append(thinned, plot.Point{X: p.at, Y: p.seconds * 1000})
		}
	}
	return thinned
}

func curve(sorted []float64) (points []plot.Point) {
	for percent := range 101 {
		points = append(points, plot.Point{X: quantile.Of(sorted, float64(percent)/100) * 1000, Y: float64(percent)})
	}
	return points
}
