// Softmax along each line, in FP32, shifted by the largest element so that exp cannot overflow.

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    float largest = -UNBOUNDED;
    FOR_EACH_ELEMENT(i) largest = op_max(largest, load_src(src_at + i * src_step));
    COMBINE(largest, larger);
    float sum = 0.0f;
    FOR_EACH_ELEMENT(i) sum += op_exp(load_src(src_at + i * src_step) - largest);
    COMBINE(sum, plus);
    if (HAS_LINE) {
      float scale = 1.0f / sum;
      FOR_EACH_ELEMENT(i) {
        store_dst(dst_at + i * dst_step, op_exp(load_src(src_at + i * src_step) - largest) * scale);
      }
    }
  }
}
