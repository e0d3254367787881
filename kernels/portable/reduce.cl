// One result for each line, worked out in FP32 with FOLD from START. With FIND_INDEX, the result is
// the first position of that extreme. With a WIDTH above 1, each lane of a VALUE sums a line.

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
#if WIDTH > 1
    VALUE sums = splat(0.0f);
    FOR_EACH_ELEMENT(i) sums += load_vector_src(src_at + i * src_step);
    UNROLL for (int lane = 0; lane < WIDTH; ++lane) {
      float sum = lane_of(sums, lane);
      COMBINE(sum, plus);
      if (HAS_LINE && LANE == 0) store_dst(dst_at + lane * dst_lane_step, sum / result_divisor);
    }
#else
    float result = START;
    FOR_EACH_ELEMENT(i) {
      float x = to_float(load_src(src_at + i * src_step));
      result = FOLD(result, x);
    }
    COMBINE(result, FOLD);
#if FIND_INDEX
    float first = to_float(line_length - 1);
    FOR_EACH_ELEMENT(i) {
      if (to_float(load_src(src_at + i * src_step)) == result) first = min(first, to_float(i));
    }
    COMBINE(first, smaller);
    result = first;
#endif
    if (HAS_LINE && LANE == 0) store_dst(dst_at, result / result_divisor);
#endif
  }
}
