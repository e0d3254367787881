// Declares `sums`: one VALUE of channels of a depthwise convolution, for TILE_Y by TILE_X output
// pixels, which share the inputs that they read. The filter is [block][tap][FILTER_BLOCK channels].
// The window is a constant, so that every loop unrolls and each input is loaded once.

#define PATCH_Y ((TILE_Y - 1) * STRIDE_Y + (WINDOW_Y - 1) * DILATION_Y + 1)
#define PATCH_X ((TILE_X - 1) * STRIDE_X + (WINDOW_X - 1) * DILATION_X + 1)

// AMD's compiler would put off all products until the last load, and then spill the inputs.
#ifdef __AMDGCN__
#define COMPUTE_BY_NOW(value) __asm__ volatile("" : "+v"(value))
#else
#define COMPUTE_BY_NOW(value)
#endif

#define DEPTHWISE_SUMS(sums, image_at, first_y, first_x, channel)                              \
  int left = (first_x) * STRIDE_X - pad_x;                                                     \
  int filter_at =                                                                              \
      ((channel) & -FILTER_BLOCK) * WINDOW_Y * WINDOW_X + ((channel) & (FILTER_BLOCK - 1));    \
  VALUE sums[TILE_Y * TILE_X];                                                                 \
  UNROLL for (int i = 0; i < TILE_Y * TILE_X; ++i) sums[i] = load_vector_filter_bias(channel); \
  UNROLL for (int patch_y = 0; patch_y < PATCH_Y; ++patch_y) {                                 \
    int y = (first_y) * STRIDE_Y - pad_y + patch_y;                                            \
    int at = (image_at) + (y * in_width + left) * src_row_stride + (channel);                  \
    UNROLL for (int i = 0; i < TILE_Y * TILE_X; ++i) COMPUTE_BY_NOW(sums[i]);                  \
    VALUE inputs[PATCH_X];                                                                     \
    UNROLL for (int i = 0; i < PATCH_X; ++i) {                                                 \
      bool inside = uint_less(y, in_height) && uint_less(left + i, in_width);                  \
      inputs[i] = load_vector_or_zero_src(at + i * src_row_stride, inside);                    \
    }                                                                                          \
    UNROLL for (int tile_y = 0; tile_y < TILE_Y; ++tile_y) {                                   \
      int reach = patch_y - tile_y * STRIDE_Y;                                                 \
      if (reach < 0 || reach % DILATION_Y != 0 || reach / DILATION_Y >= WINDOW_Y) continue;    \
      UNROLL for (int tap_x = 0; tap_x < WINDOW_X; ++tap_x) {                                  \
        int tap = reach / DILATION_Y * WINDOW_X + tap_x;                                       \
        VALUE weight = load_vector_filter(filter_at + tap * FILTER_BLOCK);                     \
        UNROLL for (int x = 0; x < TILE_X; ++x) {                                              \
          sums[tile_y * TILE_X + x] += inputs[x * STRIDE_X + tap_x * DILATION_X] * weight;     \
        }                                                                                      \
      }                                                                                        \
    }                                                                                          \
  }
