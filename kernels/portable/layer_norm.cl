// Normalises each line in FP32. The variance has a pass of its own: the mean square minus the
// squared mean would cancel where the mean is large.

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    float mean = 0.0f;
    FOR_EACH_ELEMENT(i) mean += load_src(src_at + i * src_step);
    COMBINE(mean, plus);
    mean /= to_float(line_length);
    float squares = 0.0f;
    FOR_EACH_ELEMENT(i) {
      float deviation = load_src(src_at + i * src_step) - mean;
      squares += deviation * deviation;
    }
    COMBINE(squares, plus);
    if (HAS_LINE) {
      float factor = 1.0f / sqrt(squares / to_float(line_length) + epsilon);
      FOR_EACH_ELEMENT(i) {
        float normal = (load_src(src_at + i * src_step) - mean) * factor;
        store_dst(dst_at + i * dst_step, normal * load_scale(scale_at + i * scale_step) +
                                             load_shift(shift_at + i * shift_step));
      }
    }
  }
}
