// Inputs for nvidia/staged.h: every row's chunks are copied from wherever its window lies.

#define PASSES (TILE_ROWS / PASS_ROWS)
#define PREPARE_INPUTS FIND_WINDOWS(PASSES, OUTPUT_ROW(thread / STEP_CHUNKS), PASS_ROWS)
#define OUTPUT_ROW(row) (row_tile * TILE_ROWS + (row))

#define LOAD_INPUTS(block, to)                                                  \
  {                                                                             \
    const int number = (block) * STEP_CHUNKS + thread % STEP_CHUNKS;            \
    const int2 chunk = CHUNK(number);                                           \
    UNROLL for (int pass = 0; pass < PASSES; ++pass) {                          \
      copy_inputs(ring_start + 16 * ((to) + OWN_SLOT) + 16 * pass * LOADERS,    \
                  src_data + (corners[pass] + chunk_offset(chunk)),             \
                  chunk_bytes(chunk, masks[pass]), CACHE_INPUTS && !POINTWISE); \
    }                                                                           \
  }
