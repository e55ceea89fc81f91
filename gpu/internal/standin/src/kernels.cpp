// Compiles the project's .cu files as C++, with the few CUDA built-ins that they use.

#include <math.h>

#include <type_traits>
#include <utility>

#include "kernel.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define threadIdx standin::thread_index()
#define blockIdx standin::block_index()
#define blockDim standin::block_size()
#define gridDim standin::grid_size()

// Both arguments have one type here, which is stricter than CUDA's overloads.
template <class T>
static T min(T a, T b) { return b < a ? b : a; }
template <class T>
static T max(T a, T b) { return a < b ? b : a; }

static float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
static unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
static float __fadd_rn(float a, float b) { return a + b; }
static float __fmul_rn(float a, float b) { return a * b; }
static int __ffs(unsigned x) { return __builtin_ffs(x); }
static void __syncthreads() { standin::barrier(); }
static unsigned __ballot_sync(unsigned mask, int vote) { return standin::exchange(mask, vote, 0); }
#define rsqrtf(x) (1 / sqrtf(x))

template <class T>
static T __shfl_xor_sync(unsigned mask, T value, int step) {
  return __builtin_bit_cast(T, standin::exchange(mask, __builtin_bit_cast(uint32_t, value), step));
}

#include "../../kernels/all.cu"
#include "faulty.cu"

namespace standin {
namespace {

template <class T>
constexpr Parameter classify() {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "the launcher passes words");
  if (!std::is_pointer_v<T>) return sizeof(T) == 4 ? Parameter::WORD32 : Parameter::WORD64;
  return std::is_const_v<std::remove_pointer_t<T>> ? Parameter::READS : Parameter::WRITES;
}

template <class... T, size_t... I>
void unpack_and_call(void (*kernel)(T...), const uint64_t *arguments, std::index_sequence<I...>) {
  kernel(*reinterpret_cast<const T *>(arguments + I)...);
}

template <auto kernel, class... T>
constexpr Kernel describe(const char *name, void (*)(T...)) {
  auto invoke = [](const uint64_t *arguments) { unpack_and_call(kernel, arguments, std::index_sequence_for<T...>()); };
  return {name, invoke, sizeof...(T), {classify<T>()...}};
}

}  // namespace

#define LIST(name) describe<::name>(#name, ::name)

const Kernel kernels[] = {
    LIST(seek),          LIST(store_1),        LIST(store_4),         LIST(store_16),
    LIST(attend_float32), LIST(attend_bfloat16), LIST(to_bfloat16),    LIST(to_float32),
    LIST(embed),         LIST(add),            LIST(rms_norm),        LIST(linear),
    LIST(arg_max),       LIST(paint),          LIST(i420_uint8),      LIST(i420_float16),
    LIST(i420_bfloat16), LIST(i420_float32),   LIST(faulty),          {},
};

}  // namespace standin
