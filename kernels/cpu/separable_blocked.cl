// A depthwise convolution and the pointwise one after it, for CPUs. A work-item filters
// `chunk_rows` pixels into an array that stays in its core's cache, and multiplies that by
// blocked.h.

KERNEL {
  const int chunk_start = GROUP_ID * chunk_rows;
  const int chunk_end = min(chunk_start + chunk_rows, samples * dst_rows);
  VALUE filtered[FILTERED_VECTORS];  // [pixel][vector], with room for a last tile's excess.

  for (int row = chunk_start; row < chunk_end;) {
    const int line = over_out_width(row);
    const int first_x = modulo_out_width(row);
    const int top = modulo_out_height(line) * STRIDE_Y - pad_y;
    const int left = first_x * STRIDE_X - pad_x;
    global const float* const image =
        src_data + src_offset + src_row(over_out_height(line) * in_height * in_width);
    // The border is dealt with here, so that the loop over the channels has no branch.
    global const float* patch[WINDOW_Y][PATCH_X];
    UNROLL for (int tap_y = 0; tap_y < WINDOW_Y; ++tap_y) {
      const int y = top + tap_y * DILATION_Y;
      const int columns = uint_less(y, in_height) ? in_width : 0;
      global const float* const first = image + (y * in_width + left) * src_row_stride;
      UNROLL for (int i = 0; i < PATCH_X; ++i) {
        patch[tap_y][i] = uint_less(left + i, columns) ? first + i * src_row_stride : zeros_data;
      }
    }
    for (size_t vector = 0; vector < vectors; ++vector) {
      VALUE sums[TILE_X];
      UNROLL for (int x = 0; x < TILE_X; ++x) sums[x] = vload16(vector, filter_bias_data);
      UNROLL for (int tap = 0; tap < WINDOW_Y * WINDOW_X; ++tap) {
        const VALUE weight = vload16(vector * WINDOW_Y * WINDOW_X + tap, filter_data);
        UNROLL for (int x = 0; x < TILE_X; ++x) {
          sums[x] +=
              weight *
              vload16(vector, patch[tap / WINDOW_X][x * STRIDE_X + tap % WINDOW_X * DILATION_X]);
        }
      }
      UNROLL for (int x = 0; x < TILE_X; ++x) {
        filtered[(row - chunk_start + x) * vectors + vector] = sums[x];
      }
    }
    row += min(TILE_X, out_width - first_x);
  }
  const int filled = (chunk_end - chunk_start) * vectors;
  for (int i = 0; i < filled; ++i) filtered[i] = activate(filtered[i]);
  // Whole tiles, so that rows need no clamp: LLVM would redo that in the innermost loop, and spill.
  for (int i = filled; i < chunk_rows * vectors; ++i) filtered[i] = 0.0f;

  for (int block = 0; block < blocks; ++block) {
    global const float* const weights = weights_data + (size_t)block * depth * BLOCK_CHANNELS;
    Lookahead ahead = look_ahead(weights + depth * BLOCK_CHANNELS, chunk_rows / TILE_ROWS);
    for (int first_row = chunk_start; first_row < chunk_end; first_row += TILE_ROWS) {
      START_TILE(sums, block)
      const float* inputs[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
        inputs[r] = (const float*)&filtered[(first_row - chunk_start + r) * vectors];
      }
      accumulate(sums, inputs, weights, depth, &ahead);
      FINISH_TILE(sums, block, first_row, chunk_end)
    }
  }
}
