// As portable/layer_norm.cl, with a warp for each line, which it reads once and keeps in registers:
// VECTORS for each lane.

#define SUM_OF_WARP(total, vector)                            \
  float total = dot((vector).lo + (vector).hi, (float4)1.0f); \
  UNROLL for (int apart = 16; apart > 0; apart /= 2) total += swap_lanes(total, apart)

KERNEL {
  WARP_STATE;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    VALUE values[VECTORS];
    VALUE sums = 0.0f;
    UNROLL for (int i = 0; i < VECTORS; ++i) {
      const int at = 32 * i + LANE;
      values[i] = load_vector_or_zero_src(src_at + at * WIDTH, at < line_length);
      sums += values[i];
    }
    SUM_OF_WARP(sum, sums);
    const float share = 1.0f / to_float(line_length * WIDTH);
    VALUE squares = 0.0f;
    UNROLL for (int i = 0; i < VECTORS; ++i) {
      values[i] -= sum * share;
      if (32 * i + LANE < line_length) squares += values[i] * values[i];
    }
    SUM_OF_WARP(square_sum, squares);
    const float factor = rsqrt(square_sum * share + epsilon);
    UNROLL for (int i = 0; i < VECTORS; ++i) {
      const int at = min(32 * i + LANE, line_length - 1) * WIDTH;
      const VALUE result = values[i] * factor * load_vector_scale(at) + load_vector_shift(at);
      if (HAS_LINE && 32 * i + LANE < line_length) store_vector_dst(dst_at + at, result);
    }
  }
}
