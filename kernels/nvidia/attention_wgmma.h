// The products of attention.cl by wgmma, for 16 queries in each warp. Keys and values both have
// rows of TILE_DEPTH halves, swizzled as it expects.

#define PITCH(depth) ((depth) / 8)
#define SLOT(row, chunk, depth) \
  ((row) * PITCH(depth) + ((chunk) ^ (row) * PITCH(depth) / 8 % PITCH(depth)))
#define PUBLISH_LOADS publish_to_products

#define MULTIPLY_KEYS(scores, queries, first_slot)                                                \
  start_products();                                                                               \
  multiply_fragment_async(scores[0], FRAGMENT(queries, 0, 0), ring_start, first_slot, 0);         \
  UNROLL for (int k = 2; k < TILE_DEPTH / 8; k += 2) {                                            \
    multiply_fragment_async(scores[0], FRAGMENT(queries, 0, k), ring_start, (first_slot) + k, 1); \
  }                                                                                               \
  commit_products();                                                                              \
  wait_for_products(0);                                                                           \
  pin_sums(scores[0]);

#define MULTIPLY_VALUES(sums, shares, first_slot)                                        \
  pin_transposed_sums(sums[0]);                                                          \
  UNROLL for (int k = 0; k < TILE_KEYS / 8; ++k) pin_halves(shares[0][k], shares[1][k]); \
  start_products();                                                                      \
  UNROLL for (int k = 0; k < TILE_KEYS / 8; k += 2) {                                    \
    multiply_transposed_async(sums[0], FRAGMENT(shares, 0, k), ring_start,               \
                              (first_slot) + k * TILE_DEPTH);                            \
  }                                                                                      \
  commit_products();                                                                     \
  wait_for_products(0);                                                                  \
  pin_transposed_sums(sums[0]);
