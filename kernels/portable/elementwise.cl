// Any Expression, and any copy, between views of any strides. An item is one VALUE along the
// innermost axis, or one integer. The host generates COMPUTE(i), which reads the operands.

KERNEL {
  FOR_EACH_OUTER(outer) {
    LOCATE(outer);
    FOR_EACH_INNER(inner) {
      int i = inner * WIDTH;
#if WIDTH == 1
      store_dst(dst_at + i * dst_step, COMPUTE(i));
#else
      VALUE result = COMPUTE(i);
      store_vector_dst(dst_at + i, result);
#endif
    }
  }
}
