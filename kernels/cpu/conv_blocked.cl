// Convolution and dense layers for CPUs, by blocked.h. A work-item takes `chunk_rows` pixels by
// `chunk_blocks` blocks of channels, sized so that its inputs stay in the cache.

KERNEL {
  const int rows = samples * dst_rows;
  const int chunk_start = over_block_chunks(GROUP_ID) * chunk_rows;
  const int chunk_end = min(chunk_start + chunk_rows, rows);
  const int first_block = modulo_block_chunks(GROUP_ID) * chunk_blocks;

  const int passes = (chunk_end - chunk_start + TILE_ROWS - 1) / TILE_ROWS;

  for (int block = first_block; block < min(first_block + chunk_blocks, blocks); ++block) {
    global const float* const src = src_data + src_offset + over_group_blocks(block) * depth;
    global const float* const weights =
        weights_data + (size_t)block * window_y * window_x * depth * BLOCK_CHANNELS;
    Lookahead ahead = look_ahead(weights + window_y * window_x * depth * BLOCK_CHANNELS, passes);
    for (int first_row = chunk_start; first_row < chunk_end; first_row += TILE_ROWS) {
      // A block's rows lie too far apart for the processor to foresee them.
      if (blocks >= 8) {
        UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
          fetch_early(dst_data + dst_offset + dst_row(first_row + r) + block * BLOCK_CHANNELS);
          FETCH_OPERANDS(first_row + r, block * BLOCK_CHANNELS)
        }
      }
      START_TILE(sums, block)
      global const float* inputs[TILE_ROWS];

#if POINTWISE
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
        inputs[r] = src + src_row(min(first_row + r, rows - 1));
      }
      accumulate(sums, inputs, weights, depth, &ahead);
#else
      int corner[TILE_ROWS];
      int top[TILE_ROWS];
      int left[TILE_ROWS];
      bool interior = true;
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
        const int row = min(first_row + r, rows - 1);
        const int line = over_out_width(row);
        top[r] = modulo_out_height(line) * stride_y - pad_y;
        left[r] = modulo_out_width(row) * stride_x - pad_x;
        corner[r] = src_row(over_out_height(line) * in_height * in_width) +
                    (top[r] * in_width + left[r]) * src_row_stride;
        interior &= top[r] >= 0 && top[r] + (window_y - 1) * dilation_y < in_height &&
                    left[r] >= 0 && left[r] + (window_x - 1) * dilation_x < in_width;
      }
      // Away from the border, a row of the window is often one run of memory. That is what makes a
      // first layer, with its three channels, fast.
      const int run_taps = interior && dilation_x * src_row_stride == depth ? window_x : 1;
      for (int tap_y = 0; tap_y < window_y; ++tap_y) {
        for (int tap_x = 0; tap_x < window_x; tap_x += run_taps) {
          const int down = tap_y * dilation_y;
          const int across = tap_x * dilation_x;
          global const float* const tap = src + (down * in_width + across) * src_row_stride;
          UNROLL for (int r = 0; r < TILE_ROWS; ++r) inputs[r] = tap + corner[r];
          if (!interior) {
            UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
              if (!uint_less(top[r] + down, in_height) || !uint_less(left[r] + across, in_width)) {
                inputs[r] = zeros_data;
              }
            }
          }
          accumulate(sums, inputs, weights + (tap_y * window_x + tap_x) * depth * BLOCK_CHANNELS,
                     run_taps * depth, &ahead);
        }
      }
#endif

      FINISH_TILE(sums, block, first_row, chunk_end)
    }
  }
}
