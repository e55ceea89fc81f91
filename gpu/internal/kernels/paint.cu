// device.Paint. A warp takes a patch of WARP x PATCH_ROWS pixels, a column a lane.
// Its lanes first vote on which sprites touch the patch, since few do.

constexpr int PATCH_ROWS = 8;

struct Sprite {
  int from_x, from_y, width, height, x, y;
};

// Box is the part of a frame that a sprite covers from inside the sheet.
struct Box {
  i64 left, right, top, bottom;

  INLINE Box(const Sprite &sprite, i64 sheet_width, i64 sheet_height)
      : left(sprite.x + max(0LL, -(i64)sprite.from_x)),
        right(sprite.x + min((i64)sprite.width, sheet_width - sprite.from_x)),
        top(sprite.y + max(0LL, -(i64)sprite.from_y)),
        bottom(sprite.y + min((i64)sprite.height, sheet_height - sprite.from_y)) {}

  INLINE bool meets(i64 x, i64 y, int width, int height) const {
    return max(left, x) < min(right, x + width) && max(top, y) < min(bottom, y + height);
  }
};

// Asking for only two blocks at a time leaves it the registers to hold the patch.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    paint(u8 *out, const u8 *background, const u8 *sheet, const Sprite *sprites, i64 frames, i64 height, i64 width,
          i64 sheet_height, i64 sheet_width, i64 count) {
  const i64 across = (width + WARP - 1) / WARP, down = (height + PATCH_ROWS - 1) / PATCH_ROWS;
  FOR_WARPS(patch, frames * down * across) {
    const i64 frame = patch / across / down, top = patch / across % down * PATCH_ROWS;
    const i64 left = patch % across * WARP, x = left + lane();
    const int rows = x < width ? min((i64)PATCH_ROWS, height - top) : 0;
    unsigned pixels[PATCH_ROWS][3] = {};
#pragma unroll
    for (int i = 0; i < PATCH_ROWS * 3; i++) {
      if (i / 3 < rows) pixels[i / 3][i % 3] = background[((top + i / 3) * width + x) * 3 + i % 3];
    }

    for (i64 first = 0; first < count; first += WARP) {
      const Sprite *batch = sprites + frame * count + first;
      bool touches = first + lane() < count && Box(batch[lane()], sheet_width, sheet_height).meets(left, top, WARP, PATCH_ROWS);
      for (unsigned votes = __ballot_sync(ALL_LANES, touches); votes; votes &= votes - 1) {
        const Sprite sprite = batch[__ffs(votes) - 1];
        const Box box(sprite, sheet_width, sheet_height);
#pragma unroll
        for (int row = 0; row < PATCH_ROWS; row++) {
          if (!box.meets(x, top + row, 1, 1)) continue;
          const u8 *over = sheet + ((top + row - sprite.y + sprite.from_y) * sheet_width + x - sprite.x + sprite.from_x) * 4;
          const unsigned alpha = over[3];
#pragma unroll
          for (int c = 0; c < 3; c++) pixels[row][c] = (over[c] * alpha + pixels[row][c] * (255 - alpha) + 127) / 255;
        }
      }
    }

#pragma unroll
    for (int i = 0; i < PATCH_ROWS * 3; i++) {
      if (i / 3 < rows) out[((frame * height + top + i / 3) * width + x) * 3 + i % 3] = pixels[i / 3][i % 3];
    }
  }
}
