package codec

/*
#cgo noescape wt_encoder_encode
#cgo nocallback wt_encoder_encode
#include "openh264.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	_ "github.com/pion/mediadevices/pkg/codec/openh264" // links the static library

	"github.com/worldtick/worldtick/core/media"
)

const (
	blockSide = 16
	// maxBlocks is the frame size limit of H.264 level 5.2, OpenH264's highest.
	maxBlocks = 36864
	maxSide   = 4096
)

// CheckSize says why frames of a size cannot be encoded, or returns nil.
// An odd side counts as the next even one.
func CheckSize(width, height int) error {
	if width < 1 || height < 1 {
		return fmt.Errorf("cannot encode frames of %dx%d: both sides must be positive", width, height)
	}
	if width > maxSide || height > maxSide || blocks(width)*blocks(height) > maxBlocks {
		return fmt.Errorf("cannot encode frames of %dx%d: H.264 level 5.2 takes sides up to %d and an area up to that of 4096x2304; make the frames smaller",
			width, height, maxSide)
	}
	return nil
}

func blocks(side int) int { return (side + blockSide - 1) / blockSide }

type h264 struct {
	native        *C.wt_encoder
	width, height int
	fps           float64
	rate          rateControl
	started       bool
	// padded stands in for a picture with a side under one block, which OpenH264 refuses.
	padded *media.I420
	data   []byte
}

// NewH264 returns a single-threaded Constrained Baseline encoder that marks
// its stream as BT.601 limited range. Equal calls give equal bytes.
func NewH264(config Config) (Encoder, error) {
	if err := CheckSize(config.Width, config.Height); err != nil {
		return nil, err
	}
	if config.Width%2 != 0 || config.Height%2 != 0 {
		return nil, fmt.Errorf("cannot encode frames of %dx%d: pad the sides to even numbers, as media.NewI420 does", config.Width, config.Height)
	}
	if config.Bitrate <= 0 || !(config.FPS > 0) {
		return nil, fmt.Errorf("cannot encode at %d bit/s and %g fps: both must be positive", config.Bitrate, config.FPS)
	}
	e := &h264{width: config.Width, height: config.Height, fps: config.FPS}
	width, height := max(e.width, blockSide), max(e.height, blockSide)
	if width != e.width || height != e.height {
		e.padded = media.NewI420(width, height)
	}
	e.rate.pixels = float64(width * height)
	e.SetRate(config.Bitrate, config.FPS)
	if err := e.open(); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *h264) open() error {
	e.Close()
	e.native = C.wt_encoder_open(C.int(max(e.width, blockSide)), C.int(max(e.height, blockSide)), C.float(e.fps))
	if e.native == nil {
		return fmt.Errorf("OpenH264 could not start an encoder for %dx%d", e.width, e.height)
	}
	return nil
}

func (e *h264) SetRate(bitrate int, fps float64) {
	if bitrate > 0 && fps > 0 {
		e.rate.setBudget(float64(bitrate) / 8 / fps)
	}
}

func (e *h264) Encode(picture *media.I420, keyframe bool) (Frame, error) {
	if e.native == nil {
		return Frame{}, errors.New("the encoder is closed")
	}
	luma := e.width * e.height
	if picture.Width != e.width || picture.Height != e.height || len(picture.Y) < luma || len(picture.U) < luma/4 || len(picture.V) < luma/4 {
		return Frame{}, fmt.Errorf("a picture of %dx%d does not fit an encoder of %dx%d", picture.Width, picture.Height, e.width, e.height)
	}
	if e.padded != nil {
		pad(e.padded, picture)
		picture = e.padded
	}
	keyframe = keyframe || !e.started
	e.started = true

	qp := e.rate.quantizer(picture, keyframe)
	out := e.compress(picture, qp, keyframe)
	// Noise can overflow the library's buffer, which ends its stream: start again, coarser.
	for out.status != 0 && qp < maxQP {
		if err := e.open(); err != nil {
			return Frame{}, err
		}
		qp = min(qp+2*halvingQP, maxQP)
		out = e.compress(picture, qp, true)
	}
	if out.status != 0 {
		return Frame{}, fmt.Errorf("OpenH264 failed on a frame of %dx%d with status %d", e.width, e.height, out.status)
	}
	keyframe = bool(out.keyframe)
	e.data = append(e.data[:0], unsafe.Slice((*byte)(out.data), out.size)...)
	e.rate.record(len(e.data), qp, keyframe)
	if keyframe && e.padded != nil {
		e.data = cropStream(e.data, e.width, e.height)
	}
	return Frame{Data: e.data, Keyframe: keyframe}, nil
}

func (e *h264) compress(picture *media.I420, qp int, keyframe bool) C.wt_encoded {
	return C.wt_encoder_encode(e.native, plane(picture.Y), plane(picture.U), plane(picture.V), C.int(qp), C.bool(keyframe))
}

func plane(pixels []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(pixels)) }

func (e *h264) Close() {
	if e.native != nil {
		C.wt_encoder_close(e.native)
		e.native = nil
	}
}
