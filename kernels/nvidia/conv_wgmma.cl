// One tile of nvidia/warpgroup_tiles.h for each group. All its work-items load, AHEAD steps ahead,
// and all multiply. With OVERLAP, a step's products run on into the next step.

#define START_LOADS(step)                                                                    \
  if ((step) < steps) {                                                                      \
    LOAD_WEIGHTS(step, WEIGHT_SLOT(step), false)                                             \
    if (modulo_block_steps(step) == 0) LOAD_INPUTS(over_block_steps(step), INPUT_SLOT(step)) \
  }                                                                                          \
  commit_copies()

KERNEL {
  local uint4 ring[RING_CHUNKS] __attribute__((aligned(1024)));
  const SHARED_POINTER ring_start = shared_pointer(ring);
  leave_registers_for(RESIDENT_GROUPS);
  FIND_TILE;
  const uint first_row = thread / 128 * 64 * ROW_TILES;
  PREPARE_INPUTS;
  NO_UNROLL for (int step = 0; step < AHEAD; ++step) { START_LOADS(step); }
  PREFETCH_WEIGHTS(WEIGHT_CHUNKS, AHEAD)
  PREFETCH_CONSTANTS
  PREFETCH_OPERANDS

  START_SUMS
  NO_UNROLL for (int step = 0; step < steps; ++step) {
    wait_for_copies(AHEAD - 1);
    publish_to_products();
    BARRIER;
    START_STEP_PRODUCTS(step);
#if AHEAD < STAGES
    START_LOADS(step + AHEAD);
#else
    commit_copies();
#endif
    ADD_STEP_MOMENTS(step)
    wait_for_products(OVERLAP);
  }
  COMBINE_MOMENTS(2 * ROW_TILES)
  wait_for_products(0);
  FINISH_SUMS
}
