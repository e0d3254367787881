// Convolution and dense layers on tensor cores: FP16 products, FP32 sums. A group computes
// TILE_ROWS pixels by TILE_CHANNELS channels, split among its warps WARPS_ACROSS wide. TILE_DEPTH
// of the depth at a time streams through a ring of STAGES buffers in local memory, by asynchronous
// copies. Weights are [channel tile][16 of depth][16 channels][lane][8 halves]: just as lanes need
// them.

#define WARP_ROWS (TILE_ROWS / (GROUP_SIZE / 32 / WARPS_ACROSS))
#define WARP_CHANNELS (TILE_CHANNELS / WARPS_ACROSS)
#define STEP_CHUNKS (TILE_DEPTH / 8)
#define INPUT_CHUNKS (TILE_ROWS * STEP_CHUNKS)
#define WEIGHT_CHUNKS (TILE_CHANNELS * STEP_CHUNKS)
#define STAGE_CHUNKS (INPUT_CHUNKS + WEIGHT_CHUNKS)
#define PASS_ROWS (GROUP_SIZE / STEP_CHUNKS)
#define PASSES (TILE_ROWS / PASS_ROWS)

// Spreads the same chunk of 8 neighbouring rows over all the banks.
#define SWIZZLED(row, chunk) \
  ((row) * STEP_CHUNKS + ((chunk) ^ (row) / (8 / STEP_CHUNKS) % STEP_CHUNKS))

// The next step's chunk is looked up at once, so that its latency hides behind this step's work.
#define START_COPIES(step, stage)                                                               \
  if ((step) < steps) {                                                                         \
    const SHARED_POINTER to = ring_start + 16 * (stage) * STAGE_CHUNKS;                         \
    UNROLL for (int pass = 0; pass < PASSES; ++pass) {                                          \
      copy_async(to + 16 * (input_slot + pass * GROUP_SIZE),                                    \
                 src_data + (src_offset + corners[pass] + chunk_offset(chunk)),                 \
                 chunk_bytes(chunk, masks[pass]), !POINTWISE);                                  \
    }                                                                                           \
    chunk = CHUNK(((step) + 1) * STEP_CHUNKS + thread % STEP_CHUNKS);                           \
    UNROLL for (int i = 0; i < WEIGHT_CHUNKS; i += GROUP_SIZE) {                                \
      if (i + GROUP_SIZE <= WEIGHT_CHUNKS || i + thread < WEIGHT_CHUNKS) {                      \
        copy_async(to + 16 * (INPUT_CHUNKS + i + thread), weights + (step) * WEIGHT_CHUNKS + i, \
                   16, STAGES == 1);                                                            \
      }                                                                                         \
    }                                                                                           \
  }                                                                                             \
  commit_copies()

KERNEL {
  local uint4 ring[STAGES * STAGE_CHUNKS] __attribute__((aligned(128)));
  WARP_STATE;
  const SHARED_POINTER ring_start = shared_pointer(ring);
  const uint thread = get_local_id(0);
  const uint lane_id = thread % 32;
  const uint warp_row = thread / 32 / WARPS_ACROSS * WARP_ROWS;
  const uint warp_channel = thread / 32 % WARPS_ACROSS * WARP_CHANNELS;
  const int rows = samples * dst_rows;
  const int first_row = over_channel_tiles(GROUP_ID) * TILE_ROWS;
  const int channel_tile = modulo_channel_tiles(GROUP_ID);

  int corners[PASSES];
  uint masks[PASSES];
  UNROLL for (int pass = 0; pass < PASSES; ++pass) {
    const int row = min(first_row + (int)(thread / STEP_CHUNKS) + pass * PASS_ROWS, rows - 1);
    FIND_WINDOW(row, corners[pass], masks[pass]);
  }
  const uint input_slot = SWIZZLED(thread / STEP_CHUNKS, thread % STEP_CHUNKS);
  global const uint4* const weights =
      (global const uint4*)weights_data + channel_tile * steps * WEIGHT_CHUNKS + thread;
  int2 chunk = CHUNK(thread % STEP_CHUNKS);

  float4 sums[WARP_ROWS / 16][WARP_CHANNELS / 8];
  UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {
    UNROLL for (int n = 0; n < WARP_CHANNELS / 8; ++n) sums[m][n] = 0.0f;
  }

  UNROLL for (int step = 0; step < max(STAGES - 1, 1); ++step) { START_COPIES(step, step); }
  int stage = 0;
  NO_UNROLL for (int step = 0; step < (STAGES == 1 ? 1 : steps); ++step) {
    wait_for_copies(STAGES > 2 ? STAGES - 2 : 0);
    BARRIER;
#if STAGES > 1
    START_COPIES(step + STAGES - 1, stage == 0 ? STAGES - 1 : stage - 1);
#endif
    UNROLL for (int k = 0; k < TILE_DEPTH / 16; ++k) {
      const uint slot =
          stage * STAGE_CHUNKS + SWIZZLED(warp_row + lane_id % 16, 2 * k + lane_id / 16);
      uint4 inputs[WARP_ROWS / 16];
      UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {
        inputs[m] = load_matrices(ring_start + 16 * (slot + 16 * m * STEP_CHUNKS));
      }
      UNROLL for (int n = 0; n < WARP_CHANNELS / 16; ++n) {
        const uint4 factors = ring[stage * STAGE_CHUNKS + INPUT_CHUNKS +
                                   2 * (k * TILE_CHANNELS + warp_channel + 16 * n) + lane_id];
        UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {
          sums[m][2 * n] = multiply_add(inputs[m], factors.lo, sums[m][2 * n]);
          sums[m][2 * n + 1] = multiply_add(inputs[m], factors.hi, sums[m][2 * n + 1]);
        }
      }
    }
    stage = stage == STAGES - 1 ? 0 : stage + 1;
  }

  FINISH_WARP_TILE(sums, WARP_ROWS / 16, WARP_CHANNELS / 8, first_row + warp_row,
                   channel_tile * TILE_CHANNELS + warp_channel);
}
