// Tensors in GLSL's storage buffers. A buffer is an array of one type, and GLES has none narrower
// than 32 bits: INPUT_F32 and its like name the array that stands for each stored type.

// GLSL does not say how packHalf2x16 rounds, and some drivers cut off. So round first.
uint pack_halves(vec2 x) {
  vec2 rounded = uintBitsToFloat((floatBitsToUint(x) + 0x1000u) & 0xffffe000u);
  return packHalf2x16(mix(rounded, x, isnan(x)));
}

#if VECTOR_INPUTS
#define INPUT_F32 vec4
#define INPUT_F16 uvec2
#define load_f32(data, at) data[(at) >> 2][(at) & 3]
#define load_f16(data, at) unpackHalf2x16(data[(at) >> 2][((at) >> 1) & 1])[(at) & 1]
#define load_vector_f32(data, at) data[(at) >> 2]
#define load_vector_f16(data, at) unpack_halves(data[(at) >> 2])
#else
#define INPUT_F32 uint
#define INPUT_F16 uint
#define load_f32(data, at) uintBitsToFloat(data[at])
#define load_f16(data, at) unpackHalf2x16(data[(at) >> 1] >> (((at) & 1) << 4)).x
#if WIDTH == 1
#define load_vector_f32 load_f32
#define load_vector_f16 load_f16
#else
#define load_vector_f32(data, at) \
  uintBitsToFloat(uvec4(data[at], data[(at) + 1], data[(at) + 2], data[(at) + 3]))
#define load_vector_f16(data, at) unpack_halves(uvec2(data[(at) >> 1], data[((at) >> 1) + 1]))
#endif
#endif
vec4 unpack_halves(uvec2 words) { return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y)); }

// These always load. Given a condition, NVIDIA's compiler branches round each load and waits for
// it.
VALUE or_zero(VALUE x, bool wanted) { return wanted ? x : VALUE(0.0); }
#define load_vector_or_zero_f32(data, at, wanted) \
  or_zero(load_vector_f32(data, (wanted) ? (at) : 0), wanted)
#define load_vector_or_zero_f16(data, at, wanted) \
  or_zero(load_vector_f16(data, (wanted) ? (at) : 0), wanted)

// Integers are words. Those of 64 bits are read by their low word, as in OpenCL.
#define load_u8(data, at) int(bitfieldExtract(data[(at) >> 2], ((at) & 3) << 3, 8))
#define load_i8(data, at) bitfieldExtract(int(data[(at) >> 2]), ((at) & 3) << 3, 8)
#define load_u16(data, at) int(bitfieldExtract(data[(at) >> 1], ((at) & 1) << 4, 16))
#define load_i16(data, at) bitfieldExtract(int(data[(at) >> 1]), ((at) & 1) << 4, 16)
#define load_i32(data, at) int(data[at])
#define load_i64(data, at) int(data[2 * (at)])
#define load_bool load_u8
#define load_u32 load_i32
#define load_u64 load_i64

// Other invocations write the rest of the word meanwhile.
#define STORE_BITS(word, mask, shift, bits)           \
  {                                                   \
    uint shifted_ = ((bits) & (mask)) << (shift);     \
    atomicAnd(word, shifted_ | ~((mask) << (shift))); \
    atomicOr(word, shifted_);                         \
  }
#define store_u8(data, at, x) STORE_BITS(data[(at) >> 2], 0xffu, ((at) & 3) << 3, uint(int(x)))
#define store_u16(data, at, x) STORE_BITS(data[(at) >> 1], 0xffffu, ((at) & 1) << 4, uint(int(x)))
#define store_i32(data, at, x) data[at] = uint(int(x))
#define store_i64(data, at, x)             \
  {                                        \
    int low_ = int(x);                     \
    data[2 * (at)] = uint(low_);           \
    data[2 * (at) + 1] = uint(low_ >> 31); \
  }
#define store_bool store_u8
#define store_i8 store_u8
#define store_i16 store_u16
#define store_u32 store_i32
#define store_u64 store_i64

#ifndef STORE_LANES
#define STORE_LANES 0
#endif
#if WIDTH == 4 && !STORE_LANES
#define OUTPUT_F32 vec4
#define OUTPUT_F16 uvec2
#define store_vector_f32(data, at, x) data[(at) >> 2] = (x)
#define store_vector_f16(data, at, x) \
  data[(at) >> 2] = uvec2(pack_halves((x).xy), pack_halves((x).zw))
#else
#define OUTPUT_F32 float
#define OUTPUT_F16 uint
#define store_f32(data, at, x) data[at] = float(x)
#define store_f16(data, at, x) \
  STORE_BITS(data[(at) >> 1], 0xffffu, ((at) & 1) << 4, pack_halves(vec2(x, 0.0)))
#if WIDTH == 1
#define store_vector_f32 store_f32
#define store_vector_f16 store_f16
#else
#define store_vector_f32(data, at, x) \
  data[at] = (x)[0], data[(at) + 1] = (x)[1], data[(at) + 2] = (x)[2], data[(at) + 3] = (x)[3]
#define store_vector_f16(data, at, x) \
  data[(at) >> 1] = pack_halves((x).xy), data[((at) >> 1) + 1] = pack_halves((x).zw)
#endif
#endif

// One channel, from 0 to 1, of the texel in row at >> 16 and column at & 65535, or of the nearest.
#define load_texel(image, channel, at) \
  texelFetch(image, min(ivec2((at) & 65535, (at) >> 16), textureSize(image, 0) - 1), 0)[channel]
