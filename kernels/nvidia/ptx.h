// Every PTX instruction that the kernels use, one to a wrapper. A header that defines PTX_EMULATED
// may supply the wrappers in plain OpenCL C instead; the tests do, to run these kernels on a CPU.

#ifndef PTX_EMULATED
#define WARP_STATE

// A place in local memory, in units that PTX takes.
#define SHARED_POINTER uint
#define shared_pointer(array) ((uint)(size_t)(array))

FUNCTION float2 unpack_halves(uint pair) {
  float x, y;
  asm("{.reg .f16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high;}"
      : "=f"(x), "=f"(y)
      : "r"(pair));
  return (float2)(x, y);
}

#if TURING
FUNCTION uint pack_halves(float2 values) {
  uint pair;
  asm("{.reg .f16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; "
      "mov.b32 %0, {low, high};}"
      : "=r"(pair)
      : "f"(values.x), "f"(values.y));
  return pair;
}

FUNCTION uint larger_halves(uint a, uint b) {
  uint is_larger;
  asm("set.gt.u32.f16x2 %0, %1, %2;" : "=r"(is_larger) : "r"(a), "r"(b));
  return a & is_larger | b & ~is_larger;
}
#else
FUNCTION uint pack_halves(float2 values) {
  uint pair;
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(values.x), "f"(values.y));
  return pair;
}

FUNCTION uint larger_halves(uint a, uint b) {
  asm("max.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
#endif

// Byte i of the result is the one of a and b, from 0 to 7, that hexadecimal digit i of `choice`
// names.
FUNCTION uint permute_bytes(uint a, uint b, uint choice) {
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(choice));
  return a;
}

// The nearest integers from 0 to 255.
FUNCTION uint pack_bytes(float4 values) {
  uint word;
  asm("{.reg .s32 x, y, z, w; cvt.rni.s32.f32 x, %1; cvt.rni.s32.f32 y, %2; cvt.rni.s32.f32 z, %3; "
      "cvt.rni.s32.f32 w, %4; cvt.pack.sat.u8.s32.b32 z, w, z, 0; "
      "cvt.pack.sat.u8.s32.b32 %0, y, x, z;}"
      : "=r"(word)
      : "f"(values.x), "f"(values.y), "f"(values.z), "f"(values.w));
  return word;
}

FUNCTION float approximate_tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

FUNCTION float approximate_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The `x` of the lane whose number differs in these bits.
FUNCTION float swap_lanes(float x, int bits) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(x) : "r"(bits));
  return x;
}

// Becomes one predicated load.
#define load_or(to, from, wanted, otherwise) \
  to = (otherwise);                          \
  if (wanted) to = *(from)

// A store of one VALUE as it is packed, which the compiler cannot turn into a branch.
#if WIDTH == (BYTE_RESULT ? 16 : 8)
FUNCTION void store_packed_if(global void* to, uint4 h, bool wanted) {
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %1, 0; @p st.global.v4.b32 [%0], {%2, %3, %4, %5};}" ::"l"(to),
      "r"((int)wanted), "r"(h.x), "r"(h.y), "r"(h.z), "r"(h.w));
}
#elif WIDTH == (BYTE_RESULT ? 8 : 4)
FUNCTION void store_packed_if(global void* to, uint2 h, bool wanted) {
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %1, 0; @p st.global.v2.b32 [%0], {%2, %3};}" ::"l"(to),
      "r"((int)wanted), "r"(h.x), "r"(h.y));
}
#else
FUNCTION void store_packed_if(global void* to, uint h, bool wanted) {
  asm volatile("{.reg .pred p; setp.ne.b32 p, %1, 0; @p st.global.b32 [%0], %2;}" ::"l"(to),
               "r"((int)wanted), "r"(h));
}
#endif

// The compiler ignores `restrict`, and would start no load until the stores before it were issued.
// These declare the memory constant for the launch.
FUNCTION uint load_uint(global const void* from) {
  uint x;
  asm("ld.global.nc.b32 %0, [%1];" : "=r"(x) : "l"(from));
  return x;
}
FUNCTION uint2 load_uint2(global const void* from) {
  uint x, y;
  asm("ld.global.nc.v2.b32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "l"(from));
  return (uint2)(x, y);
}
FUNCTION uint4 load_uint4(global const void* from) {
  uint x, y, z, w;
  asm("ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4];"
      : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
      : "l"(from));
  return (uint4)(x, y, z, w);
}
// The same, but it stays where it is written.
FUNCTION uint4 load_uint4_now(global const void* from) {
  uint x, y, z, w;
  asm volatile("ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
               : "l"(from));
  return (uint4)(x, y, z, w);
}

// Brings the 128 bytes around `from` into L2.
FUNCTION void prefetch_line(global const void* from) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
}

