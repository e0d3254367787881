// An item is one VALUE of the output, or one integer. The source's stride along the gathered axis
// is `axis_stride`, and is left out of src_at and src_step.

FUNCTION int within(int index, int extent) {
  return clamp(index < 0 ? index + extent : index, 0, extent - 1);
}

#define ELEMENT(i)                   \
  load_src(src_at + (i) * src_step + \
           within(load_indices(indices_at + (i) * indices_step), axis_extent) * axis_stride)
// The lanes past a line's end are padding, and repeat its last element.
#define LANE(i) ELEMENT(min(inner* WIDTH + (i), last_inner))

KERNEL {
  FOR_EACH_OUTER(outer) {
    LOCATE(outer);
    FOR_EACH_INNER(inner) {
#if WIDTH == 1
      store_dst(dst_at + inner * dst_step, ELEMENT(inner));
#else
#if WIDTH == 4
      VALUE result = vector_of(LANE(0), LANE(1), LANE(2), LANE(3));
#else
      VALUE result =
          vector_of(LANE(0), LANE(1), LANE(2), LANE(3), LANE(4), LANE(5), LANE(6), LANE(7));
#endif
      store_vector_dst(dst_at + inner * WIDTH, result);
#endif
    }
  }
}
