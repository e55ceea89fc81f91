package media

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"

	"github.com/worldtick/worldtick/core/tensor"
)

// frame is one frame of a Video; data starts at its first sample.
type frame struct {
	*Geometry
	data []byte
}

// tilePixels is how much of a row is turned into bytes at a time, on the stack. It is even.
const tilePixels = 128

// toI420Portable converts rows from top to before bottom, from column left on. All three are even.
func (f frame) toI420Portable(dst *I420, left, top, bottom int) {
	var upperTile, lowerTile [tilePixels * 3]byte
	for y := top; y < bottom; y += 2 {
		for x := left; x < dst.Width; x += tilePixels {
			pixels := min(tilePixels, dst.Width-x)
			upper := f.paddedRGB(upperTile[:pixels*3], x, y)
			lower := f.paddedRGB(lowerTile[:pixels*3], x, min(y+1, f.Height-1))
			luma, chroma := y*dst.Width+x, (y*dst.Width/2+x)/2
			lumaRow(dst.Y[luma:][:pixels], upper)
			lumaRow(dst.Y[luma+dst.Width:][:pixels], lower)
			chromaRow(dst.U[chroma:][:pixels/2], dst.V[chroma:][:pixels/2], upper, lower)
		}
	}
}

func lumaRow(luma, rgb []byte) {
	for i := range luma {
		p := rgb[i*3 : i*3+3 : i*3+3]
		luma[i] = byte((66*uint32(p[0]) + 129*uint32(p[1]) + 25*uint32(p[2]) + 0x1080) >> 8)
	}
}

func chromaRow(u, v, upper, lower []byte) {
	for i := range u {
		p, q := upper[i*6:i*6+6:i*6+6], lower[i*6:i*6+6:i*6+6]
		r := (int32(p[0]) + int32(p[3]) + int32(q[0]) + int32(q[3]) + 2) >> 2
		g := (int32(p[1]) + int32(p[4]) + int32(q[1]) + int32(q[4]) + 2) >> 2
		b := (int32(p[2]) + int32(p[5]) + int32(q[2]) + int32(q[5]) + 2) >> 2
		u[i] = byte((112*b - 74*g - 38*r + 0x8080) >> 8)
		v[i] = byte((112*r - 94*g - 18*b + 0x8080) >> 8)
	}
}

// packedRGB reports whether rows are already R, G and B bytes side by side.
func (g *Geometry) packedRGB() bool {
	return g.DType == tensor.Uint8 && g.PixelStride == 3 && g.ChannelStride == 1
}

// paddedRGB returns a tile's worth of row y from column x, which may reach one
// pixel past the edge. It fills tile only if the tensor cannot be read in place.
func (f frame) paddedRGB(tile []byte, x, y int) []byte {
	inside := min(len(tile), (f.Width-x)*3)
	if inside == len(tile) && f.packedRGB() {
		return f.data[y*f.RowStride+x*3:][:inside]
	}
	f.readRGB(tile[:inside], x, y)
	copy(tile[inside:], tile[inside-3:inside])
	return tile
}

// readRGB fills rgb from row y, starting at column x.
func (f frame) readRGB(rgb []byte, x, y int) {
	first := y*f.RowStride + x*f.PixelStride
	if f.packedRGB() {
		copy(rgb, f.data[first:])
		return
	}
	for channel := range 3 {
		f.readChannel(rgb[channel:], first+channel*f.ChannelStride)
	}
}

// readChannel fills every third byte of dst, from element first onwards.
func (f frame) readChannel(dst []byte, first int) {
	size := f.DType.Size()
	src, step := f.data[first*size:], f.PixelStride*size
	offset, scale := f.Scaling()
	switch f.DType {
	case tensor.Uint8:
		for i, at := 0, 0; i < len(dst); i, at = i+3, at+step {
			dst[i] = src[at]
		}
	case tensor.Float16:
		for i, at := 0, 0; i < len(dst); i, at = i+3, at+step {
			dst[i] = level(float16.Frombits(binary.LittleEndian.Uint16(src[at:at+2])).Float32(), offset, scale)
		}
	case tensor.BFloat16:
		for i, at := 0, 0; i < len(dst); i, at = i+3, at+step {
			dst[i] = level(math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[at:at+2]))<<16), offset, scale)
		}
	case tensor.Float32:
		for i, at := 0, 0; i < len(dst); i, at = i+3, at+step {
			dst[i] = level(math.Float32frombits(binary.LittleEndian.Uint32(src[at:at+4])), offset, scale)
		}
	}
}

// level scales a sample to a byte. A sum followed by a product cannot be fused,
// so arm64 rounds as amd64 does.
func level(sample, offset, scale float32) byte {
	switch scaled := (sample + offset) * scale; {
	case scaled >= 255:
		return 255
	case scaled > 0:
		return byte(scaled)
	}
	return 0
}
