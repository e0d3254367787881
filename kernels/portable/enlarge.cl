// As portable/resample.cl, where each output row blends two source rows. An item takes TILE_Y
// output rows, and keeps the two source rows that they mostly share, blended across already.

#define BLEND_ACROSS(row, sum)                                                             \
  sum = splat(0.0f);                                                                       \
  UNROLL for (int k = 0; k < TAPS_X; ++k) {                                                \
    sum += shares[k] * load_vector_src(columns_at[k] + (row) * in_width * src_row_stride); \
  }

KERNEL {
  FOR_EACH_OUTER(band) {
    int image = over_bands(band);
    int first_y = modulo_bands(band) * TILE_Y;
    // Ahead of the stores, which a load would have to wait behind.
    int sources[2 * TILE_Y];
    float weights[2 * TILE_Y];
    UNROLL for (int i = 0; i < 2 * TILE_Y; ++i) {
      sources[i] = load_rows(min(2 * first_y + i, 2 * out_height - 1));
      weights[i] = load_row_weights(min(2 * first_y + i, 2 * out_height - 1));
    }
    FOR_EACH_INNER(item) {
      int channel = modulo_vectors(item) * WIDTH;
      int out_x = over_vectors(item);
      int columns_at[TAPS_X];
      float shares[TAPS_X];
      UNROLL for (int k = 0; k < TAPS_X; ++k) {
        columns_at[k] = src_row(image * in_height * in_width) +
                        load_columns(out_x * TAPS_X + k) * src_row_stride + channel;
        shares[k] = load_column_weights(out_x * TAPS_X + k);
      }
      VALUE upper = splat(0.0f);
      VALUE lower = splat(0.0f);
      int upper_row = -1;
      int lower_row = -1;
      UNROLL for (int i = 0; i < TILE_Y; ++i) {
        if (first_y + i < out_height) {
          if (sources[2 * i] == lower_row) {
            upper = lower;
          } else if (sources[2 * i] != upper_row) {
            BLEND_ACROSS(sources[2 * i], upper)
          }
          if (sources[2 * i + 1] != lower_row) {
            BLEND_ACROSS(sources[2 * i + 1], lower)
          }
          upper_row = sources[2 * i];
          lower_row = sources[2 * i + 1];
          FINISH((image * out_height + first_y + i) * out_width + out_x, channel,
                 (weights[2 * i] * upper + weights[2 * i + 1] * lower));
        }
      }
    }
  }
}
