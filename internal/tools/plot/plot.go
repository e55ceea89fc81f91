// Package plot draws charts as SVG that needs no script, style sheet or font file.
package plot

import (
	"fmt"
	"html/template"
	"io"
	"math"
)

// Figure is charts side by side, under one legend. Series of the same name look the same in each.
type Figure struct {
	Title, Footnote string
	// Grid, if set, stands in for the legend.
	Grid   *Grid
	Charts []Chart
}

// Grid says which settings pass. It has a row for each series and a column for each stop.
type Grid struct {
	Heading string
	Stops   []string
	Rows    []GridRow
}

// GridRow is one series' verdicts.
type GridRow struct {
	Name  string
	Cells []Cell
}

// Cell is a verdict in a word or two, with its reasons.
type Cell struct {
	Failed     bool
	Text, Note string
}

// Chart is a pair of axes and what lies between them.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	Limits []Limit
}

// Axis runs from 0, or along named stops.
type Axis struct {
	Label string
	// Max is the least that it must reach. Give charts the same one to compare them.
	Max float64
	// Whole keeps the marks on whole numbers.
	Whole bool
	// Format writes a mark's value. The default is a plain number.
	Format func(float64) string
	// Stops, if set, name the positions 0, 1 and so on of a horizontal axis.
	Stops []string
}

// Style says how a series is drawn.
type Style int

// The styles.
const (
	// Line joins marked points.
	Line Style = iota
	// Dots are small, for many points.
	Dots
	// Curve is a line with no marks.
	Curve
)

// Series is one colour in a chart.
type Series struct {
	Name   string
	Style  Style
	Points []Point
}

// Point is a value. A Y of NaN stands for none, and breaks a line.
type Point struct {
	X, Y float64
	// Low and High, if they differ, are drawn as a whisker.
	Low, High float64
	// Failed draws a cross. Note shows under the pointer.
	Failed bool
	Note   string
}

// Limit is a level. The wrong side of it is shaded: above, or with Floor below.
type Limit struct {
	Y     float64
	Floor bool
	Label string
}

const (
	margin       = 12
	chartsAcross = 3
	rowHeight    = 22
	swatchWidth  = 36
)

// WriteSVG writes the figure as a file of its own.
func (f *Figure) WriteSVG(w io.Writer) error {
	_, err := io.WriteString(w, string(f.HTML()))
	return err
}

// HTML returns the figure as an element for a page.
func (f *Figure) HTML() template.HTML {
	c := &canvas{looks: map[string]look{}}
	var names []string
	for _, chart := range f.Charts {
		for _, series := range chart.Series {
			if _, known := c.looks[series.Name]; !known {
				c.looks[series.Name], names = lookOf(len(names)), append(names, series.Name)
			}
		}
	}
	width, top := float64(min(max(len(f.Charts), 1), chartsAcross)*chartWidth), float64(margin)
	if f.Title != "" {
		c.text(margin, top+8, `font-size="15" font-weight="600"`, f.Title)
		width, top = max(width, 2*margin+textWidth(f.Title)*1.3), top+28
	}
	if f.Grid != nil {
		width, top = c.grid(f.Grid, width, top)
	} else if len(names) > 1 || len(names) == 1 && names[0] != "" {
		width, top = c.legend(names, width, top)
	}
	bottom := top
	for i := range f.Charts {
		if i%chartsAcross == 0 {
			top = bottom
		}
		bottom = max(bottom, top+c.chart(&f.Charts[i], float64(i%chartsAcross*chartWidth), top))
	}
	if f.Footnote != "" {
		c.text(margin, bottom+6, `fill="`+faint+`"`, f.Footnote)
		width, bottom = max(width, 2*margin+textWidth(f.Footnote)), bottom+rowHeight
	}
	return template.HTML(fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" `+
		`font-family="system-ui, sans-serif" font-size="12" fill="%s"><rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n",
		math.Ceil(width), math.Ceil(bottom), ink, c.String()))
}

// legend lays the names out in rows, and returns the figure's new width and top.
func (c *canvas) legend(names []string, width, top float64) (float64, float64) {
	x := float64(margin)
	for _, name := range names {
		room := swatchWidth + textWidth(name) + margin
		if x+room > width && x > margin {
			x, top = margin, top+rowHeight
		}
		c.swatch(x, top+rowHeight/2, name)
		x += room
		width = max(width, x)
	}
	return width, top + rowHeight + 4
}

func (c *canvas) swatch(x, y float64, name string) {
	if look, drawn := c.looks[name]; drawn && name != "" {
		c.path(look.stroke(), "M%.1f %.1fh28", x, y)
		c.dot(x+14, y, look.colour, look.colour, "")
	}
	c.text(x+swatchWidth, y, "", name)
}

// grid wraps after as many columns as fit, and returns the figure's new width and top.
func (c *canvas) grid(g *Grid, width, top float64) (float64, float64) {
	left, cell := textWidth(g.Heading), 48.0
	for _, row := range g.Rows {
		left = max(left, swatchWidth+textWidth(row.Name))
		for i, verdict := range row.Cells {
			cell = max(cell, textWidth(shorten(g.Stops[i]))+margin, textWidth(verdict.Text)+2*margin+6)
		}
	}
	left += 2 * margin
	across := max(int((width-left-margin)/cell), min(len(g.Stops), 6), 1)
	for first := 0; first < len(g.Stops); first += across {
		stops := g.Stops[first:min(first+across, len(g.Stops))]
		c.text(left-margin, top+rowHeight/2, `text-anchor="end" fill="`+faint+`"`, g.Heading)
		for i, stop := range stops {
			c.text(left+(float64(i)+0.5)*cell, top+rowHeight/2, `text-anchor="middle"`, shorten(stop))
		}
		for _, row := range g.Rows {
			top += rowHeight
			c.swatch(margin, top+rowHeight/2, row.Name)
			for i := range stops {
				c.cell(left+float64(i)*cell, top, cell, row.Cells[first+i])
			}
		}
		width, top = max(width, left+float64(len(stops))*cell+margin), top+rowHeight+margin
	}
	return width, top
}

func (c *canvas) cell(x, y, width float64, cell Cell) {
	fill, colour, sign := "#d7f0df", "#11632f", "✓ "
	if cell.Failed {
		fill, colour, sign = "#fbdcdc", bad, "✗ "
	}
	fmt.Fprintf(c, `<g>%s<rect x="%.1f" y="%.1f" width="%.1f" height="%d" rx="3" fill="%s"/>`, tooltip(cell.Note), x+1, y+1, width-2, rowHeight-2, fill)
	c.text(x+width/2, y+rowHeight/2, `text-anchor="middle" fill="`+colour+`"`, sign+cell.Text)
	c.WriteString("</g>\n")
}
