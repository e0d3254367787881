// The products of attention.cl by mma.sync.

// An odd pitch spreads neighbouring rows over all the banks.
#define PITCH(depth) ((depth) / 8 + 1)
#define SLOT(row, chunk, depth) ((row) * PITCH(depth) + (chunk))
#define PUBLISH_LOADS()

// Adds to the four floats at `sums`, or replaces them if `first`.
#define MULTIPLY_INTO(sums, fragment, factors, first)                                  \
  {                                                                                    \
    const float4 earlier =                                                             \
        (first) ? (float4)0.0f : (float4)((sums)[0], (sums)[1], (sums)[2], (sums)[3]); \
    const float4 result = multiply_add(fragment, factors, earlier);                    \
    (sums)[0] = result.x;                                                              \
    (sums)[1] = result.y;                                                              \
    (sums)[2] = result.z;                                                              \
    (sums)[3] = result.w;                                                              \
  }

#define MULTIPLY_KEYS(scores, queries, first_slot)                                            \
  const SHARED_POINTER own_keys =                                                             \
      ring_start +                                                                            \
      16 * ((first_slot) + SLOT(lane_id / 16 * 8 + lane_id % 8, lane_id / 8 % 2, KEY_DEPTH)); \
  UNROLL for (int k = 0; k < KEY_DEPTH / 8; k += 2) {                                         \
    UNROLL for (int n = 0; n < TILE_KEYS / 8; n += 2) {                                       \
      const uint4 factors = load_matrices(own_keys + 16 * SLOT(8 * n, k, KEY_DEPTH));         \
      UNROLL for (int m = 0; m < ROW_TILES; ++m) {                                            \
        MULTIPLY_INTO(scores[m] + 4 * n, FRAGMENT(queries, m, k), factors.lo, k == 0)         \
        MULTIPLY_INTO(scores[m] + 4 * n + 4, FRAGMENT(queries, m, k), factors.hi, k == 0)     \
      }                                                                                       \
    }                                                                                         \
  }

#define MULTIPLY_VALUES(sums, shares, first_slot)                                       \
  const SHARED_POINTER own_values =                                                     \
      ring_start + 16 * ((first_slot) + SLOT(lane_id % 16, lane_id / 16, VALUE_DEPTH)); \
  UNROLL for (int k = 0; k < TILE_KEYS / 8; k += 2) {                                   \
    UNROLL for (int n = 0; n < VALUE_DEPTH / 8; n += 2) {                               \
      const uint4 factors =                                                             \
          load_matrices_transposed(own_values + 16 * SLOT(8 * k, n, VALUE_DEPTH));      \
      UNROLL for (int m = 0; m < ROW_TILES; ++m) {                                      \
        MULTIPLY_INTO(sums[m] + 4 * n, FRAGMENT(shares, m, k), factors.lo, false)       \
        MULTIPLY_INTO(sums[m] + 4 * n + 4, FRAGMENT(shares, m, k), factors.hi, false)   \
      }                                                                                 \
    }                                                                                   \
  }
