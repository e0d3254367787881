// Attention on tensor cores; see op::Attention. A warp takes WARP_ROWS queries of one head, and its
// group walks through the keys and values, TILE_KEYS at a time, in STAGES buffers of local memory.
// The scores never leave the registers: the sums so far are scaled down whenever a larger score
// turns up. KEY_DEPTH and VALUE_DEPTH are D and E, padded to multiples of 16.

// In slots of 16 bytes. An odd pitch spreads neighbouring rows over all the banks.
#define KEY_PITCH (KEY_DEPTH / 8 + 1)
#define VALUE_PITCH (VALUE_DEPTH / 8 + 1)
#define STAGE_CHUNKS (TILE_KEYS * (KEY_PITCH + VALUE_PITCH))
#define ROW_TILES (WARP_ROWS / 16)
#define LOG2_E 1.44269504f
#define LOWEST_SCORE -1e38f

#define LOAD_ROWS(name, first_key, to, pitch)                                                     \
  UNROLL for (int pass = 0; pass < TILE_KEYS * ((pitch) - 1); pass += GROUP_SIZE) {               \
    const int row = (pass + thread) / ((pitch) - 1);                                              \
    const int chunk = (pass + thread) % ((pitch) - 1);                                            \
    if (row < TILE_KEYS) {                                                                        \
      copy_async(ring_start + 16 * ((to) + row * (pitch) + chunk),                                \
                 name##_data +                                                                    \
                     (name##_offset + name##_at + ((first_key) + row) * name##_step + 8 * chunk), \
                 (first_key) + row < key_count ? 2 * clamp(name##_depth - 8 * chunk, 0, 8) : 0,   \
                 false);                                                                          \
    }                                                                                             \
  }
#define START_LOADS(first_key, stage)                                                         \
  if ((first_key) < key_count) {                                                              \
    LOAD_ROWS(keys, first_key, (stage) * STAGE_CHUNKS, KEY_PITCH)                             \
    LOAD_ROWS(values, first_key, (stage) * STAGE_CHUNKS + TILE_KEYS * KEY_PITCH, VALUE_PITCH) \
  }                                                                                           \
  commit_copies()

// Folds a value over the four lanes that share a row.
#define COMBINE_QUAD(x, combine)                      \
  UNROLL for (int apart = 1; apart < 4; apart *= 2) { \
    const float other = swap_lanes(x, apart);         \
    x = combine(x, other);                            \
  }
#define plus(a, b) ((a) + (b))

KERNEL {
  local uint4 ring[STAGES * STAGE_CHUNKS] __attribute__((aligned(128)));
  WARP_STATE;
  const SHARED_POINTER ring_start = shared_pointer(ring);
  const uint thread = get_local_id(0);
  const uint lane_id = thread % 32;
  LOCATE(over_query_tiles(GROUP_ID));
  NO_UNROLL for (int i = 0; i < STAGES - 1; ++i) { START_LOADS(i * TILE_KEYS, i); }

  // The lane's rows are top_row + 8 i, and its columns are the pair at `column` in every 8.
  const int top_row =
      (modulo_query_tiles(GROUP_ID) * (GROUP_SIZE / 32) + thread / 32) * WARP_ROWS + lane_id / 4;
  const int column = lane_id % 4 * 2;
  uint queries[2 * ROW_TILES][KEY_DEPTH / 8];
  float largest[2 * ROW_TILES];
  float totals[2 * ROW_TILES];
  UNROLL for (int i = 0; i < 2 * ROW_TILES; ++i) {
    const int at = queries_at + min(top_row + 8 * i, query_count - 1) * queries_step + column;
    UNROLL for (int k = 0; k < KEY_DEPTH / 8; ++k) {
      queries[i][k] =
          load_halves_or_zero(queries_data + (queries_offset + at) + 8 * k, 8 * k < keys_depth);
    }
    largest[i] = 2.0f * LOWEST_SCORE;
    totals[i] = 0.0f;
  }
  float4 sums[ROW_TILES][VALUE_DEPTH / 8];
  UNROLL for (int m = 0; m < ROW_TILES; ++m) {
    UNROLL for (int n = 0; n < VALUE_DEPTH / 8; ++n) sums[m][n] = 0.0f;
  }

  NO_UNROLL for (int first_key = 0; first_key < key_count; first_key += TILE_KEYS) {
    const uint stage = (uint)first_key / TILE_KEYS % STAGES;
    wait_for_copies(STAGES - 2);
    BARRIER;
    START_LOADS(first_key + (STAGES - 1) * TILE_KEYS, (stage + STAGES - 1) % STAGES);

    float4 scores[ROW_TILES][TILE_KEYS / 8];
    const SHARED_POINTER own_keys =
        ring_start + 16 * (stage * STAGE_CHUNKS + (lane_id / 16 * 8 + lane_id % 8) * KEY_PITCH +
                           lane_id / 8 % 2);
    UNROLL for (int k = 0; k < KEY_DEPTH / 8; k += 2) {
      UNROLL for (int n = 0; n < TILE_KEYS / 8; n += 2) {
        const uint4 factors = load_matrices(own_keys + 16 * (8 * n * KEY_PITCH + k));
        UNROLL for (int m = 0; m < ROW_TILES; ++m) {
          const uint4 fragment = (uint4)(queries[2 * m][k], queries[2 * m + 1][k],
                                         queries[2 * m][k + 1], queries[2 * m + 1][k + 1]);
          scores[m][n] = multiply_add(fragment, factors.lo, k == 0 ? 0.0f : scores[m][n]);
          scores[m][n + 1] = multiply_add(fragment, factors.hi, k == 0 ? 0.0f : scores[m][n + 1]);
        }
      }
    }

    uint shares[2 * ROW_TILES][TILE_KEYS / 8];
    UNROLL for (int i = 0; i < 2 * ROW_TILES; ++i) {
      float2 line[TILE_KEYS / 8];  // Powers of 2.
      float best = largest[i];
      UNROLL for (int n = 0; n < TILE_KEYS / 8; ++n) {
        const int key = first_key + 8 * n + column;
        float2 shift = 0.0f;
#if HAS_BIAS
        const int at = bias_at + min(top_row + 8 * i, query_count - 1) * bias_step;
        shift = (float2)(load_bias(at + min(key, key_count - 1) * bias_key_step),
                         load_bias(at + min(key + 1, key_count - 1) * bias_key_step));
        shift = fmax(shift * LOG2_E, LOWEST_SCORE);
#endif
        if (key >= key_count) shift.x = -UNBOUNDED;
        if (key + 1 >= key_count) shift.y = -UNBOUNDED;
        line[n] =
            (i % 2 == 0 ? scores[i / 2][n].lo : scores[i / 2][n].hi) * (scale * LOG2_E) + shift;
        best = fmax(best, fmax(line[n].x, line[n].y));
      }
      COMBINE_QUAD(best, fmax)
      const float fade = approximate_exp2(largest[i] - best);
      largest[i] = best;
      totals[i] *= fade;
      UNROLL for (int n = 0; n < TILE_KEYS / 8; ++n) {
        const float2 share =
            (float2)(approximate_exp2(line[n].x - best), approximate_exp2(line[n].y - best));
        totals[i] += share.x + share.y;
        shares[i][n] = pack_halves(share);
      }
      UNROLL for (int n = 0; n < VALUE_DEPTH / 8; ++n) {
        sums[i / 2][n] *=
            i % 2 == 0 ? (float4)(fade, fade, 1.0f, 1.0f) : (float4)(1.0f, 1.0f, fade, fade);
      }
    }

    const SHARED_POINTER own_values =
        ring_start + 16 * (stage * STAGE_CHUNKS + TILE_KEYS * KEY_PITCH +
                           lane_id % 16 * VALUE_PITCH + lane_id / 16);
    UNROLL for (int k = 0; k < TILE_KEYS / 8; k += 2) {
      UNROLL for (int n = 0; n < VALUE_DEPTH / 8; n += 2) {
        const uint4 factors = load_matrices_transposed(own_values + 16 * (8 * k * VALUE_PITCH + n));
        UNROLL for (int m = 0; m < ROW_TILES; ++m) {
          const uint4 fragment = (uint4)(shares[2 * m][k], shares[2 * m + 1][k],
                                         shares[2 * m][k + 1], shares[2 * m + 1][k + 1]);
          sums[m][n] = multiply_add(fragment, factors.lo, sums[m][n]);
          sums[m][n + 1] = multiply_add(fragment, factors.hi, sums[m][n + 1]);
        }
      }
    }
  }

  UNROLL for (int i = 0; i < 2 * ROW_TILES; ++i) {
    COMBINE_QUAD(totals[i], plus)
    const float factor = 1.0f / totals[i];
    const int row = top_row + 8 * i;
    UNROLL for (int n = 0; n < VALUE_DEPTH / 8; ++n) {
      const VALUE result = (i % 2 == 0 ? sums[i / 2][n].lo : sums[i / 2][n].hi) * factor;
      if (row < query_count && 8 * n < channels) {
        STORE_CHANNELS(dst_at + row * dst_step, 8 * n + column, result)
      }
    }
  }
}
