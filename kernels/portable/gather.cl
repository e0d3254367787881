// An item is one output element. The source's stride along the gathered axis is `axis_stride`,
// and is left out of src_at and src_step.

KERNEL {
  FOR_EACH_OUTER(outer) {
    LOCATE(outer);
    FOR_EACH_INNER(i) {
      int index = load_indices(indices_at + i * indices_step);
      index = clamp(index < 0 ? index + axis_extent : index, 0, axis_extent - 1);
      store_dst(dst_at + i * dst_step, load_src(src_at + i * src_step + index * axis_stride));
    }
  }
}
