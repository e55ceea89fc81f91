package sound

/*
// libopus's headers are not on this package's include path, so what it needs is declared here.
#include <stdint.h>

typedef struct OpusEncoder OpusEncoder;
typedef struct OpusDecoder OpusDecoder;

OpusEncoder *opus_encoder_create(int32_t rate, int channels, int application, int *error);
int opus_encoder_ctl(OpusEncoder *, int request, ...);
int32_t opus_encode_float(OpusEncoder *, const float *samples, int count, unsigned char *out, int32_t room);
void opus_encoder_destroy(OpusEncoder *);
OpusDecoder *opus_decoder_create(int32_t rate, int channels, int *error);
int opus_decode_float(OpusDecoder *, const unsigned char *data, int32_t size, float *out, int room, int fec);
int opus_decoder_init(OpusDecoder *, int32_t rate, int channels);
void opus_decoder_destroy(OpusDecoder *);
const char *opus_strerror(int error);

enum { SET_BITRATE = 4002, SET_COMPLEXITY = 4010, GET_LOOKAHEAD = 4027, RESET_STATE = 4028 };

static void wt_opus_set(OpusEncoder *e, int request, int32_t value) { opus_encoder_ctl(e, request, value); }

static int32_t wt_opus_lookahead(OpusEncoder *e) {
  int32_t samples = 0;
  opus_encoder_ctl(e, GET_LOOKAHEAD, &samples);
  return samples;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	_ "github.com/pion/mediadevices/pkg/codec/opus" // links the static library
)

// Use says what an Encoder is tuned for. The values are libopus's applications.
type Use int

const (
	// Live looks 2.5 ms ahead.
	Live Use = 2051
	// File looks 6.5 ms ahead, which is what MP4 players expect to skip.
	File Use = 2049
)

const (
	// complexity is half of libopus's default, which costs twice the CPU for little that can be heard at these bitrates.
	complexity     = 5
	maxPacketBytes = 1275
	// maxPacketSamples is 120 ms, the longest packet that the format allows.
	maxPacketSamples = 5760
)

type opusEncoder struct {
	native *C.OpusEncoder
	data   []byte
}

func newOpusEncoder(channels int, use Use) (*opusEncoder, error) {
	var status C.int
	native := C.opus_encoder_create(Rate, C.int(channels), C.int(use), &status)
	if native == nil {
		return nil, opusError(status)
	}
	C.wt_opus_set(native, C.SET_COMPLEXITY, complexity)
	return &opusEncoder{native, make([]byte, maxPacketBytes)}, nil
}

func (e *opusEncoder) lookahead() int { return int(C.wt_opus_lookahead(e.native)) }

// reset forgets the sound so far, whose last milliseconds would begin the next packet.
func (e *opusEncoder) reset() { C.wt_opus_set(e.native, C.RESET_STATE, 0) }

func (e *opusEncoder) setBitrate(bitrate int) {
	C.wt_opus_set(e.native, C.SET_BITRATE, C.int32_t(bitrate))
}

// encode takes one packet's samples. The result is valid until the next call.
func (e *opusEncoder) encode(samples []float32) ([]byte, error) {
	size := C.opus_encode_float(e.native, (*C.float)(&samples[0]), PacketSamples, (*C.uchar)(&e.data[0]), maxPacketBytes)
	if size < 0 {
		return nil, opusError(size)
	}
	return e.data[:size], nil
}

func (e *opusEncoder) close() {
	C.opus_encoder_destroy(e.native)
	e.native = nil
}

func opusError(status C.int) error {
	return fmt.Errorf("libopus: %s", C.GoString(C.opus_strerror(status)))
}

// Decoder turns Opus packets into mono samples at Rate, for simulated viewers and tests.
type Decoder struct {
	native  *C.OpusDecoder
	samples []float32
}

// NewDecoder returns a Decoder, which must be closed.
func NewDecoder() (*Decoder, error) {
	var status C.int
	native := C.opus_decoder_create(Rate, 1, &status)
	if native == nil {
		return nil, opusError(status)
	}
	return &Decoder{native, make([]float32, maxPacketSamples)}, nil
}

// Decode returns samples that are valid until the next call.
func (d *Decoder) Decode(packet []byte) ([]float32, error) {
	if len(packet) == 0 {
		return nil, errors.New("an Opus packet cannot be empty")
	}
	count := C.opus_decode_float(d.native, (*C.uchar)(unsafe.SliceData(packet)), C.int32_t(len(packet)), (*C.float)(&d.samples[0]), maxPacketSamples, 0)
	if count < 0 {
		return nil, opusError(count)
	}
	return d.samples[:count], nil
}

// Reset stands for a gap, in which a real receiver lets the sound fade away.
func (d *Decoder) Reset() { C.opus_decoder_init(d.native, Rate, 1) }

// Close may be called twice.
func (d *Decoder) Close() {
	C.opus_decoder_destroy(d.native)
	d.native = nil
}
