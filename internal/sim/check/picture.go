package check

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

const (
	// A small frame is enlarged until its longer side has this many pixels.
	minPanelSide = 320
	// minPanelWidth leaves room for a caption.
	minPanelWidth = 200
	margin        = 12
	captionHeight = 20
)

// drawDifference returns a PNG of two frames and their difference, side by side, or nil if only samples were kept.
func drawDifference(info *model.Info, played, replayed frame) []byte {
	if played.bytes == nil || played.sampled || replayed.sampled {
		return nil
	}
	a, b := played.image(info), replayed.image(info)
	difference, gain := differenceOf(a, b)
	longer := max(info.Width, info.Height)
	size := image.Pt(info.Width, info.Height).Mul((minPanelSide + longer - 1) / longer)
	pitch := max(size.X, minPanelWidth) + margin
	sheet := image.NewRGBA(image.Rect(0, 0, margin+3*pitch, size.Y+captionHeight+2*margin))
	draw.Draw(sheet, sheet.Bounds(), image.White, image.Point{}, draw.Src)
	captions := []string{"In the run", "Replayed alone", fmt.Sprintf("Difference, times %d", gain)}
	for i, panel := range []*image.RGBA{a, b, difference} {
		corner := image.Pt(margin+i*pitch, margin+captionHeight)
		draw.NearestNeighbor.Scale(sheet, image.Rectangle{corner, corner.Add(size)}, panel, image.Rect(0, 0, info.Width, info.Height), draw.Src, nil)
		pen := font.Drawer{Dst: sheet, Src: image.Black, Face: basicfont.Face7x13, Dot: fixed.P(corner.X, corner.Y-8)}
		pen.DrawString(captions[i])
	}
	var file bytes.Buffer
	_ = png.Encode(&file, sheet) // Memory takes any image with a size.
	return file.Bytes()
}

func (f frame) image(info *model.Info) *image.RGBA {
	picture := media.NewI420(info.Width, info.Height)
	copy(picture.Pix, f.bytes)
	return picture.Image()
}

// differenceOf returns a grey picture, brightened by gain so that the largest difference is near white.
func differenceOf(a, b *image.RGBA) (_ *image.RGBA, gain int) {
	levels, most := make([]int, len(a.Pix)/4), 1
	for i, level := range a.Pix {
		levels[i/4] = max(levels[i/4], int(max(level, b.Pix[i])-min(level, b.Pix[i])))
		most = max(most, levels[i/4])
	}
	difference, gain := image.NewRGBA(a.Rect), 255/most
	for i, level := range levels {
		difference.Set(i%a.Rect.Dx(), i/a.Rect.Dx(), color.Gray{Y: byte(level * gain)})
	}
	return difference, gain
}
