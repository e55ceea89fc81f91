package report

import (
	"cmp"
	_ "embed" // For the page's template.
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/base/quantile"
	"github.com/worldtick/worldtick/internal/tools/gridlines"
)

// The area inside a plot's axes, as in page.html.
const (
	plotWidth  = 440
	plotHeight = 200
	// maxDots bounds one series in a plot, so that the page stays small.
	maxDots = 1000
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

// WriteHTML writes one page of tables and plots that needs no other file and no script.
func (p *Profile) WriteHTML(out io.Writer) error {
	return page.Execute(out, map[string]any{"Name": p.Name, "Warnings": p.Warnings, "Sessions": p.sections(), "Columns": columns})
}

// Plot is a pair of axes and what is drawn between them.
type Plot struct {
	Title, XLabel, YLabel string
	XTicks, YTicks        []Tick
	Series                []Series
	Dotted                bool
}

// Tick is a label at a position along an axis.
type Tick struct {
	At    float64
	Label string
}

// Series is an SVG path. Colour is a class in page.html.
type Series struct {
	Name, Path string
	Colour     int
}

// Share is a stage's part of the mean latency.
type Share struct {
	Name, Mean string
	Percent    float64
	Colour     int
}

// Shares splits the mean of input_to_display by stage. Means add up, and medians would not.
func (s *Session) Shares() (shares []Share) {
	total := 0.0
	for _, m := range s.metrics {
		if m.phase == "input_to_display" && m.stage != "" {
			mean := m.mean()
			shares = append(shares, Share{m.name(), milliseconds(mean), max(mean, 0), rank(m.stage)})
			total += max(mean, 0)
		}
	}
	if total == 0 {
		return nil
	}
	for i := range shares {
		shares[i].Percent = math.Round(shares[i].Percent/total*1e4) / 100
	}
	return shares
}

// Plots returns latency against time, and its distribution.
func (s *Session) Plots() []Plot {
	var phases []*metric
	longest, latest := 0.0, 0.0
	for _, m := range s.metrics {
		if m.stage == "" && len(m.points) > 0 {
			phases = append(phases, m)
			for _, p := range m.points {
				longest, latest = max(longest, p.seconds), max(latest, p.at)
			}
		}
	}
	if len(phases) == 0 {
		return nil
	}
	times, latencies, percent := newAxis(latest), newAxis(longest*1000), newAxis(100)
	overTime := Plot{
		Title: "Each input", XLabel: "seconds into the session", YLabel: "ms", Dotted: true,
		XTicks: times.ticks(plotWidth), YTicks: latencies.ticks(-plotHeight),
	}
	spread := Plot{
		Title: "Inputs at or under a latency", XLabel: "ms", YLabel: "%",
		XTicks: latencies.ticks(plotWidth), YTicks: percent.ticks(-plotHeight),
	}
	for _, m := range phases {
		overTime.Series = append(overTime.Series, Series{m.name(), dots(m.points, times, latencies), rank(m.phase)})
		spread.Series = append(spread.Series, Series{m.name(), curve(m.sorted(), latencies), rank(m.phase)})
	}
	return []Plot{overTime, spread}
}

func bySeconds(a, b point) int { return cmp.Compare(a.seconds, b.seconds) }

// dots thins a long series to the quickest and slowest of each run, so that no spike is lost.
func dots(points []point, x, y axis) string {
	var path strings.Builder
	for run := range slices.Chunk(points, 1+len(points)/(maxDots/2)) {
		for _, p := range slices.Compact([]point{slices.MinFunc(run, bySeconds), slices.MaxFunc(run, bySeconds)}) {
			fmt.Fprintf(&path, "M%.1f %.1fh0", x.place(p.at, plotWidth), y.place(p.seconds*1000, -plotHeight))
		}
	}
	return path.String()
}

func curve(sorted []float64, x axis) string {
	const steps = 100
	path := []byte("M")
	for step := range steps + 1 {
		share := float64(step) / steps
		path = fmt.Appendf(path, "%.1f %.0f ", x.place(quantile.Of(sorted, share)*1000, plotWidth), -share*plotHeight)
	}
	return string(path)
}

// axis runs from 0 to a whole number of round steps.
type axis struct{ step, steps float64 }

func newAxis(largest float64) axis {
	step, steps := gridlines.Cover(max(largest, 0.001), 6)
	return axis{step, float64(steps)}
}

func (a axis) place(value, length float64) float64 { return value / (a.step * a.steps) * length }

func (a axis) ticks(length float64) (ticks []Tick) {
	for i := 0.0; i <= a.steps; i++ {
		ticks = append(ticks, Tick{math.Round(i / a.steps * length), fmt.Sprintf("%.7g", i*a.step)})
	}
	return ticks
}
