// Inputs for nvidia/staged.h, loaded once for all the taps of a window.
//
// The padded pictures form one long run of cells, `grid_width` to a line and `grid_height` lines to
// a sample. A tap of the tile is then the same run of cells, shifted. The rows for cells of the
// padding are computed and dropped. With strides, a cell is stride_y by stride_x pixels, whose
// channels follow each other in the depth.

#define PREPARE_INPUTS
// A loader's warp has a scheduler to itself, and only its own instructions to hide latency with.
#ifdef TEAMS
#define UNROLL_CELLS _Pragma("unroll 4")
#else
#define UNROLL_CELLS _Pragma("unroll 2")
#endif
#define TAP_SHIFT(tap) ((tap) + over_cell_taps_across(tap) * (grid_width - cell_taps_across))

#define OUTPUT_ROW(row) \
  CELL_PIXEL((row) + row_tile * TILE_ROWS, over_grid_width((row) + row_tile * TILE_ROWS))
#define CELL_PIXEL(cell, line)                                                          \
  (modulo_grid_width(cell) < out_width && modulo_grid_height(line) < out_height         \
       ? (over_grid_height(line) * out_height + modulo_grid_height(line)) * out_width + \
             modulo_grid_width(cell)                                                    \
       : rows)

#define LOAD_INPUTS(block, to)                                                                 \
  {                                                                                            \
    const int number = (block) * STEP_CHUNKS + thread % STEP_CHUNKS;                           \
    const int pixel = over_tap_chunks(number);                                                 \
    const int channel = 8 * modulo_tap_chunks(number);                                         \
    const int top = over_cell_width(pixel) - pad_y;                                            \
    const int left = modulo_cell_width(pixel) - pad_x;                                         \
    const int bytes = pixel < stride_y * stride_x ? 2 * min(depth - channel, 8) : 0;           \
    const int end = row_tile * TILE_ROWS + patch_cells;                                        \
    SHARED_POINTER slot = ring_start + 16 * ((to) + OWN_SLOT);                                 \
    UNROLL_CELLS for (int cell = row_tile * TILE_ROWS + thread / STEP_CHUNKS; cell < end;      \
                      cell += PASS_ROWS, slot += 16 * LOADERS) {                               \
      const int line = over_grid_width(cell);                                                  \
      const int sample = over_grid_height(line);                                               \
      const int y = modulo_grid_height(line) * stride_y + top;                                 \
      const int x = modulo_grid_width(cell) * stride_x + left;                                 \
      const bool inside = uint_less(y, in_height) & uint_less(x, in_width) & sample < samples; \
      copy_inputs(slot,                                                                        \
                  src_data + (source + channel + sample * src_sample_stride +                  \
                              (y * in_width + x) * src_row_stride),                            \
                  inside ? bytes : 0, false);                                                  \
    }                                                                                          \
  }