FUNCTION void prefetch_line_to_l1(global const void* from) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(from));
}

#if TURING
// Its copies go through registers, and are done at once.
FUNCTION void store_chunk(uint to, uint4 chunk) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(chunk.x), "r"(chunk.y),
               "r"(chunk.z), "r"(chunk.w));
}
FUNCTION void copy_async(uint to, global const void* from, int bytes, bool cached) {
  uint4 chunk = 0;
  if (bytes > 0) chunk = *(global const uint4*)from;
#if !WHOLE_CHUNKS
  chunk = first_halves(chunk, bytes / 2);
#endif
  store_chunk(to, chunk);
}
FUNCTION void copy_or_fill(uint to, global const void* from, bool wanted, uint word) {
  uint4 chunk = word;
  if (wanted) chunk = *(global const uint4*)from;
  store_chunk(to, chunk);
}
#define commit_copies()
#define wait_for_copies(groups)
#else
// Starts to copy `bytes` of 16 bytes, and fills the rest with zeros. `cached` keeps them in L1.
FUNCTION void copy_async(uint to, global const void* from, int bytes, bool cached) {
  if (cached) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes));
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes));
  }
}
// Starts to copy 16 bytes if they are `wanted`, and else stores `word` four times.
FUNCTION void copy_or_fill(uint to, global const void* from, bool wanted, uint word) {
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; "
      "@!p st.shared.v4.b32 [%0], {%3, %3, %3, %3};}" ::"r"(to),
      "l"(from), "r"((int)wanted), "r"(word));
}
#define commit_copies() asm volatile("cp.async.commit_group;" ::: "memory")
// Until at most `groups` committed groups of this work-item are under way.
#define wait_for_copies(groups) asm volatile("cp.async.wait_group %0;" ::"n"(groups) : "memory")
#endif

// Four 8 x 8 matrices of halves; lane i gives the address of row i % 8 of matrix i / 8.
FUNCTION uint4 load_matrices(uint row) {
  uint x, y, z, w;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
               : "r"(row));
  return (uint4)(x, y, z, w);
}

FUNCTION uint4 load_matrices_transposed(uint row) {
  uint x, y, z, w;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
               : "r"(row));
  return (uint4)(x, y, z, w);
}

