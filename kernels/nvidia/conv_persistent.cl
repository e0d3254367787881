// The tiles of nvidia/warpgroup_tiles.h, by one group on each multiprocessor. Its first warpgroup
// only loads, and runs ahead as far as the ring allows, across the ends of tiles. The others form
// TEAMS teams of TEAM_WARPS warps, which take the tiles in turn: one multiplies while another
// finishes.
//
// `count` numbers the group's steps through all its tiles. A stage is FULL when its operands are
// in, and FREE when they have been used. A team's TURN comes when the team before has started its
// last step.

#define FULL(count) (mbarriers_start + 8 * ((count) % STAGES))
#define FREE(count) (FULL(count) + 8 * STAGES)
#define TURN(team) (mbarriers_start + 8 * (2 * STAGES + (team)))
#define LAP(count) ((count) / STAGES)

#define FOR_TILES(first, apart)                                                      \
  NO_UNROLL for (int tile_number = GROUP_ID + (first) * groups; tile_number < tiles; \
                 tile_number += (apart) * groups)
#define FOR_STEPS NO_UNROLL for (int step = 0; step < steps; ++step, ++count)

#define LOAD_STEP                                                                            \
  if (thread == 0) {                                                                         \
    if (keeps_weights && LAP(count) > 0) {                                                   \
      arrive_if(FULL(count), true);                                                          \
    } else {                                                                                 \
      arrive_with_bulk_copy(                                                                 \
          FULL(count), ring_start + 16 * WEIGHT_SLOT(count),                                 \
          (global const uint4*)weights_data + (channel_tile * steps + step) * WEIGHT_CHUNKS, \
          16 * WEIGHT_CHUNKS);                                                               \
    }                                                                                        \
  }                                                                                          \
  if (modulo_block_steps(count) == 0) LOAD_INPUTS(over_block_steps(step), INPUT_SLOT(count)) \
  arrive_after_copies(FULL(count))

KERNEL {
  local uint4 ring[RING_CHUNKS + STAGES + TEAMS] __attribute__((aligned(1024)));
  const SHARED_POINTER ring_start = shared_pointer(ring);
  const SHARED_POINTER mbarriers_start = ring_start + 16 * RING_CHUNKS;
  leave_registers_for(1);
  FIND_THREAD;
  const int groups = get_num_groups(0);
  const int tiles = (samples * sample_rows + TILE_ROWS - 1) / TILE_ROWS * channel_tiles;
  // Then each stage is always given the same weights.
  const bool keeps_weights = steps_divide_stages && modulo_channel_tiles(groups) == 0;
  const uint warpgroup = same_in_warp(thread / 128);
  const uint team = (warpgroup - 1) / (TEAM_WARPS / 4);
  const uint first_row = (warpgroup - 1) % (TEAM_WARPS / 4) * 64 * ROW_TILES;
  uint count = 0;

#ifdef PTX_EMULATED
  // A CPU's work-items cannot wait for each other at will, so there they all go step by step.
  FOR_TILES(0, 1) {
    const bool is_own = warpgroup > 0 && tile_number / groups % TEAMS == team;
    PLACE_TILE(tile_number);
    PREPARE_INPUTS;
    START_SUMS
    FOR_STEPS {
      if (warpgroup == 0) {
        LOAD_STEP;
      }
      BARRIER;
      if (is_own) {
        START_STEP_PRODUCTS(count);
        ADD_STEP_MOMENTS(count)
      }
      BARRIER;
    }
    COMBINE_MOMENTS(2 * ROW_TILES)
    if (is_own) {
      FINISH_SUMS
    }
  }
#else
  if (thread < STAGES) {
    init_mbarrier(FULL(thread), LOADERS + 1);
    init_mbarrier(FREE(thread), TEAM_WARPS);
  }
  if (thread < TEAMS) init_mbarrier(TURN(thread), TEAM_WARPS);
  publish_to_products();
  BARRIER;

  if (warpgroup == 0) {
    shrink_registers(LOADER_REGISTERS);
    FOR_TILES(0, 1) {
      PLACE_TILE(tile_number);
      PREPARE_INPUTS;
      FOR_STEPS {
        wait_for_phase(FREE(count), LAP(count) - 1);
        LOAD_STEP;
        if (step == min(steps, STAGES) - 1) {
          PREFETCH_WEIGHTS(WEIGHT_CHUNKS, STAGES)
          PREFETCH_CONSTANTS
          PREFETCH_OPERANDS
        }
      }
    }
    commit_copies();
    wait_for_copies(0);
  } else {
    grow_registers(TEAM_REGISTERS);
    count = team * steps;
    uint turn = team == 0 ? -1 : 0;
    FOR_TILES(team, TEAMS) {
      PLACE_TILE(tile_number);
      START_SUMS
      if (TEAMS > 1) wait_for_phase(TURN(team), turn++);
      FOR_STEPS {
        wait_for_phase(FULL(count), LAP(count));
        publish_to_products();
        START_STEP_PRODUCTS(count);
        if (TEAMS > 1) arrive_if(TURN((team + 1) % TEAMS), lane_id == 0 && step == steps - 1);
        ADD_STEP_MOMENTS(count)
        wait_for_products(1);
        arrive_if(FREE(count - 1), lane_id == 0 && step > 0);
      }
      COMBINE_MOMENTS(2 * ROW_TILES)
      wait_for_products(0);
      arrive_if(FREE(count - 1), lane_id == 0);
      FINISH_SUMS
      count += (TEAMS - 1) * steps;
    }
  }
#endif
}
