// Any layout and type to I420 in one pass, by the rules in package media's comment.
// A thread takes two rows of a few pixels, and its neighbour takes the next few.

// How a row is read. PLANAR and INTERLEAVED use 16-byte loads, so the host picks
// them only when everything is aligned to that.
enum Access { STRIDED, PLANAR, INTERLEAVED };

struct Frame {
  i64 row_stride, pixel_stride, channel_stride;
  int width, height;
  float offset, scale;
};

INLINE unsigned level(u8 sample, const Frame &) { return sample; }

// The intrinsics are never fused. fmaxf turns NaN into 0.
template <class T>
INLINE unsigned level(T sample, const Frame &frame) {
  return (unsigned)fminf(fmaxf(__fmul_rn(__fadd_rn(widen(sample), frame.offset), frame.scale), 0.0f), 255.0f);
}

// These take sample i out of 16 loaded bytes.
INLINE u8 unpack(const u8 *, const Bytes16 &bytes, int i) { return bytes.at[i / 4] >> i % 4 * 8; }
INLINE float unpack(const float *, const Bytes16 &bytes, int i) { return __uint_as_float(bytes.at[i]); }

template <class T>
INLINE T unpack(const T *, const Bytes16 &bytes, int i) {
  return T{(unsigned short)(bytes.at[i / 2] >> i % 2 * 16)};
}

template <Access ACCESS, int N, class T>
INLINE void read_row(unsigned (&rgb)[N][3], const T *__restrict__ row, int x, const Frame &frame) {
#pragma unroll
  for (int part = 0; part < 3; part++) {
    Bytes16 bytes = {};
    if (ACCESS == PLANAR) bytes = *(const Bytes16 *)(row + part * frame.channel_stride + x);
    if (ACCESS == INTERLEAVED) bytes = *(const Bytes16 *)(row + 3 * (i64)x + part * N);
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (ACCESS == STRIDED) {
        rgb[i][part] = level(row[min(x + i, frame.width - 1) * frame.pixel_stride + part * frame.channel_stride], frame);
      } else if (ACCESS == PLANAR) {
        rgb[i][part] = level(unpack(row, bytes, i), frame);
      } else {
        rgb[(part * N + i) / 3][(part * N + i) % 3] = level(unpack(row, bytes, i), frame);
      }
    }
  }
}

// Writes N levels as bytes, with one instruction.
template <int N>
INLINE void write_levels(u8 *out, const unsigned (&levels)[N]) {
  Pack<unsigned, (N + 3) / 4> words = {};
#pragma unroll
  for (int i = 0; i < N; i++) words.at[i / 4] |= levels[i] << i % 4 * 8;
  if (N == 1) *out = words.at[0];
  if (N == 2) *(unsigned short *)out = words.at[0];
  if (N >= 4) *(decltype(words) *)out = words;
}

template <Access ACCESS, int N, class T>
INLINE void convert(u8 *__restrict__ picture, const T *__restrict__ samples, const Frame &frame) {
  const unsigned width = (frame.width + 1) & ~1, height = (frame.height + 1) & ~1, across = width / N;
  const unsigned group = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned x = group % across * N, y = group / across * 2;
  if (y >= height) return;

  unsigned sums[N / 2][3] = {};
#pragma unroll
  for (unsigned row = 0; row < 2; row++) {
    unsigned rgb[N][3], luma[N];
    read_row<ACCESS>(rgb, samples + min((int)(y + row), frame.height - 1) * frame.row_stride, x, frame);
#pragma unroll
    for (int i = 0; i < N; i++) {
      luma[i] = (66 * rgb[i][0] + 129 * rgb[i][1] + 25 * rgb[i][2] + 0x1080) >> 8;
#pragma unroll
      for (int c = 0; c < 3; c++) sums[i / 2][c] += rgb[i][c];
    }
    write_levels(picture + (y + row) * width + x, luma);
  }

  unsigned u[N / 2], v[N / 2];
#pragma unroll
  for (int i = 0; i < N / 2; i++) {
    unsigned r = (sums[i][0] + 2) >> 2, g = (sums[i][1] + 2) >> 2, b = (sums[i][2] + 2) >> 2;
    u[i] = (112 * b - 74 * g - 38 * r + 0x8080) >> 8;
    v[i] = (112 * r - 94 * g - 18 * b + 0x8080) >> 8;
  }
  u8 *chroma = picture + width * height + y / 2 * (width / 2) + x / 2;
  write_levels(chroma, u);
  write_levels(chroma + width * height / 4, v);
}

#define I420(name, T)                                                                                                \
  KERNEL name(u8 *__restrict__ pictures, const T *__restrict__ video, int access, i64 frames, i64 picture_stride,    \
              i64 frame_stride, i64 row_stride, i64 pixel_stride, i64 channel_stride, int width, int height,         \
              float offset, float scale) {                                                                           \
    const Frame frame = {row_stride, pixel_stride, channel_stride, width, height, offset, scale};                    \
    for (i64 t = blockIdx.y; t < frames; t += gridDim.y) {                                                           \
      u8 *picture = pictures + t * picture_stride;                                                                   \
      if (access == STRIDED) convert<STRIDED, 2>(picture, video + t * frame_stride, frame);                          \
      if (access == PLANAR) convert<PLANAR, 16 / sizeof(T)>(picture, video + t * frame_stride, frame);               \
      if (access == INTERLEAVED) convert<INTERLEAVED, 16 / sizeof(T)>(picture, video + t * frame_stride, frame);     \
    }                                                                                                                \
  }

I420(i420_uint8, u8)
I420(i420_float16, Half)
I420(i420_bfloat16, BFloat)
I420(i420_float32, float)
