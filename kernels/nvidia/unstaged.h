// For the kernels whose lanes load whole chunks of 8 channels straight into their fragments, for
// WARP_ROWS rows. The order of the depth is free, and the weights are packed to match. A step is 32
// of the depth.

#define OUTPUT_ROW(row) (row_tile * TILE_ROWS + (row))
#define STEP_WEIGHTS (4 * TILE_CHANNELS)
#define LANE_WEIGHTS \
  ((global const uint4*)weights_data + (channel_tile * steps * STEP_WEIGHTS + (int)lane_id))

#define CLEAR_SUMS(sums)                                               \
  SUM4 sums[WARP_ROWS / 16][TILE_CHANNELS / 8];                        \
  UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {                    \
    UNROLL for (int n = 0; n < TILE_CHANNELS / 8; ++n) sums[m][n] = 0; \
  }                                                                    \
  CLEAR_MOMENTS(WARP_ROWS / 8)

#define LOAD_STEP(inputs, step, wanted)                                                        \
  {                                                                                            \
    const int number = 4 * (step) + lane_id % 4;                                               \
    const int2 chunk = CHUNK(number);                                                          \
    UNROLL for (int i = 0; i < WARP_ROWS / 8; ++i) {                                           \
      load_or(inputs[i], (global const uint4*)(src_data + (corners[i] + chunk_offset(chunk))), \
              (wanted) & chunk_bytes(chunk, masks[i]) != 0, PADDING);                          \
    }                                                                                          \
  }

// The step's fragments of weights are `apart` from each other.
#define MULTIPLY_STEP(sums, inputs, weights, apart)                                      \
  UNROLL for (int i = 0; i < WARP_ROWS / 8;                                              \
              ++i){ADD_CHUNK_MOMENTS(i, inputs[i])} UNROLL for (int k = 0; k < 2; ++k) { \
    UNROLL for (int n = 0; n < TILE_CHANNELS / 16; ++n) {                                \
      const uint4 factors = (weights)[(k * TILE_CHANNELS / 16 + n) * (apart)];           \
      UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {                                  \
        const uint4 upper = inputs[2 * m];                                               \
        const uint4 lower = inputs[2 * m + 1];                                           \
        const uint4 fragment = k == 0 ? (uint4)(upper.x, lower.x, upper.y, lower.y)      \
                                      : (uint4)(upper.z, lower.z, upper.w, lower.w);     \
        sums[m][2 * n] = multiply_add(fragment, factors.lo, sums[m][2 * n]);             \
        sums[m][2 * n + 1] = multiply_add(fragment, factors.hi, sums[m][2 * n + 1]);     \
      }                                                                                  \
    }                                                                                    \
  }
