package codec

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtick/worldtick/core/media"
)

// pad copies src into the top left of dst, and repeats its edges over the rest.
func pad(dst, src *media.I420) {
	padPlane(dst.Y, dst.Width, src.Y, src.Width, src.Height)
	padPlane(dst.U, dst.Width/2, src.U, src.Width/2, src.Height/2)
	padPlane(dst.V, dst.Width/2, src.V, src.Width/2, src.Height/2)
}

func padPlane(dst []byte, dstWidth int, src []byte, width, height int) {
	for i := range dst {
		dst[i] = src[min(i/dstWidth, height-1)*width+min(i%dstWidth, width-1)]
	}
}

// cropStream rewrites the SPS at the start of one of our own keyframes, so that
// decoders show only width by height pixels.
func cropStream(keyframe []byte, width, height int) []byte {
	const header = 5 // start code and NAL type
	end := header + bytes.Index(keyframe[header:], []byte{0, 0, 0, 1})
	sps := unescape(keyframe[header:end])

	// The fields are those of H.264 section 7.3.2.1.1, for the Baseline profile.
	at := 24                   // profile, constraints, level
	at = skipCodes(sps, at, 2) // id, frame number length
	if sps[at] == '1' {        // picture order of type 0 has a length
		at = skipCodes(sps, at, 1)
	}
	at = skipCodes(sps, at, 2) + 1 // picture order, references, gaps
	at = skipCodes(sps, at, 2) + 2 // width, height, frames only, direct inference
	rest := at + 1
	if sps[at] == '1' {
		rest = skipCodes(sps, rest, 4)
	}
	right, bottom := (blocks(width)*blockSide-width)/2, (blocks(height)*blockSide-height)/2
	sps = sps[:at] + "1" + code(0) + code(right) + code(0) + code(bottom) + strings.TrimRight(sps[rest:], "0")
	return slices.Concat(keyframe[:header], escape(sps), keyframe[end:])
}

// code returns a number as an Exp-Golomb code.
func code(n int) string {
	digits := strconv.FormatInt(int64(n)+1, 2)
	return strings.Repeat("0", len(digits)-1) + digits
}

func skipCodes(bits string, at, count int) int {
	for range count {
		at += 2*strings.IndexByte(bits[at:], '1') + 1
	}
	return at
}

// unescape returns a NAL unit's payload as a string of 0 and 1.
func unescape(payload []byte) string {
	var bits strings.Builder
	for _, b := range bytes.ReplaceAll(payload, []byte{0, 0, 3}, []byte{0, 0}) {
		bits.WriteString(strconv.FormatInt(0x100|int64(b), 2)[1:])
	}
	return bits.String()
}

func escape(bits string) []byte {
	var payload []byte
	for bits += "0000000"; len(bits) >= 8; bits = bits[8:] {
		b, _ := strconv.ParseUint(bits[:8], 2, 8)
		if b <= 3 && bytes.HasSuffix(payload, []byte{0, 0}) {
			payload = append(payload, 3)
		}
		payload = append(payload, byte(b))
	}
	return payload
}
