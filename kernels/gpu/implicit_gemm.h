// A convolution as a matrix product, for the kernels of matrix units: row = output pixel, column =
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
#else
#define PADDING 0
#endif

// In a grouped convolution a tile reads only the groups that its channels belong to.
#define PLACE_TILE(number)                               \
  const int row_tile = over_channel_tiles(number);       \
  const int channel_tile = modulo_channel_tiles(number); \
  const int source =                                     \
      src_offset +                                       \
      min(over_group_channels(channel_tile * TILE_CHANNELS), last_first_group) * group_depth
#define FIND_THREAD                           \
  WARP_STATE;                                 \
  const uint thread = get_local_id(0);        \
  const uint lane_id = thread % MATRIX_LANES; \
  const int rows = samples * dst_rows
#define FIND_TILE \
  FIND_THREAD;    \
  PLACE_TILE(GROUP_ID)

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
