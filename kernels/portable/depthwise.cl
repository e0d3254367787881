// Depthwise convolution. An item is one VALUE of channels for TILE_Y by TILE_X output pixels, which
// share the inputs that they read. Weights are [vector][tap][lane]. The window is a constant, so
// that every loop unrolls and each input is loaded once.

#define PATCH_Y ((TILE_Y - 1) * STRIDE_Y + (WINDOW_Y - 1) * DILATION_Y + 1)
#define PATCH_X ((TILE_X - 1) * STRIDE_X + (WINDOW_X - 1) * DILATION_X + 1)

KERNEL {
  FOR_EACH_OUTER(band) {
    int image = over_bands(band);
    int first_y = modulo_bands(band) * TILE_Y;
    int image_at = src_row(image * in_height * in_width);
    FOR_EACH_INNER(item) {
      int channel = modulo_vectors(item) * WIDTH;
      int first_x = over_vectors(item) * TILE_X;
      int left = first_x * STRIDE_X - pad_x;
      VALUE sums[TILE_Y * TILE_X];
      UNROLL for (int i = 0; i < TILE_Y * TILE_X; ++i) sums[i] = load_vector_bias(channel);

      UNROLL for (int patch_y = 0; patch_y < PATCH_Y; ++patch_y) {
        int y = first_y * STRIDE_Y - pad_y + patch_y;
        int at = image_at + (y * in_width + left) * src_row_stride + channel;
        VALUE inputs[PATCH_X];
        UNROLL for (int i = 0; i < PATCH_X; ++i) {
          bool inside = uint_less(y, in_height) && uint_less(left + i, in_width);
          inputs[i] = load_vector_or_zero_src(at + i * src_row_stride, inside);
        }
        UNROLL for (int tile_y = 0; tile_y < TILE_Y; ++tile_y) {
          int reach = patch_y - tile_y * STRIDE_Y;
          if (reach < 0 || reach % DILATION_Y != 0 || reach / DILATION_Y >= WINDOW_Y) continue;
          UNROLL for (int tap_x = 0; tap_x < WINDOW_X; ++tap_x) {
            int tap = reach / DILATION_Y * WINDOW_X + tap_x;
            VALUE weight = load_vector_weights(channel * WINDOW_Y * WINDOW_X + tap * WIDTH);
            UNROLL for (int x = 0; x < TILE_X; ++x) {
              sums[tile_y * TILE_X + x] += inputs[x * STRIDE_X + tap_x * DILATION_X] * weight;
            }
          }
        }
      }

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
