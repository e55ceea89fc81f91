package plot

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A chart's measures in pixels. The area is the part between the axes.
const (
	chartWidth            = 380
	areaLeft, areaTop     = 76, 40
	areaWidth, areaHeight = 286, 170
	// lift keeps a small value from passing for zero.
	lift = 6
)

// scale maps values to pixels.
type scale struct {
	Axis
	step  float64
	steps int
}

func newScale(axis Axis, largest float64) scale {
	s := scale{Axis: axis, step: 1, steps: 1}
	if largest = max(largest, axis.Max); largest > 0 {
		s.step, s.steps = cover(largest, 5)
	}
	if axis.Whole && s.step < 1 {
		s.step, s.steps = 1, int(math.Ceil(largest))
	}
	if s.Format == nil {
		s.Format = func(value float64) string { return fmt.Sprintf("%.7g", value) }
	}
	return s
}

// share returns how far along the axis a value lies, from 0 to 1.
func (s *scale) share(value float64) float64 {
	if len(s.Stops) > 0 {
		return (value + 0.5) / float64(len(s.Stops))
	}
	return max(value, 0) / s.step / float64(s.steps)
}

// frame is a chart being drawn, with the origin at the top left of its area.
type frame struct {
	*canvas
	x, y scale
	// gap lies between zero and everything above it, where points are marked one by one.
	gap float64
	// labelled are the places of the figures written beside points.
	labelled [][2]float64
}

func (f *frame) across(value float64) float64 { return areaWidth * f.x.share(value) }

func (f *frame) down(value float64) float64 {
	if value > 0 {
		return (areaHeight - f.gap) * (1 - f.y.share(value))
	}
	return areaHeight
}

// chart returns the height that it took.
func (c *canvas) chart(chart *Chart, left, top float64) float64 {
	var widest, highest float64
	for _, series := range chart.Series {
		for _, p := range series.Points {
			if widest = max(widest, p.X); !math.IsNaN(p.Y) {
				highest = max(highest, p.Y, p.High)
			}
		}
	}
	for _, limit := range chart.Limits {
		highest = max(highest, limit.Y*1.08)
	}
	f := &frame{canvas: c, x: newScale(chart.X, widest), y: newScale(chart.Y, highest)}
	if slices.ContainsFunc(chart.Series, func(series Series) bool { return series.Style == Line }) {
		f.gap = lift
	}
	fmt.Fprintf(c, `<g transform="translate(%.0f %.0f)">`+"\n", left+areaLeft, top+areaTop)
	defer c.WriteString("</g>\n")
	title := chart.Title
	if chart.Y.Label != "" {
		title += " (" + chart.Y.Label + ")"
	}
	c.text(margin-areaLeft, 14-areaTop, `font-weight="600"`, title)
	for i := range f.y.steps + 1 {
		value := float64(i) * f.y.step
		c.path(`stroke="`+rule+`"`, "M0 %.1fh%d", f.down(value), areaWidth)
		c.text(-8, f.down(value), `text-anchor="end" fill="`+faint+`"`, f.y.Format(value))
	}
	for _, limit := range chart.Limits {
		f.limit(limit)
	}
	bottom := f.marksAcross()
	c.text(areaWidth/2, bottom+10, `text-anchor="middle" fill="`+faint+`"`, chart.X.Label)
	for i, series := range chart.Series {
		aside := 0.0
		if stops := len(f.x.Stops); stops > 0 { // side by side, so that equal values do not hide each other
			count := float64(len(chart.Series))
			aside = (float64(i) - (count-1)/2) * min(7, 0.6*areaWidth/float64(stops)/count)
		}
		f.series(series, aside)
	}
	return areaTop + bottom + 28
}

