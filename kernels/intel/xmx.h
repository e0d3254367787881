// Intel's matrix products, one to a wrapper. A header that defines XMX_EMULATED may supply them
// instead.
//
// load_tile(from) reads 8 rows of 16 halves, and spreads each row over the subgroup's lanes.
// multiply_tile(tile, column, sums) adds to a lane's 8 sums the tile times that lane's 16 halves.
// With INTEGER_SUMS, the tile has signed bytes and the column unsigned ones.

#if MATRIX_LANES == 8
#define TILE int8
#else
#define TILE short8
#endif

#ifndef XMX_EMULATED
#define WARP_STATE
#define SUBGROUP_SIZE __attribute__((intel_reqd_sub_group_size(MATRIX_LANES)))

#if MATRIX_LANES == 8
#define load_tile(from) as_int8(intel_sub_group_block_read8((global const uint*)(from)))
#else
#define load_tile(from) as_short8(intel_sub_group_block_read_us8((global const ushort*)(from)))
#endif

// Older compilers have these two functions, but do not declare them.
#if INTEGER_SUMS
int8 __attribute__((overloadable)) intel_sub_group_i8_u8_matrix_mad_k32(TILE, uint8, int8);
#define multiply_tile intel_sub_group_i8_u8_matrix_mad_k32
#else
float8 __attribute__((overloadable)) intel_sub_group_f16_f16_matrix_mad_k16(TILE, int8, float8);
#define multiply_tile(tile, column, sums) \
  intel_sub_group_f16_f16_matrix_mad_k16(tile, as_int8(column), sums)
#endif
#endif
