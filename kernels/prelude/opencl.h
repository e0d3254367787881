// The kernel dialect in OpenCL C 1.2. The host defines GROUP_SIZE, WIDTH (floats in a VALUE),
// ON_CPU, REQUIRES_GROUP_SIZE and INLINE_PTX before this, and the parameters and their accessors
// after it.

#pragma OPENCL FP_CONTRACT ON

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

#ifdef WALKS_GROUPS
// The grid's second offset is the number of groups, of which each work-item takes an even share.
#define GROUP_ID group_number
#define KERNEL                                                                               \
  FUNCTION void run_group(int group_number, int samples PARAMETERS);                         \
  kernel void run(int samples PARAMETERS) {                                                  \
    const int first_walked = get_group_id(0) * get_global_offset(1) / get_num_groups(0);     \
    const int end_walked = (get_group_id(0) + 1) * get_global_offset(1) / get_num_groups(0); \
    NO_UNROLL for (int walked = first_walked; walked < end_walked; ++walked)                 \
        run_group(walked, samples ARGUMENTS);                                                \
  }                                                                                          \
  FUNCTION void run_group(int group_number, int samples PARAMETERS)
#elif REQUIRES_GROUP_SIZE
#define KERNEL \
  kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void run(int samples PARAMETERS)
#else
#define KERNEL kernel void run(int samples PARAMETERS)
#endif
// Layers that share a launch have a set of numbers each, and a line of the grid.
#ifdef PARTS
#define PART get_group_id(1)
#define LEAVE_IF_IDLE \
  if (GROUP_ID >= part_groups) return
#else
#define PARTS 1
#define PART 0
#define LEAVE_IF_IDLE
#endif
#define FUNCTION static inline __attribute__((always_inline))
#ifndef GROUP_ID
#define GROUP_ID ((int)get_group_id(0))
#endif
#define LOCAL_ID ((int)get_local_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define increment_shared(x) atomic_inc(&(x))
// Without volatile, PoCL 7 gives wrong results where a kernel reuses an array after a barrier.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define SHARED volatile local
#else
#define SHARED local
#endif
#ifndef UNROLL
#define UNROLL _Pragma("unroll")
#endif
#define NO_UNROLL _Pragma("unroll 1")

#define to_float(x) ((float)(x))
#define to_int(x) ((int)(x))
#define to_uint(x) ((uint)(x))
#define uint_less(a, b) ((uint)(a) < (uint)(b))  // 0 <= a < b, in one comparison.
#define float_bits(x) as_uint(x)
#define bits_float(x) as_float(x)

// n / d for n from 0 to 2^31 - 1, with the multiplier and shift that the host worked out for d.
#define fast_divide(n, divisor, multiplier, shift) \
  ((int)((uint)((ulong)(2u * (uint)(n)) * (uint)(multiplier) >> 32) >> (shift)))

#if WIDTH == 1
#define VALUE float
#define VALUE_BITS(x) as_int(x)
#define BITS_VALUE(x) as_float(x)
#else
#define VALUE PASTE(float, WIDTH)
#define VALUE_BITS(x) PASTE(as_int, WIDTH)(x)
#define BITS_VALUE(x) PASTE(as_float, WIDTH)(x)
#endif
#define splat(x) ((VALUE)(x))
#define vector_of (VALUE)

// Elements by storage type. Vectors are aligned, except on CPUs.
#define load_f32(data, at) (data)[at]
#define load_f16(data, at) vload_half(0, (data) + (at))
#define load_integer(data, at) ((int)(data)[at])
#define store_f32(data, at, x) ((data)[at] = (x))
#define store_f16(data, at, x) vstore_half((float)(x), 0, (data) + (at))
#define store_integer(data, at, x) ((data)[at] = (x))

// The first `count` of 8 halves, and zeros after them.
FUNCTION uint4 first_halves(uint4 chunk, int count) {
  const int4 left = count - (int4)(0, 2, 4, 6);
  return chunk & as_uint4((left > 0) & 0xffff | (left > 1));
}

