// Any Expression, and any copy, between views of any strides. An item is one VALUE along the
// innermost axis, or one integer. With STORE_LANES its lanes lie along another axis, and are stored
// one by one. The host generates COMPUTE(i), which reads the operands.

KERNEL {
  FOR_EACH_OUTER(outer) {
    LOCATE(outer);
    FOR_EACH_INNER(inner) {
#if WIDTH == 1
      store_dst(dst_at + inner * dst_step, COMPUTE(inner));
#elif STORE_LANES
      VALUE result = COMPUTE(inner);
      UNROLL for (int lane = 0; lane < WIDTH; ++lane) {
        store_dst(dst_at + inner * dst_step + lane * dst_lane_step, lane_of(result, lane));
      }
#else
      VALUE result = COMPUTE(inner * WIDTH);
      store_vector_dst(dst_at + inner * WIDTH, result);
#endif
    }
  }
}
