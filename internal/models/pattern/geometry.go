package pattern

import (
	"image"
	"slices"

	"github.com/worldtick/worldtick/core/media"
)

type rgb [3]byte

var (
	red   = rgb{255, 0, 0}
	blue  = rgb{0, 0, 255}
	black = rgb{}
	white = rgb{255, 255, 255}
	// barColours are the usual bars at three quarters of full strength, between true white and black.
	barColours = []rgb{white, {191, 191, 0}, {0, 191, 191}, {0, 191, 0}, {191, 0, 191}, {191, 0, 0}, {0, 0, 191}, black}
)

// geometry says where each part of the picture lies. From the top they are the
// band, the stamp, the bars and the grey ramp, and texture fills the rest.
// A part that does not fit is empty.
type geometry struct {
	media.Size
	band, bars, ramp image.Rectangle
	// The stamp is rows of square cells from stampTop down. cell is their side, or 0.
	stampTop, cell, columns int
	// textured is all that the other parts leave, so that no pixel is drawn twice.
	textured []image.Rectangle
}

func newGeometry(size media.Size) geometry {
	g := geometry{Size: size, band: image.Rect(0, 0, size.Width, ceilDiv(size.Height, 5))}
	bottom := g.band.Max.Y
	// Cells lie on the codec's block grid, where they cost least and blur least.
	for cell := 16; cell >= 1 && g.cell == 0; cell /= 2 {
		columns := min(size.Width/cell, stampBits)
		if columns == 0 {
			continue
		}
		top := ceilDiv(bottom, cell) * cell
		if end := top + ceilDiv(stampBits, columns)*cell; end <= size.Height*3/5 {
			g.stampTop, g.cell, g.columns, bottom = top, cell, columns, end
		}
	}
	barHeight := size.Height / 12
	g.bars = image.Rect(0, bottom, size.Width, bottom+barHeight)
	g.ramp = image.Rect(0, g.bars.Max.Y, size.Width, g.bars.Max.Y+barHeight/2)
	g.textured = []image.Rectangle{image.Rect(0, g.ramp.Max.Y, size.Width, size.Height)}
	if g.cell > 0 {
		last := g.cellAt(stampBits - 1)
		g.textured = append(g.textured,
			image.Rect(0, g.band.Max.Y, size.Width, g.stampTop),
			image.Rect(g.columns*g.cell, g.stampTop, size.Width, last.Min.Y),
			image.Rect(last.Max.X, last.Min.Y, size.Width, last.Max.Y))
	}
	g.textured = slices.DeleteFunc(g.textured, image.Rectangle.Empty)
	return g
}

// cellAt returns the square that holds one bit of the stamp.
func (g *geometry) cellAt(bit int) image.Rectangle {
	x, y := bit%g.columns*g.cell, g.stampTop+bit/g.columns*g.cell
	return image.Rect(x, y, x+g.cell, y+g.cell)
}

// barAt returns the area of one colour bar.
func (g *geometry) barAt(bar int) image.Rectangle {
	bars := len(barColours)
	return image.Rect(ceilDiv(bar*g.Width, bars), g.bars.Min.Y, ceilDiv((bar+1)*g.Width, bars), g.bars.Max.Y)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