func (f *frame) limit(limit Limit) {
	y := f.down(limit.Y)
	from, to := 0.0, y
	if limit.Floor {
		from, to = y, areaHeight
	}
	if limit.Y == 0 && !limit.Floor {
		to = y - lift/2
	}
	fmt.Fprintf(f, `<rect y="%.1f" width="%d" height="%.1f" fill="%s" opacity="0.07"/>`+"\n", from, areaWidth, to-from, bad)
	f.path(`stroke="`+bad+`" stroke-dasharray="4 3"`, "M0 %.1fh%d", y, areaWidth)
	f.text(areaWidth, -10, `text-anchor="end" fill="`+bad+`"`, limit.Label)
}

// marksAcross slants or thins out labels that would touch, and returns where they end.
func (f *frame) marksAcross() (bottom float64) {
	var values []float64
	var labels []string
	for i, stop := range f.x.Stops {
		values, labels = append(values, float64(i)), append(labels, shorten(stop))
	}
	for i := 0; len(f.x.Stops) == 0 && i <= f.x.steps; i++ {
		values, labels = append(values, float64(i)*f.x.step), append(labels, f.x.Format(float64(i)*f.x.step))
	}
	widest, room := 0.0, areaWidth/float64(len(labels))
	for _, label := range labels {
		widest = max(widest, textWidth(label))
	}
	if widest+2 <= room {
		for i, label := range labels {
			f.text(f.across(values[i]), areaHeight+16, `text-anchor="middle" fill="`+faint+`"`, label)
		}
		return areaHeight + 24
	}
	for i := 0; i < len(labels); i += int(math.Ceil(16 / room)) {
		x, y := f.across(values[i]), float64(areaHeight+12)
		f.text(x, y, fmt.Sprintf(`text-anchor="end" fill="%s" transform="rotate(-65 %.1f %.1f)"`, faint, x, y), labels[i])
	}
	return areaHeight + 14 + 0.9*widest
}

func (f *frame) series(series Series, aside float64) {
	look := f.looks[series.Name]
	var path strings.Builder
	pen := "M"
	for _, p := range series.Points {
		switch x := f.across(p.X) + aside; {
		case math.IsNaN(p.Y):
			pen = "M"
		case series.Style == Dots:
			fmt.Fprintf(&path, "M%.1f %.1fh0", x, f.down(p.Y))
		default:
			fmt.Fprintf(&path, "%s%.1f %.1f", pen, x, f.down(p.Y))
			pen = "L"
		}
	}
	if series.Style == Dots {
		f.path(`stroke="`+look.colour+`" stroke-width="4" stroke-linecap="round" opacity="0.7"`, "%s", path.String())
		return
	}
	f.path(look.stroke(), "%s", path.String())
	for i := 0; series.Style == Line && i < len(series.Points); i++ {
		f.mark(series.Points[i], aside, look.colour)
	}
}

// mark draws a zero hollow, and writes out a value too small to read off the axis.
func (f *frame) mark(p Point, aside float64, colour string) {
	x, y := f.across(p.X)+aside, f.down(p.Y)
	if math.IsNaN(p.Y) {
		f.label(x, 8, colour, "none")
		return
	}
	if p.High > p.Low {
		f.path(`stroke="`+colour+`"`, "M%.1f %.1fh6m-3 0V%.1fm-3 0h6", x-3, f.down(p.Low), f.down(p.High))
	}
	switch {
	case p.Failed:
		f.cross(x, y, colour, p.Note)
	case p.Y == 0:
		f.dot(x, y, "#fff", colour, p.Note)
	default:
		f.dot(x, y, colour, colour, p.Note)
	}
	if p.Y > 0 && y > areaHeight-3*lift {
		f.label(x, y-13, colour, f.y.Format(p.Y))
	}
}

// label gives way to one that is already there.
func (f *frame) label(x, y float64, colour, text string) {
	for _, other := range f.labelled {
		if math.Abs(other[0]-x) < textWidth(text)+4 && math.Abs(other[1]-y) < 12 {
			return
		}
	}
	f.labelled = append(f.labelled, [2]float64{x, y})
	f.text(x, y, `text-anchor="middle" font-size="11" fill="`+colour+`"`, text)
}
