#include <stdbool.h>
#include <stdint.h>

typedef struct wt_encoder wt_encoder;

// The data belongs to the encoder, until its next call.
typedef struct {
  int status;
  bool keyframe;
  uint8_t *data;
  int size;
} wt_encoded;

wt_encoder *wt_encoder_open(int width, int height, float fps);
wt_encoded wt_encoder_encode(wt_encoder *e, uint8_t *y, uint8_t *u, uint8_t *v, int qp, bool keyframe);
void wt_encoder_close(wt_encoder *e);
