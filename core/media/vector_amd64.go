//go:build !purego

package media

import (
	"golang.org/x/sys/cpu"

	"github.com/worldtick/worldtick/core/tensor"
)

//go:generate go run -C internal/avogen . -out ../../kernels_amd64.s -stubs ../../kernels_amd64.go -pkg media

// blockPixels is the narrowest row that a kernel takes.
const blockPixels = 32

// hasKernels does not ask for F16C, which x/sys cannot report: it came before AVX2 from every maker.
var hasKernels = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// kernel converts an even number of pixels of two rows, and prefetches aheadBytes beyond them.
type kernel func(upper, lower, upperY, lowerY, u, v *byte, pixels, channelBytes, aheadBytes int, offset, scale float32)

func (g *Geometry) kernel() kernel {
	if !hasKernels {
		return nil
	}
	var planar, packed kernel
	switch g.DType {
	case tensor.Uint8:
		planar, packed = planarUint8, packedUint8
	case tensor.Float16:
		planar, packed = planarFloat16, packedFloat16
	case tensor.BFloat16:
		planar, packed = planarBFloat16, packedBFloat16
	case tensor.Float32:
		planar, packed = planarFloat32, packedFloat32
	}
	switch {
	case g.PixelStride == 1:
		return planar
	case g.PixelStride == 3 && g.ChannelStride == 1:
		return packed
	}
	return nil
}

// toI420Vector converts the top left of a frame, and returns how far it got.
//
// On a row narrower than a block a kernel runs on into the rows below, which are
// written later. It stops before it would leave the tensor or a plane.
func (f frame) toI420Vector(dst *I420) (columns, rows int) {
	convert := f.kernel()
	if convert == nil {
		return 0, 0
	}
	columns = f.Width &^ 1
	pixels, size := max(columns, blockPixels), f.DType.Size()
	rowBytes, reach := f.RowStride*size, ((pixels-1)*f.PixelStride+2*f.ChannelStride+1)*size
	offset, scale := f.Scaling()
	for ; rows < dst.Height; rows += 2 {
		upper, lower := rows*rowBytes, min(rows+1, f.Height-1)*rowBytes
		luma, chroma := rows*dst.Width, rows*dst.Width/4
		if lower+reach > len(f.data) || luma+dst.Width+pixels > len(dst.Y) || chroma+pixels/2 > len(dst.U) {
			break
		}
		convert(&f.data[upper], &f.data[lower], &dst.Y[luma], &dst.Y[luma+dst.Width], &dst.U[chroma], &dst.V[chroma],
			pixels, f.ChannelStride*size, 2*rowBytes, offset, scale)
	}
	return columns, rows
}
