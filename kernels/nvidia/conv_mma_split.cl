// Convolution on tensor cores for layers with too few outputs to fill the device. All the warps of
// a group work on one small tile, and take turns through the depth, STEPS_AT_ONCE steps each. Their
// sums meet in local memory, where each warp adds up some pieces of 16 x 16, in a fixed order.

#define WARPS (GROUP_SIZE / 32)
#define WARP_ROWS TILE_ROWS
#define PIECES_ACROSS (TILE_CHANNELS / 16)
#define PIECES (TILE_ROWS / 16 * PIECES_ACROSS)

KERNEL {
  local SUM4 parts[WARPS][PIECES][2][32];
  local float2 biases[TILE_CHANNELS / 2];
#if NORMALIZES
  local float2 part_moments[WARPS][TILE_ROWS];
#endif
  FIND_TILE;
  PREFETCH_WEIGHTS(STEP_WEIGHTS, 0)
  const int warp = thread / 32;
  const float2 own_bias =
      BIAS_PAIRS[channel_tile * TILE_CHANNELS / 2 + thread % (TILE_CHANNELS / 2)];
  FIND_WINDOWS(TILE_ROWS / 8, OUTPUT_ROW(lane_id / 4), 8)
  CLEAR_SUMS(sums)

  NO_UNROLL for (int first = 0; first < steps; first += WARPS * STEPS_AT_ONCE) {
    uint4 inputs[STEPS_AT_ONCE][TILE_ROWS / 8];
    uint4 weights[STEPS_AT_ONCE][TILE_CHANNELS / 8];
    UNROLL for (int s = 0; s < STEPS_AT_ONCE; ++s) {
      const int step = first + s * WARPS + warp;
      UNROLL for (int i = 0; i < TILE_CHANNELS / 8; ++i) {
        load_or(weights[s][i], LANE_WEIGHTS + step * STEP_WEIGHTS + 32 * i, step < steps, 0);
      }
      LOAD_STEP(inputs[s], step, step < steps)
    }
    UNROLL for (int s = 0; s < STEPS_AT_ONCE; ++s) { MULTIPLY_STEP(sums, inputs[s], weights[s], 1) }
  }

  UNROLL for (int m = 0; m < TILE_ROWS / 16; ++m) {
    UNROLL for (int n = 0; n < TILE_CHANNELS / 8; ++n) {
      parts[warp][m * PIECES_ACROSS + n / 2][n % 2][lane_id] = sums[m][n];
    }
  }
#if NORMALIZES
  COMBINE_MOMENTS(TILE_ROWS / 8)
  UNROLL for (int i = 0; i < TILE_ROWS / 8; ++i) {
    if (lane_id % 4 == 0) part_moments[warp][8 * i + lane_id / 4] = moments[i];
  }
#endif
  if (thread < TILE_CHANNELS / 2) biases[thread] = own_bias;
  BARRIER;

  NO_UNROLL for (int piece = warp; piece < PIECES; piece += WARPS) {
    const int piece_channel = piece % PIECES_ACROSS * 16;
    SUM4 totals[1][2];
    UNROLL for (int n = 0; n < 2; ++n) {
      totals[0][n] = LANE_BIAS(biases, piece_channel, n);
      UNROLL for (int part = 0; part < WARPS; ++part) {
        totals[0][n] += parts[part][piece][n][lane_id];
      }
    }
#if NORMALIZES
    UNROLL for (int i = 0; i < 2; ++i) {
      moments[i] = 0.0f;
      UNROLL for (int part = 0; part < WARPS; ++part) {
        moments[i] += part_moments[part][piece / PIECES_ACROSS * 16 + 8 * i + lane_id / 4];
      }
    }
#endif
    FINISH_WARP_TILE(totals, 1, 2, piece / PIECES_ACROSS * 16, 16,
                     channel_tile * TILE_CHANNELS + piece_channel);
  }
}
