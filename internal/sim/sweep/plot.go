package sweep

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"

	"github.com/worldtick/worldtick/internal/tools/gridlines"
)

//go:embed plot.svg.tmpl
var plotSource string

var plotTemplate = template.Must(template.New("plot").Parse(plotSource))

// A panel's size in pixels. The template places its labels around these.
const (
	panelWidth, panelHeight = 340, 240
	areaWidth, areaHeight   = 260, 160
	panelsAcross            = 3
	legendLine              = 18
	maxLabels               = 6
)

// colours stay apart for the commonest kinds of colour blindness.
var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"}

type plot struct {
	Width, Height         int
	AreaWidth, AreaHeight int
	Key                   string
	Legend                []label
	Panels                []panel
}

type panel struct {
	X, Y         int
	Title        string
	Ticks, Stops []label
	Lines        []line
}

type label struct {
	At           float64
	Text, Colour string
}

type line struct {
	Colour, Path string
	Dots         []dot
}

type dot struct {
	X, Y float64
	Text string
}

// WritePlot writes an SVG with a panel for each metric. The first axis runs
// across, and each combination of the others is a line.
func (t *Table) WritePlot(w io.Writer) error {
	across := Axis{Values: []string{""}}
	if len(t.Axes) > 0 {
		across = t.Axes[0]
	}
	p := plot{AreaWidth: areaWidth, AreaHeight: areaHeight, Key: across.Key}
	for first := 0; len(t.Axes) > 1 && first < len(t.Points); first += len(across.Values) {
		var settings []string
		for i, value := range t.Points[first].Values[1:] {
			settings = append(settings, t.Axes[i+1].Key+" = "+value)
		}
		count := len(p.Legend)
		p.Legend = append(p.Legend, label{float64((count + 1) * legendLine), strings.Join(settings, ", "), colours[count%len(colours)]})
	}
	for i, column := range t.Columns {
		next := t.panel(column, across.Values)
		next.X, next.Y = i%panelsAcross*panelWidth, len(p.Legend)*legendLine+i/panelsAcross*panelHeight
		p.Width, p.Height = max(p.Width, next.X+panelWidth), next.Y+panelHeight+legendLine
		p.Panels = append(p.Panels, next)
	}
	return plotTemplate.Execute(w, p)
}

func (t *Table) panel(column Column, stops []string) panel {
	p := panel{Title: column.FullName()}
	step, steps := 1.0, 1
	if largest := t.largest(column); largest > 0 {
		step, steps = gridlines.Cover(largest, 5)
	}
	y := func(value float64) float64 { return math.Round(areaHeight * (1 - value/step/float64(steps))) }
	x := func(stop int) float64 { return math.Round(areaWidth * (float64(stop) + 0.5) / float64(len(stops))) }
	for i := range steps + 1 {
		p.Ticks = append(p.Ticks, label{At: y(float64(i) * step), Text: format(column.Unit, float64(i)*step)})
	}
	for i := 0; i < len(stops); i += (len(stops) + maxLabels - 1) / maxLabels {
		p.Stops = append(p.Stops, label{At: x(i), Text: stops[i]})
	}
	for first := 0; first < len(t.Points); first += len(stops) {
		l, pen := line{Colour: colours[len(p.Lines)%len(colours)]}, "M"
		for i := range stops {
			value := t.value(first+i, column)
			if math.IsNaN(value) {
				pen = "M"
				continue
			}
			l.Path, pen = l.Path+fmt.Sprintf("%s%v %v", pen, x(i), y(value)), "L"
			l.Dots = append(l.Dots, dot{x(i), y(value), format(column.Unit, value)})
		}
		p.Lines = append(p.Lines, l)
	}
	return p
}
