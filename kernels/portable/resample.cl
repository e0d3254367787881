// Every resize mode, from tables of TAPS_Y source rows and TAPS_X source columns with their
// weights. An item is one VALUE of channels of one output pixel.

KERNEL {
  FOR_EACH_OUTER(line) {
    int image_at = src_row(over_out_height(line) * in_height * in_width);
    int out_y = modulo_out_height(line);
    FOR_EACH_INNER(item) {
      int channel = modulo_vectors(item) * WIDTH;
      int out_x = over_vectors(item);
      VALUE sum = splat(0.0f);
      for (int i = out_y * TAPS_Y; i < (out_y + 1) * TAPS_Y; ++i) {
        for (int k = out_x * TAPS_X; k < (out_x + 1) * TAPS_X; ++k) {
          int pixel = load_rows(i) * in_width + load_columns(k);
          float weight = TAPS_Y * TAPS_X == 1 ? 1.0f : load_row_weights(i) * load_column_weights(k);
          sum += weight * load_vector_src(image_at + pixel * src_row_stride + channel);
        }
      }
      FINISH(line * out_width + out_x, channel, sum);
    }
  }
}
