// Packs the candidates that reach the threshold, with one group for each sample; see op::KeepAbove.
// Each lane takes a run of rows, so the records come out in order with no atomics.

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    float least = load_threshold(threshold_at);
    float kept = 0.0f;
    float broken = 0.0f;
    FOR_EACH_IN_RUN(row) {
      float score = load_src(src_at + row * src_step);
      if (score >= least) kept += 1.0f;
      if (!is_finite(score)) broken = 1.0f;
    }
    float total = kept;
    COMBINE(total, plus);
    COMBINE(broken, larger);
    SCAN(kept);
    if (LANE == 0) {
      store_dst(dst_at, total);
      store_dst(dst_at + dst_column, broken);
    }

    int record = dst_at + (1 + to_int(kept)) * dst_step;
    FOR_EACH_IN_RUN(row) {
      float score = load_src(src_at + row * src_step);
      if (!(score >= least)) continue;
      store_dst(record, to_float(row));
      store_dst(record + dst_column, score);
      store_dst(record + 2 * dst_column, load_src(src_at + row * src_step + src_column));
      for (int i = 0; i < payload_columns; ++i) {
        float value = load_payload(payload_at + row * payload_step + i * payload_column);
        store_dst(record + (3 + i) * dst_column, value);
      }
      record += dst_step;
    }
  }
}
