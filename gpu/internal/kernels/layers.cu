// A transformer's layers, sized for a few tokens a step. Package device says what each does.

KERNEL to_bfloat16(BFloat *out, const float *in, i64 count) {
  FOR_THREADS(i, count) assign(out + i, in[i]);
}

KERNEL to_float32(float *out, const BFloat *in, i64 count) {
  FOR_THREADS(i, count) out[i] = widen(in[i]);
}

KERNEL embed(float *out, const int *ids, const float *table, i64 count, i64 rows, i64 width) {
  FOR_THREADS(i, count) {
    int id = ids[i / width];
    out[i] = id >= 0 && id < rows ? table[id * width + i % width] : 0.0f;
  }
}

KERNEL add(float *out, const float *a, const float *b, i64 count, i64 period) {
  FOR_THREADS(i, count) out[i] = a[i] + b[i % period];
}

KERNEL rms_norm(float *out, const float *in, const float *gain, i64 rows, i64 width, float epsilon) {
  FOR_WARPS(row, rows) {
    const float *x = in + row * width;
    float squares = 0;
    for (i64 i = lane(); i < width; i += WARP) squares += x[i] * x[i];
    float scale = rsqrtf(warp_sum(squares) / width + epsilon);
    for (i64 i = lane(); i < width; i += WARP) out[row * width + i] = x[i] * scale * gain[i];
  }
}

// The values of device.Activation.
enum Activation { IDENTITY, RELU, GELU };

KERNEL linear(float *out, const float *in, const float *weight, const float *bias, i64 count, i64 inputs, i64 outputs,
              int activation) {
  FOR_WARPS(element, count) {
    i64 row = element / outputs, column = element % outputs;
    float x = 0;
    for (i64 i = lane(); i < inputs; i += WARP) x += in[row * inputs + i] * weight[column * inputs + i];
    x = warp_sum(x);
    if (lane() == 0) {
      if (bias) x += bias[column];
      if (activation == RELU && x < 0) x = 0;
      if (activation == GELU) x = 0.5f * x * (1 + erff(x * 0.70710678f));
      out[element] = x;
    }
  }
}

KERNEL arg_max(int *out, const float *in, i64 rows, i64 width) {
  FOR_WARPS(row, rows) {
    float largest = minus_infinity();
    int best = 0;
    for (i64 i = lane(); i < width; i += WARP) {
      float x = in[row * width + i];
      if (x > largest) largest = x, best = i;
    }
    for (int step = WARP / 2; step > 0; step /= 2) {
      float x = __shfl_xor_sync(ALL_LANES, largest, step);
      int i = __shfl_xor_sync(ALL_LANES, best, step);
      if (x > largest || (x == largest && i < best)) largest = x, best = i;
    }
    if (lane() == 0) out[row] = best;
  }
}
