// Calls OpenH264 2.1.1. Its headers are not on the include path of this
// package, so the layouts that it expects are declared here; wt_encoder_open
// refuses any other version.
#include "openh264.h"

#include <stdlib.h>

typedef struct {
  int width, height;
  float fps;
  int bitrate, max_bitrate, profile, level, qp;
  unsigned slice_mode, slice_details[37];
  bool has_signal_type;
  uint8_t video_format;
  bool full_range, has_colour;
  uint8_t primaries, transfer, matrix;
  bool has_aspect;
  int aspect[2];
} layer_settings;

typedef struct {
  int usage, width, height, bitrate, rate_control;
  float fps;
  int temporal_layers, spatial_layers;
  layer_settings layers[4];
  int complexity, keyframe_period, references, parameter_set_ids;
  bool prefix_nal, sei, simulcast;
  int padding, cabac;
  bool skip_frames;
  int max_bitrate, max_qp, min_qp, max_nal_size;
  bool long_term;
  int long_term_details[2];
  uint16_t threads;
  bool load_balancing;
  int deblocking_off, deblocking_offsets[2];
  bool denoise, find_background, adaptive_qp, crop, find_scene_cuts, lossless_link;
} settings;

typedef struct {
  int format, strides[4];
  uint8_t *planes[4];
  int width, height;
  long long time_ms;
} source;

typedef struct {
  int count;
  struct {
    int identity[4], nal_count;
    int *nal_sizes;
    uint8_t *data;
  } layers[128];
  int type, size;
  long long time_ms;
} output;

// The library's object starts with a table of its C++ virtual methods.
typedef const struct methods *library;
struct methods {
  void *initialize_basic;
  int (*initialize)(library *, const settings *);
  int (*defaults)(library *, settings *);
  int (*uninitialize)(library *);
  int (*encode)(library *, const source *, output *);
  void *encode_parameter_sets;
  int (*force_keyframe)(library *, bool idr, int layer);
  int (*set_option)(library *, int option, void *value);
};

int WelsCreateSVCEncoder(library **);
void WelsDestroySVCEncoder(library *);
void WelsGetCodecVersionEx(unsigned version[4]);

enum { OPTION_SETTINGS = 3, OPTION_LOG_LEVEL = 25 };
enum { RATE_CONTROL_OFF = -1, FORMAT_I420 = 23, TYPE_IDR = 1, PROFILE_BASELINE = 66, ALL_LAYERS = -1 };
// Code points of ITU-T H.273: models draw sRGB, converted with the BT.601 matrix.
enum { PRIMARIES_BT709 = 1, TRANSFER_SRGB = 13, MATRIX_BT601 = 6, VIDEO_FORMAT_UNSPECIFIED = 5 };

struct wt_encoder {
  library *lib;
  settings settings;
  output output;
};

static void configure(settings *s, int width, int height, float fps) {
  layer_settings *layer = &s->layers[0];
  s->width = layer->width = width;
  s->height = layer->height = height;
  // Without rate control the rate only picks the level, and must be in this range.
  s->fps = layer->fps = fps < 1 ? 1 : fps > 60 ? 60 : fps;
  s->rate_control = RATE_CONTROL_OFF;
  s->skip_frames = s->find_background = s->adaptive_qp = s->find_scene_cuts = false;
  s->complexity = s->keyframe_period = s->parameter_set_ids = 0;
  s->threads = s->references = 1;
  layer->profile = PROFILE_BASELINE;
  layer->has_signal_type = layer->has_colour = true;
  layer->full_range = false;
  layer->video_format = VIDEO_FORMAT_UNSPECIFIED;
  layer->primaries = PRIMARIES_BT709;
  layer->transfer = TRANSFER_SRGB;
  layer->matrix = MATRIX_BT601;
}

wt_encoder *wt_encoder_open(int width, int height, float fps) {
  unsigned version[4];
  WelsGetCodecVersionEx(version);
  if (version[0] != 2 || version[1] != 1) return NULL;
  wt_encoder *e = calloc(1, sizeof *e);
  if (!e || WelsCreateSVCEncoder(&e->lib) != 0) {
    free(e);
    return NULL;
  }
  int quiet = 0;
  (*e->lib)->set_option(e->lib, OPTION_LOG_LEVEL, &quiet);
  (*e->lib)->defaults(e->lib, &e->settings);
  configure(&e->settings, width, height, fps);
  if ((*e->lib)->initialize(e->lib, &e->settings) != 0) {
    wt_encoder_close(e);
    return NULL;
  }
  return e;
}

wt_encoded wt_encoder_encode(wt_encoder *e, uint8_t *y, uint8_t *u, uint8_t *v, int qp, bool keyframe) {
  wt_encoded result = {0};
  settings *s = &e->settings;
  if (s->layers[0].qp != qp) {
    s->layers[0].qp = qp;
    if ((result.status = (*e->lib)->set_option(e->lib, OPTION_SETTINGS, s)) != 0) return result;
  }
  if (keyframe) (*e->lib)->force_keyframe(e->lib, true, ALL_LAYERS);
  source picture = {FORMAT_I420, {s->width, s->width / 2, s->width / 2}, {y, u, v}, s->width, s->height, 0};
  if ((result.status = (*e->lib)->encode(e->lib, &picture, &e->output)) != 0) return result;
  // One thread writes the layers back to back into one buffer.
  result.data = e->output.layers[0].data;
  result.size = e->output.size;
  result.keyframe = e->output.type == TYPE_IDR;
  return result;
}

void wt_encoder_close(wt_encoder *e) {
  (*e->lib)->uninitialize(e->lib);
  WelsDestroySVCEncoder(e->lib);
  free(e);
}
