// Any convolution or dense layer, with no local memory. An item is TILE_ROWS output pixels by
// TILE_VECTORS vectors of one group's channels. Weights are [group][tap][input channel][output
// channel], the last padded to whole tiles. With VECTOR_DEPTH, inputs are read WIDTH at a time.

#define TILE_CHANNELS (TILE_VECTORS * WIDTH)
#if VECTOR_DEPTH
#define DEPTH_STEP WIDTH
#define load_depth_or_zero load_vector_or_zero_src
#else
#define DEPTH_STEP 1
#define load_depth_or_zero(at, wanted) splat((wanted) ? load_src(at) : 0.0f)
#endif

KERNEL {
  FOR_EACH_OUTER(outer) {
    int sample_number = over_outer_count(outer);
    int first_row = sample_number * dst_rows + modulo_outer_count(outer) * TILE_ROWS;
    int end_row = (sample_number + 1) * dst_rows;
    int image_at[TILE_ROWS];
    int top[TILE_ROWS];
    int left[TILE_ROWS];
    UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
      int row = min(first_row + r, end_row - 1);
      int line = over_out_width(row);
      image_at[r] = src_row(over_out_height(line) * in_height * in_width);
      top[r] = modulo_out_height(line) * stride_y - pad_y;
      left[r] = modulo_out_width(row) * stride_x - pad_x;
    }

    FOR_EACH_INNER(tile) {
      int group = over_group_tiles(tile);
      int in_group = modulo_group_tiles(tile) * TILE_CHANNELS;
      int weights_stride = group_tiles * TILE_CHANNELS;
      int weights_at = group * window_y * window_x * depth * weights_stride + in_group;
      VALUE sums[TILE_ROWS * TILE_VECTORS];
      UNROLL for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) {
        sums[i] = load_vector_bias(tile * TILE_CHANNELS + i % TILE_VECTORS * WIDTH);
      }

      for (int tap_y = 0; tap_y < window_y; ++tap_y) {
        for (int tap_x = 0; tap_x < window_x; ++tap_x) {
          int at[TILE_ROWS];  // Negative in the padding.
          UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
            int y = top[r] + tap_y * dilation_y;
            int x = left[r] + tap_x * dilation_x;
            bool inside = y >= 0 && y < in_height && x >= 0 && x < in_width;
            at[r] = inside ? src_offset + image_at[r] + (y * in_width + x) * src_row_stride : -1;
          }
          for (int k = group * depth; k < (group + 1) * depth; k += DEPTH_STEP) {
            VALUE inputs[TILE_ROWS];
            UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
              inputs[r] = load_depth_or_zero(at[r] - src_offset + k, at[r] >= 0);
            }
            UNROLL for (int lane = 0; lane < DEPTH_STEP; ++lane) {
              UNROLL for (int v = 0; v < TILE_VECTORS; ++v) {
                VALUE weight = load_vector_weights(weights_at + v * WIDTH);
                UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
                  sums[r * TILE_VECTORS + v] += lane_of(inputs[r], lane) * weight;
                }
              }
              weights_at += weights_stride;
            }
          }
        }
      }

      UNROLL for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) {
        int row = first_row + i / TILE_VECTORS;
        int offset = in_group + i % TILE_VECTORS * WIDTH;
        if (row < end_row && offset < group_channels) {
          FINISH(row, group * group_channels + offset, sums[i]);
        }
      }
    }
  }
}
