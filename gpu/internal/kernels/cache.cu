// The ring cache. Its position is a cursor in device memory, which store and attend
// read when they run. That is why a graph that captured them survives every roll.

constexpr int SPANS = 3;
constexpr int MAX_HEAD_WIDTH = 256;

// The layout of device.Seek.Words.
struct Cursor {
  struct {
    int slot, count, token;
  } writes[SPANS];
  struct {
    int slot, count;
  } visible[SPANS];
};

// Arguments are copied at the launch, so moving the cursor needs no transfer and no wait.
KERNEL seek(int *cursor, int w0, int w1, int w2, int w3, int w4, int w5, int w6, int w7, int w8, int v0, int v1, int v2,
            int v3, int v4, int v5) {
  if (threadIdx.x != 0) return;
  const int words[] = {w0, w1, w2, w3, w4, w5, w6, w7, w8, v0, v1, v2, v3, v4, v5};
#pragma unroll
  for (int i = 0; i < 5 * SPANS; i++) cursor[i] = words[i];
}

INLINE bool within(i64 first, i64 count, i64 size) { return first >= 0 && count > 0 && first + count <= size; }

// The arrays are [outer, slots or tokens, units], where a unit is the widest that their alignment allows.
template <class Unit>
INLINE void store(Unit *__restrict__ cache, const Unit *__restrict__ chunk, const Cursor *__restrict__ cursor, i64 outer,
                  i64 slots, i64 tokens, i64 units) {
  for (int span = 0; span < SPANS; span++) {
    i64 slot = cursor->writes[span].slot, count = cursor->writes[span].count, token = cursor->writes[span].token;
    if (!within(slot, count, slots) || !within(token, count, tokens)) continue;
    for (i64 row = blockIdx.y; row < outer; row += gridDim.y) {
      FOR_THREADS(i, count * units) cache[(row * slots + slot) * units + i] = chunk[(row * tokens + token) * units + i];
    }
  }
}

#define STORE(name, Unit)                                                                                     \
  KERNEL name(Unit *cache, const Unit *chunk, const Cursor *cursor, i64 outer, i64 slots, i64 tokens, i64 units) { \
    store(cache, chunk, cursor, outer, slots, tokens, units);                                                 \
  }

STORE(store_1, u8)
STORE(store_4, unsigned)
STORE(store_16, Bytes16)

// Visible numbers the visible tokens from the oldest.
struct Visible {
  int starts[SPANS], ends[SPANS];

  INLINE Visible(const Cursor *cursor, int slots) {
    int total = 0;
#pragma unroll
    for (int span = 0; span < SPANS; span++) {
      int slot = cursor->visible[span].slot, count = cursor->visible[span].count;
      starts[span] = slot - total;
      if (within(slot, count, slots)) total += count;
      ends[span] = total;
    }
  }
  INLINE int count() const { return ends[SPANS - 1]; }
  INLINE int slot(int i) const { return i + (i < ends[0] ? starts[0] : i < ends[1] ? starts[1] : starts[2]); }
};

// Heads finds a token's row in an array of [outer, tokens, inner, width].
struct Heads {
  int inner, tokens, width;

  INLINE i64 row(i64 head, int token) const { return ((head / inner * tokens + token) * inner + head % inner) * width; }
};

// A block takes one query a warp, and shares tiles of WARP keys, then values, among them.
constexpr int QUERIES = BLOCK / WARP;
// The spare column puts the same element of different rows in different banks.
typedef float Tile[WARP][MAX_HEAD_WIDTH + 1];

template <class T>
INLINE void load_tile(Tile tile, const T *array, Heads rows, i64 head, const Visible &visible, int first) {
  __syncthreads();
  for (int i = threadIdx.x / WARP; i < min(WARP, visible.count() - first); i += QUERIES) {
    const T *row = array + rows.row(head, visible.slot(first + i));
    for (int j = lane(); j < rows.width; j += WARP) tile[i][j] = widen(row[j]);
  }
  __syncthreads();
}

// Softmax is one query's online softmax. Its sums are spread over the lanes of a warp.
struct Softmax {
  static constexpr int SHARE = MAX_HEAD_WIDTH / WARP;
  float highest = -3.4028234e38f, total = 0, sums[SHARE] = {};

  // Takes a score from each lane, and returns that lane's weight.
  INLINE float weigh(float score) {
    float higher = fmaxf(highest, warp_max(score));
    float shrink = expf(highest - higher), weight = expf(score - higher);
    highest = higher;
    total = total * shrink + warp_sum(weight);
#pragma unroll
    for (int k = 0; k < SHARE; k++) sums[k] *= shrink;
    return weight;
  }

  INLINE void add(float weight, const float *value, int width) {
#pragma unroll
    for (int k = 0; k < SHARE; k++) {
      if (k * WARP + lane() < width) sums[k] += weight * value[k * WARP + lane()];
    }
  }

  template <class T>
  INLINE void write(T *out, int width) const {
#pragma unroll
    for (int k = 0; k < SHARE; k++) {
      if (k * WARP + lane() < width) assign(out + k * WARP + lane(), total > 0 ? sums[k] / total : sums[k]);
    }
  }
};

template <class T>
INLINE void attend(T *out, const T *queries, const T *keys, const T *values, const Cursor *cursor, const float *bias,
                   i64 heads, int inner, int count, int slots, int key_width, int value_width, int ages, int causal,
                   float scale) {
  __shared__ Tile tile;
  __shared__ float query_rows[QUERIES][MAX_HEAD_WIDTH], weights[QUERIES][WARP];
  const Visible visible(cursor, slots);
  const int warp = threadIdx.x / WARP, groups = (count + QUERIES - 1) / QUERIES;

  for (i64 work = blockIdx.x; work < heads * groups; work += gridDim.x) {
    const i64 head = work / groups;
    const int query = work % groups * QUERIES + warp;
    // A warp past the last query sees nothing, and still helps to load the tiles.
    const int seen = query >= count ? 0 : visible.count() - (causal ? count - 1 - query : 0);
    for (int j = lane(); j < key_width && query < count; j += WARP) {
      query_rows[warp][j] = widen(queries[Heads{inner, count, key_width}.row(head, query) + j]);
    }
    Softmax softmax;
    for (int first = 0; first < visible.count(); first += WARP) {
      load_tile(tile, keys, Heads{inner, slots, key_width}, head, visible, first);
      float score = minus_infinity();
      if (first + lane() < seen) {
        score = 0;
        for (int j = 0; j < key_width; j++) score += query_rows[warp][j] * tile[lane()][j];
        score *= scale;
        if (bias) score += bias[(head * count + query) * ages + min(visible.count() - 1 - first - lane(), ages - 1)];
      }
      weights[warp][lane()] = softmax.weigh(score);
      load_tile(tile, values, Heads{inner, slots, value_width}, head, visible, first);
      for (int i = 0; i < min(WARP, seen - first); i++) softmax.add(weights[warp][i], tile[i], value_width);
    }
    if (query < count) softmax.write(out + Heads{inner, count, value_width}.row(head, query), value_width);
  }
}

#define ATTEND(name, T)                                                                                              \
  KERNEL name(T *out, const T *queries, const T *keys, const T *values, const Cursor *cursor, const float *bias,     \
              i64 heads, int inner, int count, int slots, int key_width, int value_width, int ages, int causal,      \
              float scale) {                                                                                         \
    attend(out, queries, keys, values, cursor, bias, heads, inner, count, slots, key_width, value_width, ages, causal, \
           scale);                                                                                                   \
  }

ATTEND(attend_float32, float)
ATTEND(attend_bfloat16, BFloat)
