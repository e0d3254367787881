// For the kernels whose operands pass through `ring`, in local memory, TILE_DEPTH of the depth at a
// time. A slot is 16 bytes of it. One of the inputs_*.h files says how the inputs get there:
//   PREPARE_INPUTS          once
//   LOAD_INPUTS(block, to)  starts to put that block of the depth at slot `to`, SWIZZLED
//   OUTPUT_ROW(row)         the output pixel of a row of the tile

#define STEP_CHUNKS (TILE_DEPTH / 8)
#define PASS_ROWS (LOADERS / STEP_CHUNKS)

// Spreads the same chunk of 8 neighbouring rows over all the banks, in the way that wgmma expects.
#define SWIZZLED(row, chunk) \
  ((row) * STEP_CHUNKS + ((chunk) ^ (row) / (8 / STEP_CHUNKS) % STEP_CHUNKS))
#define OWN_SLOT SWIZZLED(thread / STEP_CHUNKS, thread % STEP_CHUNKS)

// The host stores each step's WEIGHT_CHUNKS as they are to lie in local memory.
#define LOAD_WEIGHTS(step, to, cached)                                                    \
  UNROLL for (int i = 0; i < WEIGHT_CHUNKS; i += GROUP_SIZE) {                            \
    if (i + GROUP_SIZE <= WEIGHT_CHUNKS || i + thread < WEIGHT_CHUNKS) {                  \
      copy_async(ring_start + 16 * ((to) + thread) + 16 * i,                              \
                 (global const uint4*)weights_data +                                      \
                     ((channel_tile * steps + (step)) * WEIGHT_CHUNKS + (int)thread) + i, \
                 16, cached);                                                             \
    }                                                                                     \
  }
