package pattern

import (
	"fmt"
	"image"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

// These bound how far the mean of a flat area may drift in an encoder, in levels.
// The least is too little for a wrong range, and the most too little for a wrong colour.
const leastTolerance, mostTolerance = 18, 72

// White is fullContrast above black in limited range. A wrong range moves that by 31 or more.
const fullContrast, contrastTolerance = 235 - 16, 18

// Reference tells a viewer what the model draws at one size. It is safe for concurrent use.
type Reference struct{ painter *painter }

// NewReference returns the reference for the model's size, before any padding.
func NewReference(size media.Size) *Reference {
	return &Reference{newPainter(size, tensor.THWC, tensor.Uint8)}
}

// StampCell returns the side of the stamp's cells in pixels, or 0 if the picture
// is too small for a stamp. Any stamp survives conversion to I420, and one with
// cells of 8 survives an encoder at its lowest quality.
func (r *Reference) StampCell() int { return r.painter.cell }

// Draw returns the exact picture for a stamp as packed RGB. It reuses dst if that is large enough.
func (r *Reference) Draw(dst []byte, stamp Stamp) []byte {
	size := r.painter.frameBytes()
	if cap(dst) < size {
		dst = make([]byte, size)
	}
	r.painter.paint(dst[:size], []Stamp{stamp})
	return dst[:size]
}

// ReadStamp reads a picture's stamp. It fails if the size is wrong or too
// small for a stamp, or if the checksum does not hold.
func (r *Reference) ReadStamp(picture *media.I420) (Stamp, bool) {
	if r.painter.cell == 0 || r.checkSize(picture) != nil {
		return Stamp{}, false
	}
	var bits code
	for bit := range stampBits {
		if mean(picture.Y, picture.Width, middle(r.painter.cellAt(bit))) >= 128 {
			bits[bit/8] |= 1 << (bit % 8)
		}
	}
	return bits.decode()
}

// CheckColours holds a decoded picture to the size, band and bars that go with
// a stamp, allowing for an encoder's losses.
func (r *Reference) CheckColours(picture *media.I420, stamp Stamp) error {
	if err := r.checkSize(picture); err != nil {
		return err
	}
	band := blue
	if stamp.Keys&forward != 0 {
		band = red
	}
	damage := r.damage(picture, stamp)
	tolerance := min(leastTolerance+3*damage, mostTolerance)
	if err := checkArea(picture, r.painter.band, band, tolerance); err != nil {
		return fmt.Errorf("the band %w", err)
	}
	for bar, colour := range barColours {
		if err := checkArea(picture, r.painter.barAt(bar), colour, tolerance); err != nil {
			return fmt.Errorf("colour bar %d %w", bar, err)
		}
	}
	if got := r.contrast(picture, stamp); max(got-fullContrast, fullContrast-got) > contrastTolerance+damage {
		return fmt.Errorf("white is %d levels above black, and the model drew %d; the range is wrong", got, fullContrast)
	}
	return nil
}

// contrast is the stamp's white less its black. A mean over many cells loses
// most of an encoder's noise, so it shows a wrong range where one bar cannot.
func (r *Reference) contrast(picture *media.I420, stamp Stamp) int {
	if r.painter.cell < 8 { // An encoder blurs smaller cells into each other.
		return fullContrast
	}
	bits := stamp.encode()
	var sums, counts [2]int
	for bit := range stampBits {
		centre := r.painter.cellAt(bit).Min.Add(image.Pt(r.painter.cell/2, r.painter.cell/2))
		sums[bits.bit(bit)] += int(picture.Y[centre.Y*picture.Width+centre.X])
		counts[bits.bit(bit)]++
	}
	if counts[0] == 0 || counts[1] == 0 {
		return fullContrast
	}
	return sums[1]/counts[1] - sums[0]/counts[0]
}

// damage says how coarsely a picture was encoded, by the spread among cells of
// the stamp that were drawn alike. A wrong range or matrix adds none.
func (r *Reference) damage(picture *media.I420, stamp Stamp) int {
	if r.painter.cell == 0 {
		return mostTolerance
	}
	bits := stamp.encode()
	lowest, highest := [2]byte{255, 255}, [2]byte{}
	for bit := range stampBits {
		corner, shade := r.painter.cellAt(bit).Min, bits.bit(bit)
		level := picture.Y[corner.Y*picture.Width+corner.X]
		lowest[shade], highest[shade] = min(lowest[shade], level), max(highest[shade], level)
	}
	return max(int(highest[0])-int(lowest[0]), int(highest[1])-int(lowest[1]))
}

func (r *Reference) checkSize(picture *media.I420) error {
	want := r.painter.Size
	if picture.Width != want.Width+want.Width%2 || picture.Height != want.Height+want.Height%2 {
		return fmt.Errorf("the picture is %dx%d, and the model drew %v", picture.Width, picture.Height, want)
	}
	return nil
}

// checkArea passes over an area so thin that its neighbours bleed into all of it.
func checkArea(picture *media.I420, area image.Rectangle, colour rgb, tolerance int) error {
	if area.Dx() < 8 || area.Dy() < 8 {
		return nil
	}
	luma := middle(area)
	chroma := image.Rectangle{Min: luma.Min.Div(2), Max: luma.Max.Div(2)}
	got := [3]int{
		mean(picture.Y, picture.Width, luma),
		mean(picture.U, picture.Width/2, chroma),
		mean(picture.V, picture.Width/2, chroma),
	}
	want := toYUV(colour)
	for i := range got {
		if max(got[i]-want[i], want[i]-got[i]) > tolerance {
			return fmt.Errorf("has YUV %v, and the model drew %v", got, want)
		}
	}
	return nil
}

// toYUV is BT.601 in limited range, worked out apart from the converter that it checks.
func toYUV(colour rgb) [3]int {
	r, g, b := float64(colour[0])/255, float64(colour[1])/255, float64(colour[2])/255
	luma := 0.299*r + 0.587*g + 0.114*b
	return [3]int{int(16.5 + 219*luma), int(128.5 + 224*(b-luma)/1.772), int(128.5 + 224*(r-luma)/1.402)}
}

// middle leaves out a quarter of an area on every side.
func middle(area image.Rectangle) image.Rectangle {
	margin := area.Size().Div(4)
	return image.Rectangle{Min: area.Min.Add(margin), Max: area.Max.Sub(margin)}
}

func mean(plane []byte, stride int, area image.Rectangle) int {
	sum := 0
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for _, level := range plane[y*stride+area.Min.X : y*stride+area.Max.X] {
			sum += int(level)
		}
	}
	return sum / (area.Dx() * area.Dy())
}
