// Quantised values are stored as levels from 0 to 255. LEVELS holds those of one VALUE.

#define ROUNDER 0x1.8p23f  // Added to a small float, it leaves the nearest integer in the low bits.

FUNCTION uchar to_level(float x) { return (uchar)as_int(fmin(fmax(x, 0.0f), 255.0f) + ROUNDER); }

#if WIDTH == 1
#define load_levels(from, zero) (to_float(*(from)) - (zero))
#define pack_levels to_level
#define store_levels(to, levels) (*(to) = (levels))

#elif INLINE_PTX && WIDTH >= 4
// Permutes and one saturating conversion for each pair, where casts would take three times as long.
FUNCTION float4 unpack_word(uint word, float zero) {
  const uint bits = as_uint(ROUNDER);
  return as_float4((uint4)(permute_bytes(word, bits, 0x7650), permute_bytes(word, bits, 0x7651),
                           permute_bytes(word, bits, 0x7652), permute_bytes(word, bits, 0x7653))) -
         (ROUNDER + zero);
}
#if WIDTH == 4
#define LEVELS uint
#define unpack_levels unpack_word
#define pack_levels pack_bytes
#elif WIDTH == 8
#define LEVELS uint2
#define unpack_levels(words, zero) \
  (VALUE)(unpack_word((words).x, zero), unpack_word((words).y, zero))
FUNCTION LEVELS pack_levels(VALUE x) { return (LEVELS)(pack_bytes(x.lo), pack_bytes(x.hi)); }
#else
#define LEVELS uint4
#define unpack_levels(words, zero)                                    \
  (VALUE)(unpack_word((words).x, zero), unpack_word((words).y, zero), \
          unpack_word((words).z, zero), unpack_word((words).w, zero))
FUNCTION LEVELS pack_levels(VALUE x) {
  return (LEVELS)(pack_bytes(x.s0123), pack_bytes(x.s4567), pack_bytes(x.s89ab),
                  pack_bytes(x.scdef));
}
#endif
FUNCTION VALUE load_levels(global const uchar* from, float zero) {
  const LEVELS words = PASTE(load_, LEVELS)(from);
  return unpack_levels(words, zero);
}
#define store_levels(to, levels) (*(global LEVELS*)(to) = (levels))

#else
#define LEVELS PASTE(uchar, WIDTH)
#if ON_CPU
// PoCL's own conversions and vloads go through vectors in pieces.
typedef LEVELS __attribute__((aligned(1))) StoredLevels;
#define convert_vector(x, type) __builtin_convertvector(x, type)
#else
typedef LEVELS StoredLevels;
#define convert_vector(x, type) PASTE(convert_, type)(x)
#endif
#define load_levels(from, zero) \
  (convert_vector(*(global const StoredLevels*)(from), VALUE) - (zero))
FUNCTION LEVELS pack_levels(VALUE x) {
  return convert_vector(VALUE_BITS(op_min(op_max(x, splat(0.0f)), splat(255.0f)) + ROUNDER),
                        LEVELS);
}
#define store_levels(to, levels) (*(global StoredLevels*)(to) = (levels))
#endif
