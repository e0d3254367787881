// The wrappers of nvidia/ptx.h and the other ptx_*.h files in plain OpenCL C, by the fragment
// layouts of the PTX manual. With them a CPU runs the tensor-core kernels' indexing. It cannot show
// a wait that comes too early.

#define PTX_EMULATED
#define UNROLL _Pragma("unroll 1")  // PoCL takes minutes over dozens of unrolled barriers.

#define WARP_STATE local uint exchange[6 * GROUP_SIZE]
#define SHARED_POINTER local char*
#define shared_pointer(array) ((local char*)(array))

static float from_half(uint bits) {
  const float size = (bits & 0x7c00) == 0x7c00 ? NAN : as_float((bits & 0x7fff) << 13) * 0x1p112f;
  return bits & 0x8000 ? -size : size;
}

static float2 unpack_halves(uint pair) { return (float2)(from_half(pair), from_half(pair >> 16)); }

static uint pack_halves(float2 values) {
  uint pair;
  vstore_half2(values, 0, (half*)&pair);
  return pair;
}

#define larger_halves(a, b) pack_halves(fmax(unpack_halves(a), unpack_halves(b)))
static uint permute_bytes(uint a, uint b, uint choice) {
  const ulong both = (ulong)b << 32 | a;
  uint word = 0;
  for (int i = 0; i < 4; ++i) word |= (uint)(both >> 8 * (choice >> 4 * i & 7) & 255) << 8 * i;
  return word;
}
#define pack_bytes(values) as_uint(convert_uchar4_sat_rte(values))
#define approximate_tanh tanh
#define approximate_exp2 exp2

static float emulate_swap_lanes(float x, int bits, local uint* exchange) {
  exchange[get_local_id(0)] = as_uint(x);
  barrier(CLK_LOCAL_MEM_FENCE);
  const float other = as_float(exchange[get_local_id(0) ^ bits]);
  barrier(CLK_LOCAL_MEM_FENCE);
  return other;
}
#define swap_lanes(x, bits) emulate_swap_lanes(x, bits, exchange)

// With no branch: PoCL 5 and 6 lose a private value that is set in one before a barrier.
#define load_or(to, from, wanted, otherwise)                                             \
  to = *(global const uint4*)((ulong)weights_data +                                      \
                              ((ulong)(from) - (ulong)weights_data) * (ulong)(wanted)) * \
           (uint)(wanted) +                                                              \
       (uint)(otherwise) * (uint) !(wanted)

#define store_packed_if(to, packed, wanted) \
  if (wanted) *(global __typeof__(packed)*)(to) = (packed)

static void copy_async(local char* to, global const void* from, int bytes, bool cached) {
  for (int i = 0; i < 16; ++i) to[i] = i < bytes ? ((global const char*)from)[i] : 0;
}
static void copy_or_fill(local char* to, global const void* from, bool wanted, uint word) {
  for (int i = 0; i < 16; ++i) to[i] = wanted ? ((global const char*)from)[i] : word >> i % 4 * 8;
}
#define load_uint(from) (*(global const uint*)(from))
#define load_uint2(from) (*(global const uint2*)(from))
#define load_uint4(from) (*(global const uint4*)(from))
#define load_uint4_now load_uint4
#define prefetch_line_to_l1(from)
#define prefetch_line(from)
#define commit_copies()
#define wait_for_copies(groups)

static uint4 emulate_load_matrices(local char* row, bool transposed, local uint* exchange) {
  const int thread = get_local_id(0);
  const int lane = thread % 32;
  vstore4(vload4(0, (local uint*)row), thread, exchange);
  barrier(CLK_LOCAL_MEM_FENCE);
  local const ushort* low = (local const ushort*)exchange + thread / 32 * 256 +
                            (transposed ? lane % 4 * 16 + lane / 4 : 2 * lane);
  local const ushort* high = low + (transposed ? 8 : 1);
  const uint4 matrices = (uint4)(low[0], low[64], low[128], low[192]) |
                         (uint4)(high[0], high[64], high[128], high[192]) << 16;
  barrier(CLK_LOCAL_MEM_FENCE);
  return matrices;
}
#define load_matrices(row) emulate_load_matrices(row, false, exchange)
#define load_matrices_transposed(row) emulate_load_matrices(row, true, exchange)

// Products are of integers or of floats, as the sums are: the kernel's definitions come later.
#define OVERLOADED static __attribute__((overloadable))
OVERLOADED float add_product(float sum, uint a, uint b) {
  return sum + dot(unpack_halves(a), unpack_halves(b));
}
OVERLOADED int add_product(int sum, uint a, uint b) {
  const int4 products = convert_int4(as_uchar4(a)) * convert_int4(as_char4(b));
  return sum + products.x + products.y + products.z + products.w;
}

