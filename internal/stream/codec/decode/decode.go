// Package decode turns the output of package codec back into pictures, for
// tests and the simulator. The decoder is an old one: give it only our own
// streams, and keep it out of the server.
package decode

/*
#cgo noescape wt_decode
#cgo nocallback wt_decode
#include <stdbool.h>
#include <stdint.h>

// The layouts that OpenH264 2.1.1 expects.
typedef struct {
  char *dump_file;
  unsigned cpu_load;
  uint8_t target_layer;
  int concealment;
  bool parse_only;
  unsigned property_size, stream_type;
} wt_settings;

typedef struct {
  int ready;
  unsigned long long times[2];
  int width, height, format, luma_stride, chroma_stride;
  uint8_t *unused[3];
} wt_description;

typedef const struct wt_methods *wt_decoder;
struct wt_methods {
  long (*initialize)(wt_decoder *, const wt_settings *);
  long (*uninitialize)(wt_decoder *);
  void *decode_old;
  int (*decode_now)(wt_decoder *, const uint8_t *, int, uint8_t **, wt_description *);
  void *other_decodes[4];
  long (*set_option)(wt_decoder *, int option, void *value);
};

long WelsCreateDecoder(wt_decoder **);
void WelsDestroyDecoder(wt_decoder *);

typedef struct {
  int status;
  wt_description picture;
  uint8_t *planes[3];
} wt_decoded;

static void wt_close(wt_decoder *d) {
  (*d)->uninitialize(d);
  WelsDestroyDecoder(d);
}

static wt_decoder *wt_open(void) {
  enum { OPTION_LOG_LEVEL = 9 };
  wt_decoder *d;
  if (WelsCreateDecoder(&d) != 0) return 0;
  int quiet = 0;
  (*d)->set_option(d, OPTION_LOG_LEVEL, &quiet);
  wt_settings settings = {.target_layer = 255, .property_size = 8};
  if ((*d)->initialize(d, &settings) != 0) {
    wt_close(d);
    return 0;
  }
  return d;
}

static wt_decoded wt_decode(wt_decoder *d, const uint8_t *data, int size) {
  wt_decoded out = {0};
  out.status = (*d)->decode_now(d, data, size, out.planes, &out.picture);
  return out;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	_ "github.com/pion/mediadevices/pkg/codec/openh264" // links the static library

	"github.com/worldtick/worldtick/core/media"
)

// Decoder reads one H.264 stream. It conceals no error.
type Decoder struct {
	native  *C.wt_decoder
	picture *media.I420
}

// New returns a decoder that waits for a keyframe.
func New() (*Decoder, error) {
	native := C.wt_open()
	if native == nil {
		return nil, errors.New("OpenH264 could not start a decoder")
	}
	return &Decoder{native: native}, nil
}

// Decode takes one whole frame with Annex B start codes. The picture is valid
// until the next call. After an error, go on with a keyframe.
func (d *Decoder) Decode(frame []byte) (*media.I420, error) {
	if d.native == nil {
		return nil, errors.New("the decoder is closed")
	}
	if len(frame) == 0 {
		return nil, errors.New("the frame is empty")
	}
	out := C.wt_decode(d.native, (*C.uint8_t)(unsafe.SliceData(frame)), C.int(len(frame)))
	if out.status != 0 || out.picture.ready != 1 {
		return nil, fmt.Errorf("the frame is damaged, or refers to one that is missing (OpenH264 status %#x)", out.status)
	}
	width, height := int(out.picture.width), int(out.picture.height)
	if d.picture == nil || d.picture.Width != width || d.picture.Height != height {
		d.picture = media.NewI420(width, height)
	}
	copyPlane(d.picture.Y, width, out.planes[0], int(out.picture.luma_stride))
	copyPlane(d.picture.U, width/2, out.planes[1], int(out.picture.chroma_stride))
	copyPlane(d.picture.V, width/2, out.planes[2], int(out.picture.chroma_stride))
	return d.picture, nil
}

func copyPlane(dst []byte, width int, plane *C.uint8_t, stride int) {
	rows := len(dst) / width
	src := unsafe.Slice((*byte)(plane), (rows-1)*stride+width)
	for row := range rows {
		copy(dst[row*width:(row+1)*width], src[row*stride:])
	}
}

// Close frees the decoder. It may be called twice.
func (d *Decoder) Close() {
	if d.native != nil {
		C.wt_close(d.native)
		d.native = nil
	}
}
