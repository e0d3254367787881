// The wrappers of kernels/nvidia/ptx.h in plain OpenCL C, by the fragment layouts of the PTX
// manual. With them a CPU runs the tensor-core kernels' indexing. It cannot show a wait that comes
// too early.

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

#define approximate_tanh tanh

static void copy_async(local char* to, global const void* from, int bytes, bool cached) {
  for (int i = 0; i < 16; ++i) to[i] = i < bytes ? ((global const char*)from)[i] : 0;
}
#define commit_copies()
#define wait_for_copies(groups)

static uint4 emulate_load_matrices(local char* row, local uint* exchange) {
  const int thread = get_local_id(0);
  vstore4(vload4(0, (local uint*)row), thread, exchange);
  barrier(CLK_LOCAL_MEM_FENCE);
  local const uint* own = exchange + thread / 32 * 128 + thread % 32;
  const uint4 matrices = (uint4)(own[0], own[32], own[64], own[96]);
  barrier(CLK_LOCAL_MEM_FENCE);
  return matrices;
}
#define load_matrices(row) emulate_load_matrices(row, exchange)

static float4 emulate_multiply_add(uint4 a, uint2 b, float4 c, local uint* exchange) {
  const int thread = get_local_id(0);
  vstore4(a, 0, exchange + 6 * thread);
  vstore2(b, 0, exchange + 6 * thread + 4);
  barrier(CLK_LOCAL_MEM_FENCE);
  local const uint* warp = exchange + thread / 32 * 32 * 6;
  for (int pair = 0; pair < 8; ++pair) {
    local const uint* row = warp + 6 * (thread % 32 / 4 * 4 + pair % 4) + pair / 4 * 2;
    local const uint* column = warp + 6 * (thread % 4 * 8 + pair % 4) + 4 + pair / 4;
    const float2 upper = unpack_halves(row[0]);
    const float2 lower = unpack_halves(row[1]);
    const float2 left = unpack_halves(column[0]);
    const float2 right = unpack_halves(column[6 * 4]);
    c += (float4)(dot(upper, left), dot(upper, right), dot(lower, left), dot(lower, right));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return c;
}
#define multiply_add(a, b, c) emulate_multiply_add(a, b, c, exchange)
