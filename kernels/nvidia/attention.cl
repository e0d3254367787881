// Attention on tensor cores; see op::Attention. A warp takes WARP_ROWS queries of one head, and its
// group walks through the keys and values, TILE_KEYS at a time, in STAGES buffers of local memory.
// The scores never leave the registers: the sums so far are scaled down whenever a larger score
// turns up. KEY_DEPTH and VALUE_DEPTH are D and E, padded to multiples of 16. An attention_*.h file
// gives the two products, and the SLOT of 16 bytes where they want each chunk of a row.

#define KEY_SLOTS (TILE_KEYS * PITCH(KEY_DEPTH))
#define STAGE_SLOTS (KEY_SLOTS + TILE_KEYS * PITCH(VALUE_DEPTH))
#define ROW_TILES (WARP_ROWS / 16)
#define LOG2_E 1.44269504f
#define LOWEST_SCORE -1e38f

// The lane's part of 16 x 16 halves, from its pairs in every 8 x 8.
#define FRAGMENT(pairs, m, k)                                                 \
  ((uint4)(pairs[2 * (m)][k], pairs[2 * (m) + 1][k], pairs[2 * (m)][(k) + 1], \
           pairs[2 * (m) + 1][(k) + 1]))
// Its sum for row i, and for column `j` of its pair in product n.
#define OF_ROW(sums, i, n, j) sums[(i) / 2][4 * (n) + (i) % 2 * 2 + (j)]

