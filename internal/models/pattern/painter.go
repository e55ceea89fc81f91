package pattern

import (
	"bytes"
	"encoding/binary"
	"image"
	"math"

	"github.com/x448/float16"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

// painter draws frames in one layout and dtype, by copying rows that it
// prepared once. It never changes, so any goroutine may use it.
type painter struct {
	geometry
	layout tensor.Layout
	dtype  tensor.DType
	// pixel is the bytes that one pixel takes in one plane.
	pixel int
	// planes are one for each colour, or one in all where colours are interleaved.
	planes []plane
}

// runBits is how many of a stamp's cells one copy draws.
const runBits = 4

// plane holds the prepared rows of one plane.
type plane struct {
	red, blue, black, white, bars, ramp []byte
	// runs are a row of runBits cells, for each value of those bits.
	runs [1 << runBits][]byte
	// texture rows are a tile wider than the picture, so that any offset is one copy.
	texture [grains][tileHeight][]byte
}

func newPainter(size media.Size, layout tensor.Layout, dtype tensor.DType) *painter {
	p := &painter{geometry: newGeometry(size), layout: layout, dtype: dtype}
	channels := 1
	if layout == tensor.THWC {
		channels = 3
	}
	p.pixel = channels * dtype.Size()
	levels := encodeLevels(dtype)
	for first := 0; first < 3; first += channels {
		p.planes = append(p.planes, p.newPlane(func(width int, colours ...rgb) []byte {
			row := make([]byte, 0, len(colours)*p.pixel)
			for _, colour := range colours {
				for _, level := range colour[first : first+channels] {
					row = append(row, levels[int(level)*dtype.Size():][:dtype.Size()]...)
				}
			}
			return bytes.Repeat(row, ceilDiv(width, len(colours)))[:width*p.pixel]
		}))
	}
	return p
}

// newPlane prepares a plane, given a way to make a row by repeating colours.
func (p *painter) newPlane(row func(width int, colours ...rgb) []byte) plane {
	bars, ramp := make([]rgb, p.Width), make([]rgb, p.Width)
	for x := range p.Width {
		grey := byte(x * 255 / max(p.Width-1, 1))
		bars[x], ramp[x] = barColours[x*len(barColours)/p.Width], rgb{grey, grey, grey}
	}
	prepared := plane{
		red: row(p.Width, red), blue: row(p.Width, blue), black: row(p.Width, black), white: row(p.Width, white),
		bars: row(p.Width, bars...), ramp: row(p.Width, ramp...),
	}
	cells := [2][]byte{row(p.cell, black), row(p.cell, white)}
	for value := range prepared.runs {
		for bit := range runBits {
			prepared.runs[value] = append(prepared.runs[value], cells[value>>bit&1]...)
		}
	}
	for grain, tile := range tiles() {
		for y := range min(p.Height, tileHeight) {
			prepared.texture[grain][y] = row(p.Width+tileWidth, tile[y][:]...)
		}
	}
	return prepared
}

// encodeLevels returns the 256 elements that convert to the bytes 0 to 255.
// Conversion truncates, so a float aims at the middle of its byte's interval.
func encodeLevels(dtype tensor.DType) []byte {
	var levels []byte
	for level := range 256 {
		value := min((float32(level)+0.5)/127.5-1, 1)
		switch dtype {
		case tensor.Uint8:
			levels = append(levels, byte(level))
		case tensor.Float16:
			levels = binary.LittleEndian.AppendUint16(levels, float16.Fromfloat32(value).Bits())
		case tensor.BFloat16:
			levels = binary.LittleEndian.AppendUint16(levels, uint16((math.Float32bits(value)+0x8000)>>16))
		case tensor.Float32:
			levels = binary.LittleEndian.AppendUint32(levels, math.Float32bits(value))
		}
	}
	return levels
}

func (p *painter) frameBytes() int { return p.Width * p.Height * 3 * p.dtype.Size() }

// appendShape appends the shape of a chunk of that many frames.
func (p *painter) appendShape(shape []int, frames int) []int {
	for _, axis := range p.layout {
		length := 1
		switch axis {
		case 't':
			length = frames
		case 'c':
			length = 3
		case 'h':
			length = p.Height
		case 'w':
			length = p.Width
		}
		shape = append(shape, length)
	}
	return shape
}

// paint draws one frame for each stamp into dst.
func (p *painter) paint(dst []byte, stamps []Stamp) {
	planeBytes := p.frameBytes() / len(p.planes)
	for frame, stamp := range stamps {
		bits := stamp.encode()
		for i := range p.planes {
			place := frame*len(p.planes) + i
			if p.layout == tensor.BCTHW {
				place = i*len(stamps) + frame
			}
			p.paintPlane(dst[place*planeBytes:][:planeBytes], &p.planes[i], stamp, &bits)
		}
	}
}

func (p *painter) paintPlane(dst []byte, from *plane, stamp Stamp, bits *code) {
	stride := p.Width * p.pixel
	fill := func(area image.Rectangle, row []byte) {
		for y := area.Min.Y; y < area.Max.Y; y++ {
			copy(dst[y*stride+area.Min.X*p.pixel:], row)
		}
	}
	offset := (int(stamp.Frame)*scrollSpeed + int(stamp.Digest)) % tileWidth * p.pixel
	texture := &from.texture[stamp.Frame%grains]
	for _, area := range p.textured {
		left, right := area.Min.X*p.pixel, area.Max.X*p.pixel
		for y := area.Min.Y; y < area.Max.Y; y++ {
			copy(dst[y*stride+left:y*stride+right], texture[y%tileHeight][offset+left:])
		}
	}
	if stamp.Keys&forward != 0 {
		fill(p.band, from.red)
	} else {
		fill(p.band, from.blue)
	}
	fill(p.bars, from.bars)
	switch {
	case stamp.Beep:
		fill(p.ramp, from.white)
	case stamp.Digest != 0:
		for bit := range digestBits {
			cell := image.Rect(bit*p.Width/digestBits, p.ramp.Min.Y, (bit+1)*p.Width/digestBits, p.ramp.Max.Y)
			fill(cell, [2][]byte{from.black, from.white}[stamp.Digest>>bit&1][:cell.Dx()*p.pixel])
		}
	default:
		fill(p.ramp, from.ramp)
	}
	if p.cell > 0 {
		p.paintStamp(dst, from, bits)
	}
}

// paintStamp draws the top line of each row of cells, and copies it down.
func (p *painter) paintStamp(dst []byte, from *plane, bits *code) {
	stride := p.Width * p.pixel
	for first, top := 0, p.stampTop; first < stampBits; first, top = first+p.columns, top+p.cell {
		cells := min(p.columns, stampBits-first)
		line := dst[top*stride:][:cells*p.cell*p.pixel]
		for cell := 0; cell < cells; cell += runBits {
			copy(line[cell*p.cell*p.pixel:], from.runs[bits.from(first+cell)%(1<<runBits)])
		}
		for y := top + 1; y < top+p.cell; y++ {
			copy(dst[y*stride:], line)
		}
	}
}
