// The positions of a line's `count` largest elements, with one group for each line. It finds the
// smallest key to keep bit by bit, collects those elements in order, and ranks them.

// Unsigned integers that sort as the floats do. -0 is equal to 0.
FUNCTION uint key_of(float x) {
  uint bits = float_bits(x) == 0x80000000u ? 0u : float_bits(x);
  return bits >= 0x80000000u ? ~bits : bits | 0x80000000u;
}
#define KEY(i) key_of(load_src(src_at + (i) * src_step))

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    uint least = 0u;
    for (int bit = 31; bit >= 0; --bit) {
      uint trial = least | 1u << bit;
      int reached = 0;
      FOR_EACH_ELEMENT(i) reached += KEY(i) >= trial ? 1 : 0;
      float total = to_float(reached);
      COMBINE(total, plus);
      if (to_int(total) >= count) least = trial;
    }

    float above = 0.0f;
    float ties = 0.0f;
    FOR_EACH_IN_RUN(i) {
      above += KEY(i) > least ? 1.0f : 0.0f;
      ties += KEY(i) == least ? 1.0f : 0.0f;
    }
    float all_above = above;
    COMBINE(all_above, plus);
    SCAN(above);
    SCAN(ties);
    int next_above = to_int(above);
    int next_tie = to_int(all_above + ties);
    FOR_EACH_IN_RUN(i) {
      uint key = KEY(i);
      int slot = key > least ? next_above++ : key == least ? next_tie++ : count;
      if (slot < count) {
        kept_keys[slot] = key;
        kept_indices[slot] = i;
      }
    }
#if LANES > 1
    BARRIER;
#endif

    for (int slot = LANE; slot < count; slot += LANES) {
      int rank = 0;
      for (int other = 0; other < count; ++other) {
        bool first =
            other < slot ? kept_keys[other] >= kept_keys[slot] : kept_keys[other] > kept_keys[slot];
        rank += first ? 1 : 0;
      }
      store_dst(dst_at + rank * dst_step, kept_indices[slot]);
    }
  }
}
