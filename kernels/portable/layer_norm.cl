// Normalises each line in FP32. The variance has a pass of its own: the mean square minus the
// squared mean would cancel where the mean is large. An element of a line is one VALUE.

#define ELEMENT(i) load_vector_src(src_at + (i) * WIDTH * src_step)

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    float mean = 0.0f;
    FOR_EACH_ELEMENT(i) mean += sum_of_lanes(ELEMENT(i));
    COMBINE(mean, plus);
    mean /= to_float(line_length * WIDTH);
    float squares = 0.0f;
    FOR_EACH_ELEMENT(i) {
      VALUE deviation = ELEMENT(i) - mean;
      squares += sum_of_lanes(deviation * deviation);
    }
    COMBINE(squares, plus);
    if (HAS_LINE) {
      float factor = 1.0f / sqrt(squares / to_float(line_length * WIDTH) + epsilon);
      FOR_EACH_ELEMENT(i) {
        VALUE result =
            (ELEMENT(i) - mean) * factor * load_vector_scale(scale_at + i * WIDTH * scale_step) +
            load_vector_shift(shift_at + i * WIDTH * shift_step);
        store_vector_dst(dst_at + i * WIDTH * dst_step, result);
      }
    }
  }
}
