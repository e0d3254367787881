// The order of op::TopIndices: the largest first, and among equals the earliest.

// Unsigned integers that sort as the floats do. -0 is equal to 0.
FUNCTION uint key_of(float x) {
  uint bits = float_bits(x) == 0x80000000u ? 0u : float_bits(x);
  return bits >= 0x80000000u ? ~bits : bits | 0x80000000u;
}
#define KEY(i) key_of(load_src(src_at + (i) * src_step))

#define RANKS_BEFORE(key, at, other_key, other_at) \
  ((at) < (other_at) ? (key) >= (other_key) : (key) > (other_key))
