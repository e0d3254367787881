// A tile of a convolution or dense layer on Hopper's asynchronous products, which read both
// operands from local memory. Each warpgroup of 128 work-items takes ROW_TILES x 64 rows of it from
// `first_row` on, and all its channels. A step is STEP_TAPS taps of one block of inputs. `ring`
// holds INPUT_STAGES blocks and the weights of STAGES steps, which are [channel
// tile][step][tap][channel] [depth], SWIZZLED.

#define INPUT_CHUNKS (INPUT_ROWS * STEP_CHUNKS)
#define TAP_CHUNKS (TILE_CHANNELS * STEP_CHUNKS)
#define WEIGHT_CHUNKS (STEP_TAPS * TAP_CHUNKS)
#define CACHE_INPUTS false

// Gathered inputs hold the taps in their depth, so that each step has a block of its own.
#ifndef TAP_SHIFT
#define TAP_SHIFT(tap) 0
#define over_block_steps(step) (step)
#define modulo_block_steps(step) 0
#endif

#define INPUT_SLOT(step) ((uint)over_block_steps(step) % INPUT_STAGES * INPUT_CHUNKS)
#define WEIGHT_SLOT(step) (INPUT_STAGES * INPUT_CHUNKS + (uint)(step) % STAGES * WEIGHT_CHUNKS)
#define RING_CHUNKS (INPUT_STAGES * INPUT_CHUNKS + STAGES * WEIGHT_CHUNKS)

#define START_SUMS                                                                                 \
  const int first_channel = channel_tile * TILE_CHANNELS;                                          \
  SUM sums[ROW_TILES][TILE_CHANNELS / 2];                                                          \
  UNROLL for (int m = 0; m < ROW_TILES; ++m) {                                                     \
    UNROLL for (int i = 0; i < TILE_CHANNELS / 2; ++i) {                                           \
      const SUM4 bias = LANE_BIAS(BIAS_PAIRS, first_channel, i / 4);                               \
      sums[m][i] = i % 2 == 0 ? bias.x : bias.y;                                                   \
    }                                                                                              \
    pin_sums(sums[m]);                                                                             \
  }                                                                                                \
  LOAD_RESIDUAL(ROW_TILES, TILE_CHANNELS / 8, first_row + thread / 32 % 4 * 16, 64, first_channel) \
  CLEAR_MOMENTS(2 * ROW_TILES)

#define START_STEP_PRODUCTS(step)                                                                 \
  start_products();                                                                               \
  UNROLL for (int tap = 0; tap < STEP_TAPS; ++tap) {                                              \
    const uint row = first_row + TAP_SHIFT(modulo_block_steps(step) * STEP_TAPS + tap);           \
    UNROLL for (int chunk = 0; chunk < STEP_CHUNKS; chunk += 2) {                                 \
      UNROLL for (int m = 0; m < ROW_TILES; ++m) {                                                \
        multiply_add_async(sums[m], ring_start,                                                   \
                           INPUT_SLOT(step) + row * STEP_CHUNKS + (64 * m * STEP_CHUNKS + chunk), \
                           WEIGHT_SLOT(step) + (tap * TAP_CHUNKS + chunk));                       \
      }                                                                                           \
    }                                                                                             \
  }                                                                                               \
  commit_products()

// A row's chunks may come in any order, and this one has no bank conflicts.
#if NORMALIZES
#define ADD_STEP_MOMENTS(step)                                                                    \
  UNROLL for (int i = 0; i < 4 * ROW_TILES; ++i) {                                                \
    const uint row = first_row + thread / 32 % 4 * 16 + i / 4 * 64 + i / 2 % 2 * 8 + lane_id / 4; \
    const uint4 chunk = ring[INPUT_SLOT(step) + row * STEP_CHUNKS + (lane_id % 8 ^ i % 2 * 4)];   \
    ADD_CHUNK_MOMENTS(i / 2, chunk)                                                               \
  }
#else
#define ADD_STEP_MOMENTS(step)
#endif

// Once all products have ended.
#define FINISH_SUMS                                                                              \
  SUM4 products[ROW_TILES][TILE_CHANNELS / 8];                                                   \
  UNROLL for (int m = 0; m < ROW_TILES; ++m) {                                                   \
    pin_sums(sums[m]);                                                                           \
    UNROLL for (int n = 0; n < TILE_CHANNELS / 8; ++n) {                                         \
      products[m][n] =                                                                           \
          (SUM4)(sums[m][4 * n], sums[m][4 * n + 1], sums[m][4 * n + 2], sums[m][4 * n + 3]);    \
    }                                                                                            \
  }                                                                                              \
  FINISH_WARP_TILE(products, ROW_TILES, TILE_CHANNELS / 8, first_row + thread / 32 % 4 * 16, 64, \
                   first_channel)