#if TURING && INTEGER_SUMS
// Turing's instructions take smaller pieces of the fragments that are described below.
FUNCTION int2 multiply_eight_rows(uint a, uint b, int2 c) {
  int x = c.x, y = c.y;
  asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+r"(x), "+r"(y)
               : "r"(a), "r"(b));
  return (int2)(x, y);
}
FUNCTION int4 multiply_add(uint4 a, uint2 b, int4 c) {
  c = (int4)(multiply_eight_rows(a.x, b.x, c.lo), multiply_eight_rows(a.y, b.x, c.hi));
  return (int4)(multiply_eight_rows(a.z, b.y, c.lo), multiply_eight_rows(a.w, b.y, c.hi));
}
#elif TURING
FUNCTION float4 multiply_eight_deep(uint2 a, uint b, float4 c) {
  float x = c.x, y = c.y, z = c.z, w = c.w;
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
      : "r"(a.x), "r"(a.y), "r"(b));
  return (float4)(x, y, z, w);
}
FUNCTION float4 multiply_add(uint4 a, uint2 b, float4 c) {
  return multiply_eight_deep(a.hi, b.y, multiply_eight_deep(a.lo, b.x, c));
}
#elif INTEGER_SUMS
// The same as below for a of 16 x 32 unsigned bytes and b of 32 x 8 signed ones.
FUNCTION int4 multiply_add(uint4 a, uint2 b, int4 c) {
  int x = c.x, y = c.y, z = c.z, w = c.w;
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(x), "+r"(y), "+r"(z), "+r"(w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  return (int4)(x, y, z, w);
}
#else
// The warp's 16 x 8 sums c plus a (16 x 16 halves) times b (16 x 8 halves).
FUNCTION float4 multiply_add(uint4 a, uint2 b, float4 c) {
  float x = c.x, y = c.y, z = c.z, w = c.w;
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  return (float4)(x, y, z, w);
}
#endif
#endif

#if WIDTH > 1
#undef load_vector_f32
#define load_vector_f32(data, at) load_floats((data) + (at))
FUNCTION VALUE load_floats(global const float* from) {
#if WIDTH == 16
  return as_float16((uint16)(load_uint4(from), load_uint4(from + 4), load_uint4(from + 8),
                             load_uint4(from + 12)));
#elif WIDTH == 8
  return as_float8((uint8)(load_uint4(from), load_uint4(from + 4)));
#else
  return BITS_VALUE(PASTE(load_uint, WIDTH)(from));
#endif
}
#endif

// The driver has no half type, and its vloada_half reads one element at a time.
#if WIDTH == 16
// Only results in bytes come this wide, but their operands may be halves.
FUNCTION float8 unpack_chunk(uint4 h) {
  return (float8)(unpack_halves(h.x), unpack_halves(h.y), unpack_halves(h.z), unpack_halves(h.w));
}
#define load_vector_f16(data, at) \
  (VALUE)(unpack_chunk(load_uint4((data) + (at))), unpack_chunk(load_uint4((data) + (at) + 8)))
#elif WIDTH == 8
#define HALVES uint4
FUNCTION VALUE unpack_vector(HALVES h) {
  return (VALUE)(unpack_halves(h.x), unpack_halves(h.y), unpack_halves(h.z), unpack_halves(h.w));
}
FUNCTION HALVES pack_vector(VALUE x) {
  return (HALVES)(pack_halves(x.s01), pack_halves(x.s23), pack_halves(x.s45), pack_halves(x.s67));
}
#elif WIDTH == 4
#define HALVES uint2
FUNCTION VALUE unpack_vector(HALVES h) { return (VALUE)(unpack_halves(h.x), unpack_halves(h.y)); }
FUNCTION HALVES pack_vector(VALUE x) { return (HALVES)(pack_halves(x.s01), pack_halves(x.s23)); }
#elif WIDTH == 2
#define HALVES uint
#define unpack_vector unpack_halves
#define pack_vector pack_halves
#endif

#ifdef HALVES
#define load_vector_f16(data, at) unpack_vector(PASTE(load_, HALVES)((data) + (at)))
#define store_vector_f16(data, at, x) (*(global HALVES*)((data) + (at)) = pack_vector(x))

// Chooses between packed halves, so that the load is predicated and needs no branch.
FUNCTION HALVES load_halves_or_zero(global const half* from, bool wanted) {
  HALVES halves = 0;
  if (wanted) halves = *(global const HALVES*)from;
  return halves;
}
#define load_vector_or_zero_f16(data, at, wanted) \
  unpack_vector(load_halves_or_zero((data) + (at), wanted))
#endif

#if (HALF_RESULT || BYTE_RESULT) && WIDTH > 1
// One special-function instruction for each element, where exp and a division take two. Their error
// is about that of rounding to half precision.
FUNCTION float2 tanh_of_pair(float2 x) {
  return (float2)(approximate_tanh(x.x), approximate_tanh(x.y));
}
FUNCTION VALUE tanh_of_vector(VALUE x) {
#if WIDTH == 16
  return (VALUE)(tanh_of_pair(x.s01), tanh_of_pair(x.s23), tanh_of_pair(x.s45), tanh_of_pair(x.s67),
                 tanh_of_pair(x.s89), tanh_of_pair(x.sab), tanh_of_pair(x.scd),
                 tanh_of_pair(x.sef));
#elif WIDTH == 8
  return (VALUE)(tanh_of_pair(x.s01), tanh_of_pair(x.s23), tanh_of_pair(x.s45),
                 tanh_of_pair(x.s67));
#elif WIDTH == 4
  return (VALUE)(tanh_of_pair(x.s01), tanh_of_pair(x.s23));
#else
  return tanh_of_pair(x);
#endif
}

#define op_tanh tanh_of_vector

#define op_silu approximate_silu
FUNCTION VALUE approximate_silu(VALUE x) {
  x *= 0.5f;
  return x + x * tanh_of_vector(x);
}

// With an exact tanh, this fit would be off by 4e-5.
#define op_erf approximate_erf
FUNCTION VALUE approximate_erf(VALUE x) {
  const VALUE square = fmin(x * x, 16.0f);
  return tanh_of_vector(x * (1.1281433f + square * (0.1040802f - 0.0017865f * square)));
}

// Most divisors are the same for all elements.
#define op_div(a, b) ((a) * native_recip(b))
#endif
