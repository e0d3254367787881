// Depthwise convolution. An item is the sums of prelude/depthwise.h.

KERNEL {
  FOR_EACH_OUTER(band) {
    int image = over_bands(band);
    int first_y = modulo_bands(band) * TILE_Y;
    int image_at = src_row(image * in_height * in_width);
    FOR_EACH_INNER(item) {
      int channel = modulo_vectors(item) * WIDTH;
      int first_x = over_vectors(item) * TILE_X;
      DEPTHWISE_SUMS(sums, image_at, first_y, first_x, channel)
      UNROLL for (int i = 0; i < TILE_Y * TILE_X; ++i) {
        int y = first_y + i / TILE_X;
        int x = first_x + i % TILE_X;
        if (y < out_height && x < out_width) {
          FINISH((image * out_height + y) * out_width + x, channel, sums[i]);
        }
      }
    }
  }
}
