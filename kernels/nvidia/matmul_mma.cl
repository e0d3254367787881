// Stacked products of two activations on tensor cores. A group of four warps computes TILE by TILE
// of one product, TILE_DEPTH of the depth at a time. The columns of b are contiguous. a has any
// strides, so its lanes fetch their fragments element by element, through L1.

#define TILE 64
#define TILE_DEPTH 64
#define PITCH (TILE / 8 + 1)  // In slots of 16 bytes; odd, to spread rows over the banks.

KERNEL {
  local uint4 ring[TILE_DEPTH * PITCH];
  WARP_STATE;
  const SHARED_POINTER ring_start = shared_pointer(ring);
  const int lane_id = get_local_id(0) % 32;
  const int band = over_column_tiles(GROUP_ID);
  LOCATE(over_row_tiles(band));
  const int first_column = modulo_column_tiles(GROUP_ID) * TILE;
  const int top_row = modulo_row_tiles(band) * TILE + LOCAL_ID / 32 * 16 + lane_id / 4;
  float4 sums[TILE / 8];
  UNROLL for (int n = 0; n < TILE / 8; ++n) sums[n] = 0.0f;

  NO_UNROLL for (int first = 0; first < depth; first += TILE_DEPTH) {
    BARRIER;
    UNROLL for (int pass = 0; pass < TILE_DEPTH; pass += GROUP_SIZE / 8) {
      const int k = pass + LOCAL_ID / 8;
      const int column = first_column + LOCAL_ID % 8 * 8;
      copy_async(ring_start + 16 * (k * PITCH + LOCAL_ID % 8),
                 b_data + (b_offset + b_at + (first + k) * b_depth_stride + column),
                 first + k < depth && column < channels ? 16 : 0, false);
    }
    commit_copies();
    uint pairs[TILE_DEPTH / 8][2];
    UNROLL for (int i = 0; i < TILE_DEPTH / 4; ++i) {
      const int k = first + i / 2 * 8 + lane_id % 4 * 2;
      global const ushort* from =
          (global const ushort*)a_data +
          (a_offset + a_at + min(top_row + i % 2 * 8, rows - 1) * a_row_stride +
           k * a_depth_stride);
      const uint second = k + 1 < depth ? from[a_depth_stride] : 0u;
      pairs[i / 2][i % 2] = (k < depth ? from[0] : 0u) | second << 16;
    }
    wait_for_copies(0);
    BARRIER;
    UNROLL for (int k = 0; k < TILE_DEPTH / 8; k += 2) {
      const uint4 fragment = (uint4)(pairs[k][0], pairs[k][1], pairs[k + 1][0], pairs[k + 1][1]);
      UNROLL for (int n = 0; n < TILE / 8; n += 2) {
        const uint4 factors = load_matrices_transposed(
            ring_start + 16 * ((8 * k + lane_id % 16) * PITCH + n + lane_id / 16));
        sums[n] = multiply_add(fragment, factors.lo, sums[n]);
        sums[n + 1] = multiply_add(fragment, factors.hi, sums[n + 1]);
      }
    }
  }

  UNROLL for (int i = 0; i < TILE / 4; ++i) {
    const int row = top_row + i % 2 * 8;
    const int column = first_column + i / 2 * 8 + lane_id % 4 * 2;
    const VALUE sum = i % 2 == 0 ? sums[i / 2].lo : sums[i / 2].hi;
    if (row < rows && column < channels) {
      STORE_CHANNELS(dst_at + row * dst_row_stride, column, sum)
    }
  }
}
