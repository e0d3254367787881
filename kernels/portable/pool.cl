// Max or mean pooling. An item is one VALUE of channels of one output pixel. The mean divides by
// the taps from `count_top` to `count_bottom` and `count_left` to `count_right`.

KERNEL {
  FOR_EACH_OUTER(line) {
    int image_at = src_row(over_out_height(line) * in_height * in_width);
    int top = modulo_out_height(line) * stride_y - pad_y;
    FOR_EACH_INNER(item) {
      int channel = modulo_vectors(item) * WIDTH;
      int out_x = over_vectors(item);
      int left = out_x * stride_x - pad_x;
      VALUE result = splat(TAKE_MAX != 0 ? -UNBOUNDED : 0.0f);
      int count = 0;
      for (int y = top; y < top + window_y * dilation_y; y += dilation_y) {
        UNROLL for (int tap = 0; tap < WINDOW_X; ++tap) {
          int x = left + tap * dilation_x;
          if (y >= count_top && y < count_bottom && x >= count_left && x < count_right) ++count;
          bool inside = uint_less(y, in_height) && uint_less(x, in_width);
          int at = image_at + (y * in_width + x) * src_row_stride + channel;
          VALUE value = load_vector_or_zero_src(at, inside);
          if (inside) result = TAKE_MAX != 0 ? op_max(value, result) : result + value;
        }
      }
      if (TAKE_MAX == 0) result *= 1.0f / to_float(count);
      FINISH(line * out_width + out_x, channel, result);
    }
  }
}
