// Convolution on tensor cores for layers that memory limits, with no staging.
// A warp computes WARP_ROWS pixels by TILE_CHANNELS channels. The weights are few, and come from
// L1.

KERNEL {
#if STORE_WHOLE_ROWS
  // Rows that are not aligned take single elements, which only a whole warp stores quickly.
  local float2 results[TILE_ROWS][TILE_CHANNELS / 2 + 4];
#endif
  FIND_TILE;
  const int warp_row = thread / 32 * WARP_ROWS;
  const int first_channel = channel_tile * TILE_CHANNELS;
  FIND_WINDOWS(WARP_ROWS / 8, OUTPUT_ROW(warp_row + lane_id / 4), 8)
  global const uint4* weights = LANE_WEIGHTS;
  CLEAR_SUMS(sums)

  // The loads of STEPS_AT_ONCE steps are all under way before the first is used.
  NO_UNROLL for (int step = 0; step < steps; step += STEPS_AT_ONCE) {
    uint4 inputs[STEPS_AT_ONCE][WARP_ROWS / 8];
    UNROLL for (int s = 0; s < STEPS_AT_ONCE; ++s) LOAD_STEP(inputs[s], step + s, true);
    UNROLL for (int s = 0; s < STEPS_AT_ONCE; ++s) {
      MULTIPLY_STEP(sums, inputs[s], weights + s * STEP_WEIGHTS, 32);
    }
    weights += STEPS_AT_ONCE * STEP_WEIGHTS;
  }

  UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {
    UNROLL for (int n = 0; n < TILE_CHANNELS / 8; ++n) {
      sums[m][n] += LANE_BIAS(BIAS_PAIRS, first_channel, n);
    }
  }
  COMBINE_MOMENTS(WARP_ROWS / 8)
#if !STORE_WHOLE_ROWS
  FINISH_WARP_TILE(sums, WARP_ROWS / 16, TILE_CHANNELS / 8, warp_row, 16, first_channel);
#else
  UNROLL for (int i = 0; i < WARP_ROWS / 8; ++i) {
    const int tile_row = warp_row + 8 * i + lane_id / 4;
    UNROLL for (int n = 0; n < TILE_CHANNELS / 8; ++n) {
      const int row = min(OUTPUT_ROW(tile_row), rows - 1);
      const int channel = min(LANE_CHANNEL(first_channel, n), (channels - 1) & -WIDTH);
      results[tile_row][4 * n + lane_id % 4] = EPILOGUE(
          NORMALIZE(i % 2 == 0 ? sums[i / 2][n].lo : sums[i / 2][n].hi, i, channel), row, channel);
    }
  }
  BARRIER;
  _Pragma("unroll 4") for (int tile_row = warp_row; tile_row < warp_row + WARP_ROWS; ++tile_row) {
    const int row = OUTPUT_ROW(tile_row);
    UNROLL for (int first = 0; first < TILE_CHANNELS; first += 32) {
      const int column = first + lane_id;
      if (row < rows && column < min(TILE_CHANNELS, channels - first_channel)) {
        store_dst(dst_row(row) + first_channel + column, ((local float*)results[tile_row])[column]);
      }
    }
  }
#endif
}
