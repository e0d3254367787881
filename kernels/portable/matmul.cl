// Stacked products of two activations. An item is TILE_ROWS rows by one VALUE of columns. The
// columns of b are contiguous; a has any strides.

KERNEL {
  FOR_EACH_OUTER(outer) {
    int first_row = modulo_row_tiles(outer) * TILE_ROWS;
    LOCATE(over_row_tiles(outer));
    int row_at[TILE_ROWS];
    UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
      row_at[r] = a_at + min(first_row + r, rows - 1) * a_row_stride;
    }
    FOR_EACH_INNER(vector) {
      int column = vector * WIDTH;
      VALUE sums[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) sums[r] = splat(0.0f);
      for (int k = 0; k < depth; ++k) {
        VALUE factors = load_vector_b(b_at + k * b_depth_stride + column);
        UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
          sums[r] += load_a(row_at[r] + k * a_depth_stride) * factors;
        }
      }
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
        if (first_row + r < rows) {
          STORE_CHANNELS(dst_at + (first_row + r) * dst_row_stride, column, sums[r]);
        }
      }
    }
  }
}
