// What the tensor-core kernels add to gpu/implicit_gemm.h: prefetches, and how a warp's sums become
// results.

#define MATRIX_LANES 32
// So many work-items, from the first on, fetch the operands.
#ifndef LOADERS
#define LOADERS GROUP_SIZE
#endif

#if FILLS_PADDING
#define copy_inputs(to, from, bytes, cached) copy_or_fill(to, from, (bytes) != 0, padding)
#else
#define copy_inputs copy_async
#endif

// A large model's weights come from device memory, and a step would wait for each. So one group
// asks for all that its channels need, from `first_step` on.
#define PREFETCH_WEIGHTS(step_chunks, first_step)                                                \
  if (row_tile == 0) {                                                                           \
    NO_UNROLL for (int i = (first_step) * (step_chunks) + 8 * thread; i < steps * (step_chunks); \
                   i += 8 * LOADERS) {                                                           \
      prefetch_line((global const uint4*)weights_data +                                          \
                    (channel_tile * steps * (step_chunks) + i));                                 \
    }                                                                                            \
  }

// The epilogue would wait for these, as they come from device memory too.
#if NORMALIZES || INTEGER_SUMS
#if NORMALIZES
#define CHANNEL_FACTORS (weight_totals_data + weight_totals_offset)
#else
#define CHANNEL_FACTORS (sum_scales_data + sum_scales_offset)
#endif
#define PREFETCH_CONSTANTS                                                                       \
  if (thread < TILE_CHANNELS / 16) {                                                             \
    prefetch_line_to_l1(CHANNEL_FACTORS + (channel_tile * TILE_CHANNELS + 16 * thread));         \
    prefetch_line_to_l1(bias_data + bias_offset + (channel_tile * TILE_CHANNELS + 16 * thread)); \
  }
#else
#define PREFETCH_CONSTANTS
#endif

// A large residual has left the cache, and the epilogue would wait for it with nothing else to do.
#ifdef OPERAND_RUN
#define fetch_early prefetch_line
#define OPERAND_RUNS ((TILE_CHANNELS + OPERAND_RUN - 1) / OPERAND_RUN)
#define PREFETCH_OPERANDS                                                                \
  if (rows * channels > (4 << 20)) {                                                     \
    NO_UNROLL for (uint i = thread; i < TILE_ROWS * OPERAND_RUNS; i += LOADERS) {        \
      const int row = OUTPUT_ROW((int)(i / OPERAND_RUNS));                               \
      const int channel = channel_tile * TILE_CHANNELS + i % OPERAND_RUNS * OPERAND_RUN; \
      if (row < rows && channel < channels) {                                            \
        FETCH_OPERANDS(row, channel)                                                     \
      }                                                                                  \
    }                                                                                    \
  }
#else
#define PREFETCH_OPERANDS
#endif

// The host orders the weights' columns so that a lane's sums from WIDTH / 2 neighbouring products
// are WIDTH neighbouring channels: results go from registers to memory in whole vectors.
#if WIDTH == 16
#define ROW_OF(s, part)                                                                      \
  (SUM_VECTOR)((s)[0].part, (s)[1].part, (s)[2].part, (s)[3].part, (s)[4].part, (s)[5].part, \
               (s)[6].part, (s)[7].part)
#elif WIDTH == 8
#define ROW_OF(s, part) (SUM_VECTOR)((s)[0].part, (s)[1].part, (s)[2].part, (s)[3].part)
#elif WIDTH == 4
#define ROW_OF(s, part) (SUM_VECTOR)((s)[0].part, (s)[1].part)
#else
#define ROW_OF(s, part) (s)[0].part
#endif

// The lane's channel in product `tile`, of those from `first_channel` on.
#define LANE_CHANNEL(first_channel, tile)                                            \
  ((int)((first_channel) + (tile) / (WIDTH / 2) * 4 * WIDTH + lane_id % 4 * WIDTH) + \
   (tile) % (WIDTH / 2) * 2)
