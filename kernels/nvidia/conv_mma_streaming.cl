// Convolution on tensor cores for layers that memory limits, with no local memory and no barrier.
// A warp computes WARP_ROWS pixels by TILE_CHANNELS channels. Each lane loads whole chunks of 8
// channels straight into its fragments: the order of the depth is free, and the weights are packed
// to match. They are few, and come from L1.

KERNEL {
  WARP_STATE;
  const int lane_id = get_local_id(0) % 32;
  const int rows = samples * dst_rows;
  const int first_row =
      (over_channel_tiles(GROUP_ID) * (GROUP_SIZE / 32) + LOCAL_ID / 32) * WARP_ROWS;
  const int channel_tile = modulo_channel_tiles(GROUP_ID);

  int corners[WARP_ROWS / 8];
  uint masks[WARP_ROWS / 8];
  UNROLL for (int i = 0; i < WARP_ROWS / 8; ++i) {
    const int row = min(first_row + 8 * i + lane_id / 4, rows - 1);
    FIND_WINDOW(row, corners[i], masks[i]);
  }
  global const uint4* weights =
      (global const uint4*)weights_data + channel_tile * steps * 4 * TILE_CHANNELS + lane_id;

  float4 sums[WARP_ROWS / 16][TILE_CHANNELS / 8];
  UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {
    UNROLL for (int n = 0; n < TILE_CHANNELS / 8; ++n) sums[m][n] = 0.0f;
  }

  // The loads of STEPS_AT_ONCE steps are all under way before the first is used.
  NO_UNROLL for (int step = 0; step < steps; step += STEPS_AT_ONCE) {
    uint4 inputs[STEPS_AT_ONCE][WARP_ROWS / 8];
    UNROLL for (int s = 0; s < STEPS_AT_ONCE; ++s) {
      const int2 chunk = CHUNK(4 * (step + s) + lane_id % 4);
      UNROLL for (int i = 0; i < WARP_ROWS / 8; ++i) {
        inputs[s][i] = 0;
        if (chunk_bytes(chunk, masks[i]) != 0) {
          inputs[s][i] =
              *(global const uint4*)(src_data + (src_offset + corners[i] + chunk_offset(chunk)));
        }
      }
    }
    UNROLL for (int k = 0; k < 2 * STEPS_AT_ONCE; ++k) {
      UNROLL for (int n = 0; n < TILE_CHANNELS / 16; ++n) {
        const uint4 factors = weights[2 * (k * TILE_CHANNELS + 16 * n)];
        UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {
          const uint4 upper = inputs[k / 2][2 * m];
          const uint4 lower = inputs[k / 2][2 * m + 1];
          const uint4 fragment = k % 2 == 0 ? (uint4)(upper.x, lower.x, upper.y, lower.y)
                                            : (uint4)(upper.z, lower.z, upper.w, lower.w);
          sums[m][2 * n] = multiply_add(fragment, factors.lo, sums[m][2 * n]);
          sums[m][2 * n + 1] = multiply_add(fragment, factors.hi, sums[m][2 * n + 1]);
        }
      }
    }
    weights += STEPS_AT_ONCE * 4 * TILE_CHANNELS;
  }

  FINISH_WARP_TILE(sums, WARP_ROWS / 16, TILE_CHANNELS / 8, first_row,
                   channel_tile * TILE_CHANNELS);
}
