// Convolution and dense layers on tensor cores: FP16 products and FP32 sums, or integers. The
// group's tile is split among its warps, WARPS_ACROSS wide. The depth streams through a ring of
// STAGES buffers, by asynchronous copies. Weights are [channel tile][16 of depth][16
// channels][lane][8 halves]: just as lanes need them.

#define WARP_ROWS (TILE_ROWS / (GROUP_SIZE / 32 / WARPS_ACROSS))
#define WARP_CHANNELS (TILE_CHANNELS / WARPS_ACROSS)
#define INPUT_CHUNKS (TILE_ROWS * STEP_CHUNKS)
#define WEIGHT_CHUNKS (TILE_CHANNELS * STEP_CHUNKS)
#define STAGE_CHUNKS (INPUT_CHUNKS + WEIGHT_CHUNKS)
#define CACHE_INPUTS true

// Loads run AHEAD steps ahead. If that is STAGES, the ring holds the whole depth.
#define START_LOADS(step, stage)                                               \
  if ((step) < steps) {                                                        \
    LOAD_WEIGHTS(step, (stage) * STAGE_CHUNKS + INPUT_CHUNKS, AHEAD == STAGES) \
    LOAD_INPUTS(step, (stage) * STAGE_CHUNKS)                                  \
  }                                                                            \
  commit_copies()

KERNEL {
  local uint4 ring[STAGES * STAGE_CHUNKS] __attribute__((aligned(128)));
  const SHARED_POINTER ring_start = shared_pointer(ring);
  FIND_TILE;
  const uint warp_row = thread / 32 / WARPS_ACROSS * WARP_ROWS;
  const uint warp_channel = thread / 32 % WARPS_ACROSS * WARP_CHANNELS;
  const int first_channel = channel_tile * TILE_CHANNELS + warp_channel;
  PREPARE_INPUTS;
  UNROLL for (int step = 0; step < AHEAD; ++step) { START_LOADS(step, step); }
  PREFETCH_CONSTANTS
  PREFETCH_OPERANDS

  SUM4 sums[WARP_ROWS / 16][WARP_CHANNELS / 8];
  UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {
    UNROLL for (int n = 0; n < WARP_CHANNELS / 8; ++n) {
      sums[m][n] = LANE_BIAS(BIAS_PAIRS, first_channel, n);
    }
  }

  CLEAR_MOMENTS(WARP_ROWS / 8)
  int stage = 0;
  NO_UNROLL for (int step = 0; step < (STAGES == 1 ? 1 : steps); ++step) {
    wait_for_copies(AHEAD - 1);
    BARRIER;
#if AHEAD < STAGES
    START_LOADS(step + AHEAD, stage == 0 ? STAGES - 1 : stage - 1);
#else
    commit_copies();
#endif
    UNROLL for (int k = 0; k < TILE_DEPTH / 16; ++k) {
      const uint slot =
          stage * STAGE_CHUNKS + SWIZZLED(warp_row + lane_id % 16, 2 * k + lane_id / 16);
      uint4 inputs[WARP_ROWS / 16];
      UNROLL for (int m = 0; m < WARP_ROWS / 16; ++m) {
        inputs[m] = load_matrices(ring_start + 16 * (slot + 16 * m * STEP_CHUNKS));
        ADD_MOMENTS(2 * m, inputs[m].x, inputs[m].z)
        ADD_MOMENTS(2 * m + 1, inputs[m].y, inputs[m].w)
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

  COMBINE_MOMENTS(WARP_ROWS / 8)
  FINISH_WARP_TILE(sums, WARP_ROWS / 16, WARP_CHANNELS / 8, warp_row, 16, first_channel);
}
