// For a dense layer that normalises its rows; see op::Dense. The product is that of the raw rows.
// On the way, `moments` collects the sum and the sum of squares of each of the lane's rows, with
// which the epilogue corrects it.

#if NORMALIZES
#define CLEAR_MOMENTS(count) \
  float2 moments[count];     \
  UNROLL for (int i = 0; i < (count); ++i) moments[i] = 0.0f;

FUNCTION float2 with_pair(float2 moments, uint halves) {
  const float2 pair = unpack_halves(halves);
  return (float2)(moments.x + (pair.x + pair.y), pair.y * pair.y + (pair.x * pair.x + moments.y));
}
#define ADD_MOMENTS(i, first, second) moments[i] = with_pair(with_pair(moments[i], first), second);
#define ADD_CHUNK_MOMENTS(i, chunk) \
  ADD_MOMENTS(i, (chunk).x, (chunk).y) ADD_MOMENTS(i, (chunk).z, (chunk).w)

// Four lanes share a row.
#define COMBINE_MOMENTS(count)                               \
  UNROLL for (int i = 0; i < (count); ++i) {                 \
    UNROLL for (int apart = 1; apart < 4; apart *= 2) {      \
      const float sum = swap_lanes(moments[i].x, apart);     \
      const float squares = swap_lanes(moments[i].y, apart); \
      moments[i] += (float2)(sum, squares);                  \
    }                                                        \
  }

FUNCTION VALUE normalized(VALUE product, float2 means, float epsilon, VALUE weight_totals) {
  return (product - means.x * weight_totals) *
         native_rsqrt(fmax(means.y - means.x * means.x, 0.0f) + epsilon);
}
#define NORMALIZE(product, i, channel)                                                          \
  (normalized(product, moments[i] * depth_share, epsilon, load_vector_weight_totals(channel)) + \
   load_vector_bias(channel))
#else
#define CLEAR_MOMENTS(count)
#define ADD_MOMENTS(i, first, second)
#define ADD_CHUNK_MOMENTS(i, chunk)
#define COMBINE_MOMENTS(count)
#if INTEGER_SUMS
#define NORMALIZE(product, i, channel)                                      \
  (PASTE(convert_float, WIDTH)(product) * load_vector_sum_scales(channel) + \
   load_vector_bias(channel))
#else
#define NORMALIZE(product, i, channel) (product)
#endif
#endif
