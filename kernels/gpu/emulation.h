// The wrappers of gpu/packed_halves.h and intel/xmx.h in plain OpenCL C, for the tests. The lanes'
// shares are those of the specification of cl_intel_subgroup_matrix_multiply_accumulate.

#define HALVES_EMULATED
#define HALF float
#define HALF2 float2
#define HALF4 float4
static float4 to_halves(float4 values) {
  ushort4 bits;
  vstore_half4(values, 0, (half*)&bits);
  return vload_half4(0, (half*)&bits);
}
#define add_half_products(sums, a, b) to_halves((sums) + (a) * (b))

#define XMX_EMULATED
#define SUBGROUP_SIZE
#define WARP_STATE local ushort exchange[16 * GROUP_SIZE]
#define OVERLOADED static __attribute__((overloadable))

// A block read gives lane l the elements l, l + lanes, and so on.
#define GATHERED(type, from)                                       \
  (TILE)(((global const type*)(from))[lane_id],                    \
         ((global const type*)(from))[lane_id + MATRIX_LANES],     \
         ((global const type*)(from))[lane_id + 2 * MATRIX_LANES], \
         ((global const type*)(from))[lane_id + 3 * MATRIX_LANES], \
         ((global const type*)(from))[lane_id + 4 * MATRIX_LANES], \
         ((global const type*)(from))[lane_id + 5 * MATRIX_LANES], \
         ((global const type*)(from))[lane_id + 6 * MATRIX_LANES], \
         ((global const type*)(from))[lane_id + 7 * MATRIX_LANES])
#define load_tile(from) GATHERED(__typeof__(((TILE)0).x), from)

OVERLOADED float add_row(float sum, local const ushort* row, uint8 column) {
  for (int k = 0; k < 16; ++k)
    sum += vload_half(k, (local const half*)row) * vload_half(k, (const half*)&column);
  return sum;
}
OVERLOADED int add_row(int sum, local const ushort* row, uint8 column) {
  for (int k = 0; k < 32; ++k) sum += ((local const char*)row)[k] * ((const uchar*)&column)[k];
  return sum;
}

// Component m of a lane's tile is its share of row m.
#define DEFINE_MULTIPLY_TILE(tile_type, share, sum)                                  \
  OVERLOADED sum##8 emulate_multiply_tile(tile_type tile, uint8 column, sum##8 sums, \
                                          local ushort* exchange) {                  \
    const int lanes = 16 / (share);                                                  \
    local ushort* const rows = exchange + get_local_id(0) / lanes * 128;             \
    for (int i = 0; i < 8 * (share); ++i) {                                          \
      rows[i / (share) * 16 + get_local_id(0) % lanes * (share) + i % (share)] =     \
          ((ushort*)&tile)[i];                                                       \
    }                                                                                \
    barrier(CLK_LOCAL_MEM_FENCE);                                                    \
    for (int m = 0; m < 8; ++m)                                                      \
      ((sum*)&sums)[m] = add_row(((sum*)&sums)[m], rows + 16 * m, column);           \
    barrier(CLK_LOCAL_MEM_FENCE);                                                    \
    return sums;                                                                     \
  }
DEFINE_MULTIPLY_TILE(int8, 2, float)
DEFINE_MULTIPLY_TILE(int8, 2, int)
DEFINE_MULTIPLY_TILE(short8, 1, float)
DEFINE_MULTIPLY_TILE(short8, 1, int)
#define multiply_tile(tile, column, sums) emulate_multiply_tile(tile, column, sums, exchange)
