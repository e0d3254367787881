// A convolution as a matrix product, for the tensor-core kernels: row = output pixel, column =
// output channel, depth = (tap, input channel) in chunks of 8 channels. A group computes TILE_ROWS
// by TILE_CHANNELS of it.
//
// The window is data, so that one binary serves them all. A CHUNK is its distance from the window's
// corner, with the number of channels that it lacks in the low 3 bits, and the bits of a window
// mask that must be set for it to lie inside the picture.
//
// With INTEGER_SUMS, two bytes take the place of each half of the inputs and the weights.

#if INTEGER_SUMS
#define SUM int
#else
#define SUM float
#endif
#define SUM4 PASTE(SUM, 4)
#define SUM_VECTOR PASTE(SUM, WIDTH)

// The border of a quantised picture holds its zero point.
#if FILLS_PADDING
#define PADDING padding
#define copy_inputs(to, from, bytes, cached) copy_or_fill(to, from, (bytes) != 0, padding)
#else
#define PADDING 0
#define copy_inputs copy_async
#endif

// In a grouped convolution a tile reads only the groups that its channels belong to.
#define FIND_TILE                                          \
  WARP_STATE;                                              \
  const uint thread = get_local_id(0);                     \
  const uint lane_id = thread % 32;                        \
  const int rows = samples * dst_rows;                     \
  const int row_tile = over_channel_tiles(GROUP_ID);       \
  const int channel_tile = modulo_channel_tiles(GROUP_ID); \
  const int source =                                       \
      src_offset +                                         \
      min(over_group_channels(channel_tile * TILE_CHANNELS), last_first_group) * group_depth

// A large model's weights come from device memory, and a step would wait for each. So one group
// asks for all that its channels need, from `first_step` on.
#define PREFETCH_WEIGHTS(step_chunks, first_step)                                                \
  if (row_tile == 0) {                                                                           \
    NO_UNROLL for (int i = (first_step) * (step_chunks) + 8 * thread; i < steps * (step_chunks); \
                   i += 8 * GROUP_SIZE) {                                                        \
      prefetch_line((global const uint4*)weights_data +                                          \
                    (channel_tile * steps * (step_chunks) + i));                                 \
    }                                                                                            \
  }

// A large residual has left the cache, and the epilogue would wait for it with nothing else to do.
#ifdef OPERAND_RUN
#define fetch_early prefetch_line
#define OPERAND_RUNS ((TILE_CHANNELS + OPERAND_RUN - 1) / OPERAND_RUN)
#define PREFETCH_OPERANDS                                                                \
  if (rows * channels > (4 << 20)) {                                                     \
    NO_UNROLL for (uint i = thread; i < TILE_ROWS * OPERAND_RUNS; i += GROUP_SIZE) {     \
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

// Bit i is set if tap i, of a window of at most 16, lies inside the extent.
FUNCTION uint taps_inside(int start, int taps, int dilation, int extent) {
#if DILATED
  uint mask = 0;
  for (int tap = 0; tap < taps; ++tap)
    mask |= (uint)uint_less(start + tap * dilation, extent) << tap;
  return mask;
#else
  return (1u << clamp(extent - start, 0, taps)) - 1 & ~0u << clamp(-start, 0, 16);
#endif
}

// Sets where the window of output pixel `row` starts, and its mask: rows low, columns high.
#if POINTWISE
#define FIND_WINDOW(row, corner, mask) \
  corner = source + src_row(row);      \
  mask = 0
#define CHUNK(number) ((int2)(8 * (number), 0))
#define chunk_offset(chunk) (chunk).x
#define chunk_bytes(chunk, mask) (2 * clamp(depth - (chunk).x, 0, 8))
#else
// A window with more taps than a mask has bits has no padding, as in a patch embedding.
#if LARGE_WINDOW
#define WINDOW_MASK(top, left) 0
#define TAP_MASK(y, x) 0
#else
#define WINDOW_MASK(top, left)                         \
  (taps_inside(top, window_y, dilation_y, in_height) | \
   taps_inside(left, window_x, dilation_x, in_width) << 16)
#define TAP_MASK(y, x) (1 << (y) | 0x10000 << (x))
#endif
#define FIND_WINDOW(row, corner, mask)                                        \
  {                                                                           \
    const int line = over_out_width(row);                                     \
    const int top = modulo_out_height(line) * stride_y - pad_y;               \
    const int left = modulo_out_width(row) * stride_x - pad_x;                \
    corner = source + src_row(over_out_height(line) * in_height * in_width) + \
             (top * in_width + left) * src_row_stride;                        \
    mask = WINDOW_MASK(top, left);                                            \
  }
// A table takes fewer instructions, but one more wait for memory.
#if TABLED_CHUNKS
#define CHUNK(number) ((global const int2*)chunks_data)[number]
#else
#define CHUNK(number) TAP_CHUNK(over_tap_chunks(number), 8 * modulo_tap_chunks(number))
#define TAP_CHUNK(tap, channel)                                                                   \
  ((int2)(over_taps_across(tap) * tap_step_y + modulo_taps_across(tap) * tap_step_x + (channel) + \
              max((channel) + 8 - depth, 0),                                                      \
          over_taps_across(tap) < window_y                                                        \
              ? TAP_MASK(over_taps_across(tap), modulo_taps_across(tap))                          \
              : -1))
#endif
#define chunk_offset(chunk) ((chunk).x & ~7)
#define chunk_bytes(chunk, mask) ((~(mask) & (uint)(chunk).y) == 0 ? 16 - 2 * ((chunk).x & 7) : 0)
#endif

// The windows of `count` rows, `apart` from each other. Rows past the last repeat it.
#define FIND_WINDOWS(count, first, apart)                           \
  int corners[count];                                               \
  uint masks[count];                                                \
  UNROLL for (int i = 0; i < (count); ++i) {                        \
    const int row = min((int)(first) + i * (int)(apart), rows - 1); \
    FIND_WINDOW(row, corners[i], masks[i]);                         \
  }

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

// `sums` is [row_tiles][column_tiles] products of 16 x 8, whose rows start at `first_row` of the
// group's tile and lie `apart`. OUTPUT_ROW gives their places, or at least `rows` if they have
// none.
#define FINISH_WARP_TILE(sums, row_tiles, column_tiles, first_row, apart, first_channel)    \
  UNROLL for (int i = 0; i < 2 * (row_tiles); ++i) {                                        \
    const int tile_row = (first_row) + i / 2 * (apart) + i % 2 * 8 + lane_id / 4;           \
    const int place = OUTPUT_ROW(tile_row);                                                 \
    const int row = min(place, rows - 1);                                                   \
    const int row_start = dst_row(row);                                                     \
    UNROLL for (int tile = 0; tile < (column_tiles); tile += WIDTH / 2) {                   \
      const int channel = LANE_CHANNEL(first_channel, tile);                                \
      const SUM_VECTOR sum =                                                                \
          i % 2 == 0 ? ROW_OF(sums[i / 2] + tile, lo) : ROW_OF(sums[i / 2] + tile, hi);     \
      const VALUE result =                                                                  \
          EPILOGUE(NORMALIZE(sum, i, channel), row, min(channel, (channels - 1) & -WIDTH)); \
      STORE_RESULT(row_start, channel, result, place < rows && channel < channels);         \
    }                                                                                       \
  }
