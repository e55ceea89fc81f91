// The kernels include no header, so that NVRTC is all they need at run time. Each
// argument is a pointer or a number of at most 8 bytes, and a block is whole warps.

typedef long long i64;
typedef unsigned char u8;

constexpr int WARP = 32;
constexpr int BLOCK = 256;
constexpr unsigned ALL_LANES = 0xffffffffu;

#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK)
#define INLINE __device__ __forceinline__

// These walk 0..count with a thread, or a whole warp, for each index.
#define FOR_THREADS(i, count) \
  for (i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += (i64)gridDim.x * blockDim.x)
#define FOR_WARPS(i, count) \
  for (i64 i = ((i64)blockIdx.x * blockDim.x + threadIdx.x) / WARP; i < (count); i += (i64)gridDim.x * blockDim.x / WARP)

// A Pack is aligned to its size, so that one instruction moves it.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
  T at[N];
};

typedef Pack<unsigned, 4> Bytes16;

struct Half {
  unsigned short bits;
};

struct BFloat {
  unsigned short bits;
};

INLINE int lane() { return threadIdx.x % WARP; }
INLINE float minus_infinity() { return __uint_as_float(0xff800000u); }

INLINE float widen(float x) { return x; }
INLINE float widen(BFloat x) { return __uint_as_float((unsigned)x.bits << 16); }

INLINE float widen(Half x) {
  unsigned sign = (x.bits & 0x8000u) << 16, rest = (x.bits & 0x7fffu) << 13;
  if (rest >= 0x0f800000u) return __uint_as_float(sign | 0x7f800000u | rest);
  // Multiplying by 2^112 corrects the exponent's bias, for subnormal numbers too.
  return __fmul_rn(__uint_as_float(sign | rest), __uint_as_float(0x77800000u));
}

INLINE void assign(float *to, float x) { *to = x; }

INLINE void assign(BFloat *to, float x) {
  unsigned bits = __float_as_uint(x);
  to->bits = x != x ? 0x7fc0u : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
}

INLINE float warp_sum(float x) {
  for (int step = WARP / 2; step > 0; step /= 2) x += __shfl_xor_sync(ALL_LANES, x, step);
  return x;
}

INLINE float warp_max(float x) {
  for (int step = WARP / 2; step > 0; step /= 2) x = fmaxf(x, __shfl_xor_sync(ALL_LANES, x, step));
  return x;
}
