// The kernel dialect in GLSL ES 3.10, for a WIDTH of 1 or 4. The host defines GROUP_SIZE, WIDTH and
// VECTOR_INPUTS before this, and declares the numbers and the buffers after it.

precision highp float;
precision highp int;
layout(local_size_x = GROUP_SIZE) in;
uniform int window_start;

#define KERNEL void main()
#define FUNCTION
#define GROUP_ID (window_start + int(gl_WorkGroupID.x))
#define LOCAL_ID int(gl_LocalInvocationID.x)
#define increment_shared(x) atomicAdd(x, 1)
#define BARRIER          \
  memoryBarrierShared(); \
  barrier()
#define UNROLL
#define NO_UNROLL

#define to_float(x) float(x)
#define to_int(x) int(x)
#define to_uint(x) uint(x)
#define uint_less(a, b) (uint(a) < uint(b))
#define float_bits(x) floatBitsToUint(x)
#define bits_float(x) uintBitsToFloat(x)

int high_product(int a, int b, int shift) {
  uint high, low;
  umulExtended(2u * uint(a), uint(b), high, low);
  return int(high >> shift);
}
#define fast_divide(n, divisor, multiplier, shift) high_product(n, multiplier, shift)

#if WIDTH == 1
#define VALUE float
#define lane_of(x, lane) (x)
#define is_less(a, b) ((a) < (b))
#define is_equal(a, b) ((a) == (b))
#else
#define VALUE vec4
#define lane_of(x, lane) (x)[lane]
#define is_less lessThan
#define is_equal equal
#endif
#define splat(x) VALUE(x)
#define vector_of vec4

#define op_abs abs
#define op_round roundEven
#define op_fmod(a, b) ((a) - (b) * trunc((a) / (b)))
#define op_min min
#define op_max max
#define op_exp exp

// GLSL leaves pow undefined for a base that is not positive.
VALUE op_pow(VALUE base, VALUE exponent) {
  VALUE size = mix(pow(abs(base), exponent), VALUE(1.0), is_equal(exponent, VALUE(0.0)));
  VALUE parity = fract(0.5 * exponent);
  VALUE of_negative = mix(VALUE(bits_float(0x7fc00000u)), size, is_equal(parity, VALUE(0.0)));
  of_negative = mix(of_negative, -size, is_equal(parity, VALUE(0.5)));
  return mix(size, of_negative, is_less(base, VALUE(0.0)));
}
