// The sum of `values`, weighted by the softmax of a short line. A work-item takes a whole line, and
// an element of it is one VALUE.

#define ELEMENT(i) load_vector_src(src_at + (i) * WIDTH * src_step)

KERNEL {
  FOR_EACH_LINE(line) {
    LOCATE(line);
    VALUE largest_in_lane = splat(-UNBOUNDED);
    FOR_EACH_ELEMENT(i) largest_in_lane = op_max(largest_in_lane, ELEMENT(i));
    float largest = lane_of(largest_in_lane, 0);
    UNROLL for (int lane = 1; lane < WIDTH; ++lane) {
      largest = larger(largest, lane_of(largest_in_lane, lane));
    }
    VALUE shares = splat(0.0f);
    VALUE weighted = splat(0.0f);
    FOR_EACH_ELEMENT(i) {
      VALUE share = op_exp(ELEMENT(i) - largest);
      shares += share;
      weighted += share * load_vector_values(i * WIDTH);
    }
    if (HAS_LINE) store_dst(dst_at, sum_of_lanes(weighted) / sum_of_lanes(shares));
  }
}
