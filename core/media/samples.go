package media

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/worldtick/worldtick/core/tensor"
)

const (
	// fullScanBytes is the most that NotFinite reads whole.
	fullScanBytes = 2 << 20
	// scanEveryRows is a decoder's smallest patch, so one bad latent cannot fall between the rows read.
	scanEveryRows = 8
)

// NotFinite reports whether frames hold a NaN or an infinity. It is cheap enough
// for every chunk: of a tensor over 2 MiB it reads every eighth row, starting one
// row lower in each frame. [Video.Extent] reads every sample.
//
// Frames other than a [Video] answer through a method NotFinite() bool, if they have one.
func NotFinite(frames Frames) bool {
	if video, ok := frames.(*Video); ok {
		return video.notFinite()
	}
	checked, ok := frames.(interface{ NotFinite() bool })
	return ok && checked.NotFinite()
}

func (v *Video) notFinite() bool {
	g := &v.geometry
	if g.DType == tensor.Uint8 {
		return false
	}
	every := 1
	if g.Frames*g.Height*g.Width*3*g.DType.Size() > fullScanBytes {
		every = scanEveryRows
	}
	for data, step := range v.runs(every) {
		if hasFullExponent(data, step, g.DType) {
			return true
		}
	}
	return false
}

// Extent returns the least and the greatest finite sample before scaling, and
// whether all are finite. With no finite sample, low is above high.
func (v *Video) Extent() (low, high float32, finite bool) {
	low, high, finite = math.MaxFloat32, -math.MaxFloat32, true
	for data, step := range v.runs(1) {
		for at := 0; at < len(data); at += step {
			sample := v.geometry.DType.Load(data[at:])
			if sample-sample != 0 {
				finite = false
				continue
			}
			if sample < low {
				low = sample
			}
			if sample > high {
				high = sample
			}
		}
	}
	return low, high, finite
}

// Bounds returns the samples that stand for black and for white.
func (g Geometry) Bounds() (low, high float32) {
	offset, scale := g.Scaling()
	return 0 - offset, 255/scale - offset
}

// runs yields the samples of every nth row, as bytes and the distance from one sample to the next.
func (v *Video) runs(every int) iter.Seq2[[]byte, int] {
	g, size := &v.geometry, v.geometry.DType.Size()
	channels, count, step := 3, g.Width, g.PixelStride
	if g.PixelStride == 3 && g.ChannelStride == 1 {
		channels, count, step = 1, 3*g.Width, 1
	} else if step == 0 {
		count, step = 1, 1
	}
	rows := g.Height
	if every == 1 && g.RowStride == count*step { // the rows follow one another
		rows, count = 1, count*rows
	}
	return func(yield func([]byte, int) bool) {
		for t := range g.Frames {
			for channel := range channels {
				for y := t % min(every, g.Height); y < rows; y += every {
					first := t*g.FrameStride + y*g.RowStride + channel*g.ChannelStride
					if !yield(v.data[first*size:][:((count-1)*step+1)*size], step*size) {
						return
					}
				}
			}
		}
	}
}

// hasFullExponent takes eight bytes at a time: adding 1 to an exponent of all ones carries into the sign.
func hasFullExponent(data []byte, step int, dtype tensor.DType) bool {
	if step == dtype.Size() {
		var exponents, ones uint64 = 0x7f800000_7f800000, 0x00800000_00800000
		switch dtype {
		case tensor.Float16:
			exponents, ones = 0x7c00_7c00_7c00_7c00, 0x0400_0400_0400_0400
		case tensor.BFloat16:
			exponents, ones = 0x7f80_7f80_7f80_7f80, 0x0080_0080_0080_0080
		}
		var sums uint64
		for ; len(data) >= 8; data = data[8:] {
			sums |= binary.LittleEndian.Uint64(data)&exponents + ones
		}
		if sums&(exponents+ones) != 0 {
			return true
		}
	}
	for at := 0; at < len(data); at += step {
		if sample := dtype.Load(data[at:]); sample-sample != 0 {
			return true
		}
	}
	return false
}