#define DEFINE_MULTIPLY_ADD(sums)                                                               \
  OVERLOADED sums emulate_multiply_add(uint4 a, uint2 b, sums c, local uint* exchange) {        \
    const int thread = get_local_id(0);                                                         \
    vstore4(a, 0, exchange + 6 * thread);                                                       \
    vstore2(b, 0, exchange + 6 * thread + 4);                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                               \
    local const uint* warp = exchange + thread / 32 * 32 * 6;                                   \
    for (int word = 0; word < 8; ++word) {                                                      \
      local const uint* row = warp + 6 * (thread % 32 / 4 * 4 + word % 4) + word / 4 * 2;       \
      local const uint* column = warp + 6 * (thread % 4 * 8 + word % 4) + 4 + word / 4;         \
      c = (sums)(add_product(c.x, row[0], column[0]), add_product(c.y, row[0], column[6 * 4]),  \
                 add_product(c.z, row[1], column[0]), add_product(c.w, row[1], column[6 * 4])); \
    }                                                                                           \
    barrier(CLK_LOCAL_MEM_FENCE);                                                               \
    return c;                                                                                   \
  }
DEFINE_MULTIPLY_ADD(float4)
DEFINE_MULTIPLY_ADD(int4)
#define multiply_add(a, b, c) emulate_multiply_add(a, b, c, exchange)

#define leave_registers_for(groups)
#define publish_to_products()
#define start_products()
#define commit_products()
#define wait_for_products(groups)
#define pin_sums(sums)
#define pin_transposed_sums(sums)
#define pin_halves(a, b)

#define same_in_warp(x) (x)
#define arrive_if(at, wanted)
#define arrive_after_copies(at)
#define arrive_with_bulk_copy(at, to, from, bytes) \
  for (int i = 0; i < (bytes) / 16; ++i) ((local uint4*)(to))[i] = (from)[i]

// The hardware swizzles by the bits of the address, wherever a matrix starts.
static uint swizzled_word(local char* start, uint slot, int row, int word, int row_slots) {
  const uint place = slot + row * row_slots + word / 4;
  return ((local const uint*)start)[4 * (place ^ place / 8 % row_slots) + word % 4];
}
#define swizzled_half(start, slot, row, k, row_slots) \
  from_half(swizzled_word(start, slot, row, (k) / 2, row_slots) >> (k) % 2 * 16)

#define DEFINE_MULTIPLY_ADD_ASYNC(sum)                                                \
  OVERLOADED void emulate_multiply_add_async(sum* sums, int columns, int row_slots,   \
                                             local char* start, uint a, uint b) {     \
    const int thread = get_local_id(0) % 128;                                         \
    for (int i = 0; i < columns / 2; ++i) {                                           \
      const int row = thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8;             \
      const int column = i / 4 * 8 + thread % 4 * 2 + i % 2;                          \
      for (int word = 0; word < 8; ++word) {                                          \
        sums[i] = add_product(sums[i], swizzled_word(start, a, row, word, row_slots), \
                              swizzled_word(start, b, column, word, row_slots));      \
      }                                                                               \
    }                                                                                 \
  }
DEFINE_MULTIPLY_ADD_ASYNC(float)
DEFINE_MULTIPLY_ADD_ASYNC(int)
#define multiply_add_async(sums, start, a, b) \
  emulate_multiply_add_async(sums, TILE_CHANNELS, TILE_DEPTH / 8, start, a, b)

static void emulate_multiply_fragment(float* sums, int columns, int row_slots, uint4 a,
                                      local char* start, uint b, bool adds, bool transposed,
                                      local uint* exchange) {
  const int thread = get_local_id(0);
  vstore4(a, thread, exchange);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < columns / 2; ++i) {
    const int column = i / 4 * 8 + thread % 4 * 2 + i % 2;
    float sum = adds ? sums[i] : 0.0f;
    for (int k = 0; k < 16; ++k) {
      const uint pair = exchange[4 * (thread / 4 * 4 + k % 8 / 2) + k / 8 * 2 + i / 2 % 2];
      sum += from_half(pair >> k % 2 * 16) *
             swizzled_half(start, b, transposed ? k : column, transposed ? column : k, row_slots);
    }
    sums[i] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
#define multiply_fragment_async(sums, a, start, b, adds) \
  emulate_multiply_fragment(sums, TILE_KEYS, TILE_DEPTH / 8, a, start, b, adds, false, exchange)
#define multiply_transposed_async(sums, a, start, b) \
  emulate_multiply_fragment(sums, TILE_DEPTH, TILE_DEPTH / 8, a, start, b, true, true, exchange)