#if IMAGES
// One channel, from 0 to 1, of the texel in row at >> 16 and column at & 65535, or of the nearest.
constant sampler_t nearest =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
FUNCTION float load_texel(read_only image2d_t image, int channel, int at) {
  const float4 texel = read_imagef(image, nearest, (int2)(at & 65535, at >> 16));
  return channel == 0 ? texel.x : channel == 1 ? texel.y : channel == 2 ? texel.z : texel.w;
}
#endif

#if WIDTH == 1
#define load_vector_f32 load_f32
#define load_vector_f16 load_f16
#define store_vector_f32 store_f32
#define store_vector_f16 store_f16
#define lane_of(x, lane) (x)
#else
#if ON_CPU
#define load_vector_f32(data, at) PASTE(vload, WIDTH)(0, (data) + (at))
#define load_vector_f16(data, at) PASTE(vload_half, WIDTH)(0, (data) + (at))
#define store_vector_f32(data, at, x) PASTE(vstore, WIDTH)(x, 0, (data) + (at))
#define store_vector_f16(data, at, x) PASTE(vstore_half, WIDTH)(x, 0, (data) + (at))
#else
#define load_vector_f32(data, at) (*(global const VALUE*)((data) + (at)))
#define store_vector_f32(data, at, x) (*(global VALUE*)((data) + (at)) = (x))
#if !INLINE_PTX
// Straight from memory, NVIDIA's compiler would load each half by itself.
FUNCTION VALUE load_halves(global const half* from) {
  const PASTE(ushort, WIDTH) bits = *(global const PASTE(ushort, WIDTH)*)from;
  return PASTE(vloada_half, WIDTH)(0, (const half*)&bits);
}
#define load_vector_f16(data, at) load_halves((data) + (at))
#define store_vector_f16(data, at, x) PASTE(vstorea_half, WIDTH)(x, 0, (data) + (at))
#endif
#endif

FUNCTION float lane_of(VALUE x, int lane) {
  union {
    VALUE vector;
    float lanes[WIDTH];
  } both = {x};
  return both.lanes[lane];
}
#endif

#if SPARE_REGISTERS
// With no branch round them, neighbouring loads are in flight at once, each in its own registers.
FUNCTION VALUE or_zero(VALUE x, bool wanted) { return wanted ? x : splat(0.0f); }
#define load_if(load, data, at, wanted) or_zero(load(data, (wanted) ? (at) : 0), wanted)
#else
#define load_if(load, data, at, wanted) ((wanted) ? load(data, at) : splat(0.0f))
#endif
#define load_vector_or_zero_f32(data, at, wanted) load_if(load_vector_f32, data, at, wanted)
#if !INLINE_PTX || WIDTH == 1
#define load_vector_or_zero_f16(data, at, wanted) load_if(load_vector_f16, data, at, wanted)
#endif

#define op_abs fabs
#define op_round rint
#define op_pow pow
#define op_fmod fmod

#if ON_CPU
// One instruction each, where fmin and fmax take three.
FUNCTION VALUE op_min(VALUE a, VALUE b) { return b < a ? b : a; }
FUNCTION VALUE op_max(VALUE a, VALUE b) { return a < b ? b : a; }

// 2^n x 2^f, with a polynomial for f within half a unit: a relative error of 3e-7, and several
// times as fast as PoCL's exp.
FUNCTION VALUE op_exp(VALUE x) {
  const VALUE power = op_min(op_max(x * 1.44269504f, splat(-125.0f)), splat(127.0f));
  const VALUE shifted = power + 12582912.0f;  // Leaves round(power) in the low bits.
  const VALUE f = power - (shifted - 12582912.0f);
  VALUE sum = f * 1.3276471e-3f + 9.6755410e-3f;
  sum = sum * f + 5.5507133e-2f;
  sum = sum * f + 2.4022120e-1f;
  sum = sum * f + 6.9314697e-1f;
  sum = sum * f + 1.0f;
  return sum * BITS_VALUE((VALUE_BITS(shifted) << 23) + 0x3f800000);
}
#else
#define op_min fmin
#define op_max fmax
#if INLINE_PTX
#define op_exp native_exp
#else
#define op_exp exp
#endif
#endif
