// Each line is one candidate's class scores; see op::BestClass.

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    float factor = load_factors(factors_at);
    bool skipped = factor < load_threshold(threshold_at);
    float best = -UNBOUNDED;
    float best_class = 0.0f;
    float total = factor;  // Not finite if any score is not.
    if (!skipped) {
      FOR_EACH_ELEMENT(i) {
        float score = load_src(src_at + i * src_step);
        total += score;
        if (score > best) {
          best = score;
          best_class = to_float(i);
        }
      }
    }
    COMBINE_BEST(best, best_class);
    COMBINE(total, plus);
    if (HAS_LINE && LANE == 0) {
      store_dst(dst_at, skipped ? -1.0f : is_finite(total) ? best * factor : NOT_A_NUMBER);
      store_dst(dst_at + dst_step, best_class);
    }
  }
}
