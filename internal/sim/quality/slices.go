package quality

import (
	"cmp"
	"errors"

	"github.com/bluenviron/mediacommon/v2/pkg/bits"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
)

// sliceReader finds the quantizer of each frame of an OpenH264 stream.
type sliceReader struct {
	sps h264.SPS
	// The header that is being read.
	data []byte
	at   int
	err  error
}

func (r *sliceReader) quantizer(frame []byte) (int, error) {
	var units h264.AnnexB
	if err := units.Unmarshal(frame); err != nil {
		return 0, err
	}
	for _, unit := range units {
		switch kind := h264.NALUType(unit[0] & 0x1f); kind {
		case h264.NALUTypeSPS:
			if err := r.sps.Unmarshal(unit); err != nil {
				return 0, err
			}
		case h264.NALUTypeIDR, h264.NALUTypeNonIDR:
			r.data, r.at = h264.EmulationPreventionRemove(unit[1:min(len(unit), 32)]), 0
			return r.readHeader(kind == h264.NALUTypeIDR)
		}
	}
	return 0, errors.New("it has no slice")
}

// readHeader follows H.264 section 7.3.3, for the Baseline profile.
func (r *sliceReader) readHeader(keyframe bool) (int, error) {
	r.code() // first macroblock
	r.code() // type
	r.code() // parameter set
	if r.at += int(r.sps.Log2MaxFrameNumMinus4) + 4; keyframe {
		r.code()
	}
	if r.sps.PicOrderCntType == 0 {
		r.at += int(r.sps.Log2MaxPicOrderCntLsbMinus4) + 4
	}
	if keyframe {
		r.at += 2
	} else {
		if r.flag() { // the number of references
			r.code()
		}
		for reordered := r.flag(); reordered && r.code() < 3 && r.err == nil; {
			r.code()
		}
		if r.flag() {
			return 0, errors.New("it marks references, which a stream with one never needs")
		}
	}
	const initial = 26
	delta, err := bits.ReadGolombSigned(r.data, &r.at)
	return initial + int(delta), cmp.Or(r.err, err)
}

func (r *sliceReader) code() uint32 {
	value, err := bits.ReadGolombUnsigned(r.data, &r.at)
	r.err = cmp.Or(r.err, err)
	return value
}

func (r *sliceReader) flag() bool {
	value, err := bits.ReadFlag(r.data, &r.at)
	r.err = cmp.Or(r.err, err)
	return value
}
