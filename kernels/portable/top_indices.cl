// The positions of a line's `count` largest elements, with one group for each line. It finds the
// smallest key to keep a byte at a time, collects those elements in order, and ranks them.

#if LANES == 1
#define COUNT(counter) ++counter
#define WAIT_FOR_LANES
#else
#define COUNT increment_shared
#define WAIT_FOR_LANES BARRIER
#endif
#define byte_counts kept_indices  // Free until the least key is known.

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    uint least = 0u;
    int kept_ties = count;  // Of the keys that start as `least` does.
    for (int shift = 24; shift >= 0; shift -= 8) {
      for (int value = LANE; value < 256; value += LANES) byte_counts[value] = 0;
      WAIT_FOR_LANES;
      FOR_EACH_ELEMENT(i) {
        uint next_byte = (KEY(i) ^ least) >> shift;
        if (next_byte < 256u) COUNT(byte_counts[next_byte]);
      }
      WAIT_FOR_LANES;
      uint found = 0u;
      int wanted = kept_ties;
      for (int value = 255; value >= 0; --value) {
        found = wanted > 0 ? to_uint(value) : found;
        kept_ties = wanted > 0 ? wanted : kept_ties;
        wanted -= byte_counts[value];
      }
      least |= found << shift;
      WAIT_FOR_LANES;
    }

    float above = 0.0f;
    float ties = 0.0f;
    FOR_EACH_IN_RUN(i) {
      above += KEY(i) > least ? 1.0f : 0.0f;
      ties += KEY(i) == least ? 1.0f : 0.0f;
    }
    SCAN(above);
    SCAN(ties);
    int next_above = to_int(above);
    int next_tie = count - kept_ties + to_int(ties);
    FOR_EACH_IN_RUN(i) {
      uint key = KEY(i);
      int slot = key > least ? next_above++ : key == least ? next_tie++ : count;
      if (slot < count) {
        kept_keys[slot] = key;
        kept_indices[slot] = i;
      }
    }
    WAIT_FOR_LANES;

    for (int slot = LANE; slot < count; slot += LANES) {
      int rank = 0;
      for (int other = 0; other < count; ++other) {
        rank += RANKS_BEFORE(kept_keys[other], other, kept_keys[slot], slot) ? 1 : 0;
      }
      store_dst(dst_at + rank * dst_step, kept_indices[slot]);
    }
  }
}
