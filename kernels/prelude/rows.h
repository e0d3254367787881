// The last step of every kernel whose output is rows of `channels` values. The host says whether
// whole vectors can be stored (up to `dst_writable` channels), single lanes must be, or both.

// Stores the VALUE `x` from channel `channel` on, in the row that starts at `at`.
#if !STORE_LANES
#define STORE_CHANNELS(at, channel, x) store_vector_dst((at) + (channel), x);
#else
#define STORE_CHANNELS(at, channel, x)                                                            \
  if (STORE_VECTORS != 0 && (channel) + WIDTH <= dst_writable) {                                  \
    store_vector_dst((at) + (channel), x);                                                        \
  } else {                                                                                        \
    UNROLL_LANES for (int lane = STORE_HALF(at, channel, x); lane < LANES_END(channel); ++lane) { \
      if ((channel) + lane < channels) {                                                          \
        store_dst((at) + ((channel) + lane) * dst_channel_stride, lane_of(x, lane));              \
      }                                                                                           \
    }                                                                                             \
  }
#endif

// A GPU can only index a vector in registers with a constant.
#if ON_CPU
#define UNROLL_LANES NO_UNROLL
#define LANES_END(channel) min(WIDTH, channels - (channel))
#else
#define UNROLL_LANES UNROLL
#define LANES_END(channel) WIDTH
#endif

// Stores the first 8 lanes of 16 as a vector if they fit, and gives the number that it stored.
#ifdef SIXTEEN_FLOATS
#define STORE_HALF(at, channel, x) \
  ((channel) + 8 > dst_writable    \
       ? 0                         \
       : (vstore8((x).lo, 0, dst_data + dst_offset + (at) + (channel)), 8))
#else
#define STORE_HALF(at, channel, x) 0
#endif

// Applies the epilogue to `sum`, and stores the result.
#define FINISH(row, channel, sum)                 \
  {                                               \
    VALUE finished = EPILOGUE(sum, row, channel); \
    int row_start = dst_row(row);                 \
    STORE_CHANNELS(row_start, channel, finished)  \
  }
