// Max pooling of halves as they are stored. An item is 8 channels of TILE_Y pixels down the
// picture, which share the largest of each line. A tap in the padding reads the nearest pixel
// instead, which is in the window too.

FUNCTION uint4 larger_vector(uint4 a, uint4 b) {
  return (uint4)(larger_halves(a.x, b.x), larger_halves(a.y, b.y), larger_halves(a.z, b.z),
                 larger_halves(a.w, b.w));
}

#if BYTE_INPUTS
// A level in the low bits of the half 1024 adds itself to it.
FUNCTION uint4 widened(uint2 levels) {
  return (uint4)(permute_bytes(levels.x, 0x64, 0x4140), permute_bytes(levels.x, 0x64, 0x4342),
                 permute_bytes(levels.y, 0x64, 0x4140), permute_bytes(levels.y, 0x64, 0x4342));
}
#define LOAD_HALVES(from) widened(*(global const uint2*)(from))
#define VALUE_OF(halves) ((unpack_vector(halves) - (1024.0f + src_zero)) * src_scale)
#else
#define LOAD_HALVES(from) *(global const uint4*)(from)
#define VALUE_OF unpack_vector
#endif

#define LINES ((TILE_Y - 1) * STRIDE_Y + WINDOW_Y)

KERNEL {
  FOR_EACH_OUTER(band) {
    const int image = over_bands(band);
    const int first_y = modulo_bands(band) * TILE_Y;
    FOR_EACH_INNER(item) {
      const int channel = modulo_vectors(item) * WIDTH;
      const int out_x = over_vectors(item);
      const int image_at = src_offset + src_row(image * in_height * in_width) + channel;
      uint4 lines[LINES];
      UNROLL for (int i = 0; i < LINES; ++i) {
        const int y = clamp(first_y * STRIDE_Y - pad_y + i, 0, in_height - 1);
        UNROLL for (int tap = 0; tap < WINDOW_X; ++tap) {
          const int x = clamp(out_x * stride_x - pad_x + tap, 0, in_width - 1);
          const uint4 halves = LOAD_HALVES(
              src_data + (image_at + y * in_width * src_row_stride + x * src_row_stride));
          lines[i] = tap == 0 ? halves : larger_vector(lines[i], halves);
        }
      }
      UNROLL for (int i = 0; i < TILE_Y; ++i) {
        uint4 largest = lines[i * STRIDE_Y];
        UNROLL for (int tap = 1; tap < WINDOW_Y; ++tap) {
          largest = larger_vector(largest, lines[i * STRIDE_Y + tap]);
        }
        if (first_y + i < out_height) {
          FINISH((image * out_height + first_y + i) * out_width + out_x, channel,
                 VALUE_OF(largest));
        }
      }
    }
  }
}
