// See op::Squeeze and slices.h. A group averages its pixels, and then each work-item multiplies
// them by the weights of one hidden channel. Weights are [vector][hidden channel][WIDTH].

KERNEL {
  local VALUE means[MAX_SLICE_VECTORS];
  FIND_SLICE;
  HALVES factors[MAX_SLICE_VECTORS];
  UNROLL for (int i = 0; i < MAX_SLICE_VECTORS; ++i) {
    factors[i] = load_halves_or_zero(
        weights_data + ((slice * slice_vectors + i) * channels + thread) * WIDTH,
        i < slice_vectors && thread < channels);
  }

  VALUE sums = 0.0f;
  _Pragma("unroll 2") for (int first = first_pixel; first < end_pixel;
                           first += PIXELS_AT_ONCE * lanes) {
    VALUE values[PIXELS_AT_ONCE];
    LOAD_PIXELS(values, first)
    UNROLL for (int i = 0; i < PIXELS_AT_ONCE; ++i) sums += values[i];
  }
  lane_sums[thread] = sums;
  BARRIER;

  if (thread < MAX_SLICE_VECTORS * WIDTH) {
    const bool exists = thread < slice_vectors * WIDTH && slice_start + thread < in_channels;
    ((local float*)means)[thread] =
        column_total((local float*)lane_sums + thread, exists ? lanes : 0, slice_vectors * WIDTH) /
        to_float(src_rows);
  }
  BARRIER;

  if (thread < channels) {
    VALUE products = 0.0f;
    UNROLL for (int i = 0; i < MAX_SLICE_VECTORS; ++i) products +=
        means[i] * unpack_vector(factors[i]);
    store_dst(dst_row((sample * slices + slice) * bands + band) + thread * dst_channel_stride,
              dot(products.lo + products.hi, (float4)1.0f));
  }
}
