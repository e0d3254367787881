// The kernel dialect in GLSL ES 3.10, for 32-bit storage and a WIDTH of 1 or 4. No back end runs it
// yet; the tests compile every portable kernel with it, so that they stay within the dialect.

precision highp float;
precision highp int;
layout(local_size_x = GROUP_SIZE) in;
uniform int samples;

#define KERNEL void main()
#define FUNCTION
#define GROUP_ID int(gl_WorkGroupID.x)
#define LOCAL_ID int(gl_LocalInvocationID.x)
#define BARRIER          \
  memoryBarrierShared(); \
  barrier()
#define UNROLL
#define NO_UNROLL

#define to_float(x) float(x)
#define to_int(x) int(x)
#define uint_less(a, b) (uint(a) < uint(b))
#define float_bits(x) floatBitsToUint(x)
#define bits_float(x) uintBitsToFloat(x)
#define fast_divide(n, divisor, multiplier, shift) ((n) / (divisor))

#define load_f32(data, at) data[at]
#define load_integer(data, at) data[at]
#define store_f32(data, at, x) (data[at] = float(x))
#define store_integer(data, at, x) (data[at] = int(x))
#define load_texel(image, channel, at) \
  texelFetch(image, min(ivec2((at) & 65535, (at) >> 16), textureSize(image, 0) - 1), 0)[channel]

#if WIDTH == 1
#define VALUE float
#define load_vector_f32 load_f32
#define store_vector_f32 store_f32
#define lane_of(x, lane) (x)
#else
#define VALUE vec4
#define load_vector_f32(data, at) vec4(data[at], data[(at) + 1], data[(at) + 2], data[(at) + 3])
#define store_vector_f32(data, at, x) \
  for (int lane_ = 0; lane_ < 4; ++lane_) data[(at) + lane_] = (x)[lane_]
#define lane_of(x, lane) (x)[lane]
#endif
#define splat(x) VALUE(x)

#define op_abs abs
#define op_round roundEven
#define op_pow pow
#define op_fmod(a, b) ((a) - (b) * trunc((a) / (b)))
#define op_min min
#define op_max max
#define op_exp exp
