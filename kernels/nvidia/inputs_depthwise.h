// Inputs for nvidia/staged.h that are computed on the way: a depthwise convolution and its
// activation. A work-item takes one VALUE of channels for a run of TILE_Y pixels down the picture.
// The tile's rows are the first pixels of its RUNS runs, then their second ones, and so on.

#define STEP_VECTORS (TILE_DEPTH / WIDTH)
#define RUNS (GROUP_SIZE / STEP_VECTORS)

#define PREPARE_INPUTS                                                                \
  const int own_run =                                                                 \
      min(row_tile * RUNS + (int)(thread / STEP_VECTORS), samples * sample_runs - 1); \
  const int own_band = over_out_width(own_run);                                       \
  const int image_at = src_row(over_bands(own_band) * in_height * in_width);          \
  const int first_y = modulo_bands(own_band) * TILE_Y;                                \
  const int first_x = modulo_out_width(own_run)

#define OUTPUT_ROW(row) \
  RUN_PIXEL((int)((uint)(row) % RUNS) + row_tile * RUNS, (int)((uint)(row) / RUNS))
#define RUN_PIXEL(run, down)                                                           \
  BAND_PIXEL(over_out_width(run), modulo_bands(over_out_width(run)) * TILE_Y + (down), \
             modulo_out_width(run))
#define BAND_PIXEL(band, y, x) \
  ((y) < out_height ? (over_bands(band) * out_height + (y)) * out_width + (x) : rows)

// The channels past the last may hold anything, and must become zeros.
#if !RAGGED_DEPTH
#define WITHIN_DEPTH(x, channel) ((channel) < depth ? pack_vector(x) : (HALVES)0)
#else
constant int lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
#define WITHIN_DEPTH(x, channel) \
  pack_vector(select(splat(0.0f), x, PASTE(vload, WIDTH)(0, lane_numbers) < depth - (channel)))
#endif

#define LOAD_INPUTS(block, to)                                                          \
  {                                                                                     \
    const uint in_step = thread % STEP_VECTORS * WIDTH;                                 \
    const int wanted = (block) * TILE_DEPTH + in_step;                                  \
    const int channel = min(wanted, (depth - 1) & -WIDTH);                              \
    DEPTHWISE_SUMS(filtered, image_at, first_y, first_x, channel)                       \
    UNROLL for (int i = 0; i < TILE_Y; ++i) {                                           \
      const uint slot = (to) + SWIZZLED(i * RUNS + thread / STEP_VECTORS, in_step / 8); \
      ((local HALVES*)(ring + slot))[in_step % 8 / WIDTH] =                             \
          WITHIN_DEPTH(activate(filtered[i]), wanted);                                  \
    }                                                                                   \
  }
