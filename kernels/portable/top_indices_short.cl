// The positions of a short line's `count` largest elements, by ranking every one.

KERNEL {
  FOR_EACH_LINE(line) {
    LOCATE(line);
    FOR_EACH_ELEMENT(i) {
      uint key = KEY(i);
      int rank = 0;
      for (int other = 0; other < line_length; ++other) {
        rank += RANKS_BEFORE(KEY(other), other, key, i) ? 1 : 0;
      }
      if (HAS_LINE && rank < count) store_dst(dst_at + rank * dst_step, i);
    }
  }
}