// What the bias adds to that product, unless NORMALIZE adds it later.
#if NORMALIZES || INTEGER_SUMS
#define LANE_BIAS(table, first_channel, tile) ((SUM4)0)
#else
#define LANE_BIAS(table, first_channel, tile) ((table)[LANE_CHANNEL(first_channel, tile) / 2].xyxy)
#endif
#define BIAS_PAIRS ((global const float2*)bias_data)

// Without a branch, the loads of all the epilogues' operands can be under way together.
#if HALF_RESULT && STORE_VECTORS && !STORE_LANES
#define STORE_RESULT(at, channel, x, wanted) \
  store_packed_if(dst_data + (dst_offset + (at) + (channel)), pack_vector(x), wanted)
#elif BYTE_RESULT && WIDTH >= 4 && STORE_VECTORS && !STORE_LANES
#define STORE_RESULT(at, channel, x, wanted) \
  store_packed_if(dst_data + (dst_offset + (at) + (channel)), levels_of_dst(x), wanted)
#else
#define STORE_RESULT(at, channel, x, wanted) \
  if (wanted) {                              \
    STORE_CHANNELS(at, channel, x)           \
  }
#endif

// Where each channel has a scale and a bias to apply, those of a whole row would fill the
// registers.
#if INTEGER_SUMS || NORMALIZES || SCALES_CHANNELS
#define FOR_ROWS_AND_VECTORS(row_count, column_tiles)                 \
  UNROLL for (int tile = 0; tile < (column_tiles); tile += WIDTH / 2) \
      UNROLL for (int i = 0; i < (row_count); ++i)
#else
#define FOR_ROWS_AND_VECTORS(row_count, column_tiles) \
  UNROLL for (int i = 0; i < (row_count); ++i)        \
      UNROLL for (int tile = 0; tile < (column_tiles); tile += WIDTH / 2)
#endif

// The lane's row `i` and its vector of channels from product `tile` on. A warp's products are 16 x
// 8; their rows start at `first_row` of the group's tile and lie `apart`. OUTPUT_ROW gives their
// places, or at least `rows` if they have none.
#define FIND_RESULT(first_row, apart, first_channel)                            \
  const int tile_row = (first_row) + i / 2 * (apart) + i % 2 * 8 + lane_id / 4; \
  const int place = OUTPUT_ROW(tile_row);                                       \
  const int row = min(place, rows - 1);                                         \
  const int channel = LANE_CHANNEL(first_channel, tile);                        \
  const int operand_channel = min(channel, (channels - 1) & -WIDTH)

// Where registers are to spare, a residual is loaded into them while the products run.
#if HOLDS_RESIDUAL
#define LOAD_RESIDUAL(row_tiles, column_tiles, first_row, apart, first_channel)           \
  HALVES residual[2 * (row_tiles)][(column_tiles) / (WIDTH / 2)];                         \
  FOR_ROWS_AND_VECTORS(2 * (row_tiles), column_tiles) {                                   \
    FIND_RESULT(first_row, apart, first_channel);                                         \
    residual[i][tile / (WIDTH / 2)] = load_uint4_now(LAST_OPERAND(row, operand_channel)); \
  }
#define RESULT_OF(x) \
  EPILOGUE_WITH(x, row, operand_channel, unpack_vector(residual[i][tile / (WIDTH / 2)]))
#else
#define LOAD_RESIDUAL(row_tiles, column_tiles, first_row, apart, first_channel)
#define RESULT_OF(x) EPILOGUE(x, row, operand_channel)
#endif

// `sums` is [row_tiles][column_tiles] products.
#define FINISH_WARP_TILE(sums, row_tiles, column_tiles, first_row, apart, first_channel) \
  FOR_ROWS_AND_VECTORS(2 * (row_tiles), column_tiles) {                                  \
    FIND_RESULT(first_row, apart, first_channel);                                        \
    const int row_start = dst_row(row);                                                  \
    const SUM_VECTOR sum =                                                               \
        i % 2 == 0 ? ROW_OF(sums[i / 2] + tile, lo) : ROW_OF(sums[i / 2] + tile, hi);    \
    const VALUE result = RESULT_OF(NORMALIZE(sum, i, channel));                          \
    STORE_RESULT(row_start, channel, result, place < rows && channel < channels);        \
  }
