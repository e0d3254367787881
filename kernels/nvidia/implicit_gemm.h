// A convolution as a matrix product, for the tensor-core kernels: row = output pixel, column =
// output channel, depth = (tap, input channel) in chunks of 8 channels.
//
// The window is data, so that one binary serves them all. For each chunk, `chunks` holds its
// distance from the window's corner, with the number of channels that it lacks in the low 3 bits,
// and the bits of a window mask that must be set for it to lie inside the picture.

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
  corner = src_row(row);               \
  mask = 0
#define CHUNK(number) ((int2)(8 * (number), 0))
#define chunk_offset(chunk) (chunk).x
#define chunk_bytes(chunk, mask) (2 * clamp(depth - (chunk).x, 0, 8))
#else
#define FIND_WINDOW(row, corner, mask)                               \
  {                                                                  \
    const int line = over_out_width(row);                            \
    const int top = modulo_out_height(line) * stride_y - pad_y;      \
    const int left = modulo_out_width(row) * stride_x - pad_x;       \
    corner = src_row(over_out_height(line) * in_height * in_width) + \
             (top * in_width + left) * src_row_stride;               \
    mask = taps_inside(top, window_y, dilation_y, in_height) |       \
           taps_inside(left, window_x, dilation_x, in_width) << 16;  \
  }
#define CHUNK(number) ((global const int2*)chunks_data)[number]
#define chunk_offset(chunk) ((chunk).x & ~7)
#define chunk_bytes(chunk, mask) ((~(mask) & (uint)(chunk).y) == 0 ? 16 - 2 * ((chunk).x & 7) : 0)
#endif

// The host orders the weights' columns so that a lane's sums from WIDTH / 2 neighbouring products
// are WIDTH neighbouring channels: results go from registers to memory in whole vectors.
#if WIDTH == 8
#define UPPER_ROW(s) (VALUE)((s)[0].lo, (s)[1].lo, (s)[2].lo, (s)[3].lo)
#define LOWER_ROW(s) (VALUE)((s)[0].hi, (s)[1].hi, (s)[2].hi, (s)[3].hi)
#elif WIDTH == 4
#define UPPER_ROW(s) (VALUE)((s)[0].lo, (s)[1].lo)
#define LOWER_ROW(s) (VALUE)((s)[0].hi, (s)[1].hi)
#else
#define UPPER_ROW(s) (s)[0].lo
#define LOWER_ROW(s) (s)[0].hi
#endif

// `sums` is [row_tiles][column_tiles] products of 16 x 8, from (first_row, first_channel) on. The
// epilogues of a column come first and unconditionally, so that their operands' loads overlap.
#define FINISH_WARP_TILE(sums, row_tiles, column_tiles, first_row, first_channel)       \
  UNROLL for (int tile = 0; tile < (column_tiles); tile += WIDTH / 2) {                 \
    const int channel = (first_channel) + 8 * tile + LOCAL_ID % 4 * WIDTH;              \
    if (channel < channels) {                                                           \
      const VALUE bias = load_vector_bias(channel);                                     \
      const int top_row = (first_row) + LOCAL_ID % 32 / 4;                              \
      VALUE results[2 * (row_tiles)];                                                   \
      UNROLL for (int i = 0; i < 2 * (row_tiles); ++i) {                                \
        const VALUE sum =                                                               \
            i % 2 == 0 ? UPPER_ROW(sums[i / 2] + tile) : LOWER_ROW(sums[i / 2] + tile); \
        const int row = min(top_row + 8 * i, rows - 1);                                 \
        results[i] = EPILOGUE(sum + bias, row, channel);                                \
      }                                                                                 \
      UNROLL for (int i = 0; i < 2 * (row_tiles); ++i) {                                \
        const int row = top_row + 8 * i;                                                \
        if (row < rows) {                                                               \
          STORE_CHANNELS(dst_row(row), channel, results[i])                             \
        }                                                                               \
      }                                                                                 \
    }                                                                                   \
  }