#if IN_WINDOWS
#define TOKEN_AT(name, token) \
  (name##_at + load_##name##_places(window_at + min((int)(token), key_count - 1)))
#else
#define TOKEN_AT(name, token) (name##_at + (token) * name##_step)
#endif

#define LOAD_ROWS(name, first_key, to, depth)                                          \
  UNROLL for (int pass = 0; pass < TILE_KEYS * (depth) / 8; pass += GROUP_SIZE) {      \
    const uint row = (pass + thread) / ((depth) / 8);                                  \
    const uint chunk = (pass + thread) % ((depth) / 8);                                \
    const int key = (first_key) + row;                                                 \
    if (pass + GROUP_SIZE <= TILE_KEYS * (depth) / 8 || row < TILE_KEYS) {             \
      copy_async(ring_start + 16 * ((to) + SLOT(row, chunk, depth)),                   \
                 name##_data + (name##_offset + TOKEN_AT(name, key) + 8 * (int)chunk), \
                 key < key_count && 8 * chunk < name##_depth ? 16 : 0, false);         \
    }                                                                                  \
  }
#define START_LOADS(first_key, stage)                                            \
  if ((first_key) < key_count) {                                                 \
    LOAD_ROWS(keys, first_key, (stage) * STAGE_SLOTS, KEY_DEPTH)                 \
    LOAD_ROWS(values, first_key, (stage) * STAGE_SLOTS + KEY_SLOTS, VALUE_DEPTH) \
  }                                                                              \
  commit_copies()

// Folds a value over the four lanes that share a row.
#define COMBINE_QUAD(x, combine)                      \
  UNROLL for (int apart = 1; apart < 4; apart *= 2) { \
    const float other = swap_lanes(x, apart);         \
    x = combine(x, other);                            \
  }
#define plus(a, b) ((a) + (b))

// Scores become powers of 2. Where the scale keeps their order, that is left to the exponent's FMA.
#if HAS_BIAS || !SCALE_IS_POSITIVE
#define LATE_SCALE 1.0f
#else
#define LATE_SCALE (scale * LOG2_E)
#endif

KERNEL {
  local uint4 ring[STAGES * STAGE_SLOTS] __attribute__((aligned(1024)));
  WARP_STATE;
  const SHARED_POINTER ring_start = shared_pointer(ring);
#ifdef RESIDENT_GROUPS
  leave_registers_for(RESIDENT_GROUPS);
#endif
  const uint thread = get_local_id(0);
  const uint lane_id = thread % 32;
  LOCATE(over_query_tiles(GROUP_ID));
  NO_UNROLL for (int i = 0; i < max(STAGES - 1, 1); ++i) { START_LOADS(i * TILE_KEYS, i); }

  // The lane's rows are top_row + 8 i, and its columns are the pair at `column` in every 8.
  const int top_row =
      (modulo_query_tiles(GROUP_ID) * (GROUP_SIZE / 32) + thread / 32) * WARP_ROWS + lane_id / 4;
  const int column = lane_id % 4 * 2;
  uint queries[2 * ROW_TILES][KEY_DEPTH / 8];
  float largest[2 * ROW_TILES];
  float totals[2 * ROW_TILES];
  float sums[ROW_TILES][VALUE_DEPTH / 2];
  UNROLL for (int i = 0; i < 2 * ROW_TILES; ++i) {
    const int at = TOKEN_AT(queries, min(top_row + 8 * i, query_count - 1)) + column;
    UNROLL for (int k = 0; k < KEY_DEPTH / 8; ++k) {
      queries[i][k] =
          load_halves_or_zero(queries_data + (queries_offset + at) + 8 * k, 8 * k < keys_depth);
    }
    largest[i] = 2.0f * LOWEST_SCORE;
    totals[i] = 0.0f;
    UNROLL for (int n = 0; n < VALUE_DEPTH / 4; ++n) OF_ROW(sums, i, n / 2, n % 2) = 0.0f;
  }

  // With one stage, one tile holds all the keys.
  NO_UNROLL for (int first_key = 0; first_key < (STAGES == 1 ? 1 : key_count);
                 first_key += TILE_KEYS) {
    const uint stage = (uint)first_key / TILE_KEYS % STAGES;
#if HAS_BIAS
    float shifts[ROW_TILES][TILE_KEYS / 2];
    UNROLL for (int i = 0; i < 2 * ROW_TILES; ++i) {
      const int at = bias_at + min(top_row + 8 * i, query_count - 1) * bias_step;
      UNROLL for (int n = 0; n < TILE_KEYS / 8; ++n) {
        const int key = first_key + 8 * n + column;
#if BIAS_IN_PAIRS
        const VALUE pair = load_vector_bias(at + min(key, (key_count - 1) & ~1));
#else
        const VALUE pair = (VALUE)(load_bias(at + min(key, key_count - 1) * bias_key_step),
                                   load_bias(at + min(key + 1, key_count - 1) * bias_key_step));
#endif
        OF_ROW(shifts, i, n, 0) = pair.x;
        OF_ROW(shifts, i, n, 1) = pair.y;
      }
    }
#endif
    wait_for_copies(STAGES == 1 ? 0 : STAGES - 2);
    PUBLISH_LOADS();
    BARRIER;
#if STAGES > 1
    START_LOADS(first_key + (STAGES - 1) * TILE_KEYS, (stage + STAGES - 1) % STAGES);
#endif

    float scores[ROW_TILES][TILE_KEYS / 2];
    MULTIPLY_KEYS(scores, queries, stage * STAGE_SLOTS)
    UNROLL for (int m = 0; m < ROW_TILES; ++m) {
      UNROLL for (int j = 0; j < TILE_KEYS / 2; ++j) {
#if HAS_BIAS
        scores[m][j] = scores[m][j] * (scale * LOG2_E) + fmax(shifts[m][j] * LOG2_E, LOWEST_SCORE);
#elif !SCALE_IS_POSITIVE
        scores[m][j] *= scale * LOG2_E;
#endif
      }
    }
    if (first_key + TILE_KEYS > key_count) {
      UNROLL for (int m = 0; m < ROW_TILES; ++m) {
        UNROLL for (int j = 0; j < TILE_KEYS / 2; ++j) {
          if (j / 4 * 8 + j % 2 >= key_count - first_key - column) scores[m][j] = -UNBOUNDED;
        }
      }
    }

    uint shares[2 * ROW_TILES][TILE_KEYS / 8];
    UNROLL for (int i = 0; i < 2 * ROW_TILES; ++i) {
      float best = fmax(OF_ROW(scores, i, 0, 0), OF_ROW(scores, i, 0, 1));
      UNROLL for (int n = 1; n < TILE_KEYS / 8; ++n) {
        best = fmax(best, fmax(OF_ROW(scores, i, n, 0), OF_ROW(scores, i, n, 1)));
      }
      COMBINE_QUAD(best, fmax)
      best = fmax(best * LATE_SCALE, largest[i]);
      const float fade = approximate_exp2(largest[i] - best);
      largest[i] = best;
      totals[i] *= fade;
      UNROLL for (int n = 0; n < TILE_KEYS / 8; ++n) {
        const float2 share =
            (float2)(approximate_exp2(OF_ROW(scores, i, n, 0) * LATE_SCALE - best),
                     approximate_exp2(OF_ROW(scores, i, n, 1) * LATE_SCALE - best));
        totals[i] += share.x + share.y;
        shares[i][n] = pack_halves(share);
      }
#if STAGES > 1
      UNROLL for (int n = 0; n < VALUE_DEPTH / 4; ++n) OF_ROW(sums, i, n / 2, n % 2) *= fade;
#endif
    }
    MULTIPLY_VALUES(sums, shares, stage * STAGE_SLOTS + KEY_SLOTS)
  }

  UNROLL for (int i = 0; i < 2 * ROW_TILES; ++i) {
    COMBINE_QUAD(totals[i], plus)
    const float factor = 1.0f / totals[i];
    const int row = top_row + 8 * i;
    const int at = TOKEN_AT(dst, row);
    UNROLL for (int n = 0; n < VALUE_DEPTH / 8; ++n) {
      const VALUE result = (VALUE)(OF_ROW(sums, i, n, 0), OF_ROW(sums, i, n, 1)) * factor;
      if (row < query_count && 8 * n < channels) {
        STORE_CHANNELS(at, 8 * n + column, result)
      }
    }
  }
}
