// As portable/layer_norm.cl, with LANES of a warp for each line, which they read once and keep in
// registers: VECTORS for each lane.

#define SUM_OF_LINE(total, vector)                            \
  float total = dot((vector).lo + (vector).hi, (float4)1.0f); \
  UNROLL for (int apart = LANES / 2; apart > 0; apart /= 2) total += swap_lanes(total, apart)

KERNEL {
  WARP_STATE;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    VALUE values[VECTORS];
    VALUE sums = 0.0f;
    UNROLL for (int i = 0; i < VECTORS; ++i) {
      const int at = LANES * i + LANE;
      values[i] = load_vector_or_zero_src(src_at + at * WIDTH, at < line_length);
      sums += values[i];
    }
    SUM_OF_LINE(sum, sums);
    const float share = 1.0f / to_float(line_length * WIDTH);
    VALUE squares = 0.0f;
    UNROLL for (int i = 0; i < VECTORS; ++i) {
      values[i] -= sum * share;
      if (LANES * i + LANE < line_length) squares += values[i] * values[i];
    }
    SUM_OF_LINE(square_sum, squares);
    const float factor = rsqrt(square_sum * share + epsilon);
    UNROLL for (int i = 0; i < VECTORS; ++i) {
      const int at = min(LANES * i + LANE, line_length - 1) * WIDTH;
      const VALUE result = values[i] * factor * load_vector_scale(at) + load_vector_shift(at);
      if (HAS_LINE && LANES * i + LANE < line_length) store_vector_dst(dst_at + at, result);
    }
  }
}
