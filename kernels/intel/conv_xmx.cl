// Convolution and dense layers on Intel's XMX, by gpu/implicit_gemm.h. The weights are the
// product's first operand, so that each lane gathers its own pixels' inputs and ends with runs of
// their channels. Nothing passes through local memory. A step is 16 of the depth, and weights are
// [channel tile][step][channel][16].

#define LANE_ROWS (TILE_ROWS / GROUP_SIZE)
#define VECTORS (TILE_CHANNELS / 8)

FUNCTION uint4 load_chunk(global const half* from, int bytes, uint otherwise) {
  uint4 chunk = otherwise;
  if (bytes > 0) chunk = *(global const uint4*)from;
  return WHOLE_CHUNKS ? chunk : first_halves(chunk, bytes / 2);
}
#define LOAD_CHUNK(r, chunk) \
  load_chunk(src_data + (corners[r] + chunk_offset(chunk)), chunk_bytes(chunk, masks[r]), PADDING)

SUBGROUP_SIZE
KERNEL {
  FIND_TILE;
  const int first_row = row_tile * TILE_ROWS + thread;
  FIND_WINDOWS(LANE_ROWS, first_row, GROUP_SIZE)
  SUM_VECTOR sums[LANE_ROWS * VECTORS];
  UNROLL for (int i = 0; i < LANE_ROWS * VECTORS; ++i) sums[i] = 0;

  NO_UNROLL for (int step = 0; step < steps; ++step) {
    const int2 low = CHUNK(2 * step);
    const int2 high = CHUNK(2 * step + 1);
    uint8 columns[LANE_ROWS];
    UNROLL for (int r = 0; r < LANE_ROWS; ++r) {
      columns[r] = (uint8)(LOAD_CHUNK(r, low), LOAD_CHUNK(r, high));
    }
    UNROLL for (int v = 0; v < VECTORS; ++v) {
      const TILE tile =
          load_tile(weights_data + ((channel_tile * steps + step) * VECTORS + v) * 128);
      UNROLL for (int r = 0; r < LANE_ROWS; ++r) {
        sums[r * VECTORS + v] = multiply_tile(tile, columns[r], sums[r * VECTORS + v]);
      }
    }
  }

  UNROLL for (int i = 0; i < LANE_ROWS * VECTORS; ++i) {
    const int row = first_row + i / VECTORS * GROUP_SIZE;
    const int channel = channel_tile * TILE_CHANNELS + i % VECTORS * 8;
    if (row < rows && channel < channels) {
#if INTEGER_SUMS
      const VALUE sum = convert_float8(sums[i]) * load_vector_sum_scales(channel);
#else
      const VALUE sum = sums[i];
#endif
      FINISH(row, channel, sum + load_vector_bias(channel))
    }
  }
}
