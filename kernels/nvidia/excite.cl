// See op::Excite and slices.h. Every group works out the hidden channels and its slice's gates, and
// then scales its pixels. Weights are [slice][hidden channel][vector][WIDTH].

// A lane takes one hidden channel in `lanes`, and there are at least so many lanes.
#define LANE_HIDDEN MAX_SLICE_VECTORS

KERNEL {
  local float hidden_sums[GROUP_SIZE];
  local float activations[GROUP_SIZE];
  local VALUE gate_sums[MAX_SLICE_VECTORS];
  FIND_SLICE;
  // None of these loads waits for a barrier.
  VALUE values[PIXELS_AT_ONCE];
  LOAD_PIXELS(values, first_pixel)
  HALVES factors[LANE_HIDDEN];
  UNROLL for (int i = 0; i < LANE_HIDDEN; ++i) {
    const int at = ((slice * hidden + i * lanes) * slice_vectors + thread) * WIDTH;
    factors[i] = load_halves_or_zero(weights_data + at,
                                     pixel_lane < lanes && i * lanes + pixel_lane < hidden);
  }
  const VALUE own_bias = load_vector_bias(own_channel);
  float sum = thread < hidden ? load_hidden_bias(thread) : 0.0f;
  const int partials_at = sample * partials_sample_stride + modulo_hidden(thread) * partials_step;
  _Pragma("unroll 8") for (int part = over_hidden(thread); part < parts; part += hidden_lanes) {
    sum += load_partials(partials_at + part * partials_row_stride);
  }
  hidden_sums[thread] = sum;
  BARRIER;

  activations[thread] = lane_of(
      activate(splat(column_total(hidden_sums + modulo_hidden(thread), hidden_lanes, hidden))), 0);
  BARRIER;

  VALUE products = 0.0f;
  UNROLL for (int i = 0; i < LANE_HIDDEN; ++i) products +=
      activations[min(i * lanes + pixel_lane, hidden - 1)] * unpack_vector(factors[i]);
  lane_sums[thread] = products;
  BARRIER;

  if (thread < slice_vectors * WIDTH) {
    ((local float*)gate_sums)[thread] =
        column_total((local float*)lane_sums + thread, min(lanes, hidden), slice_vectors * WIDTH);
  }
  BARRIER;

  const VALUE gates = gate(gate_sums[vector] + own_bias);
  const int dst_at = dst_row(sample * src_rows);
  for (int first = first_pixel; first < end_pixel; first += PIXELS_AT_ONCE * lanes) {
    VALUE results[PIXELS_AT_ONCE];
    UNROLL for (int i = 0; i < PIXELS_AT_ONCE; ++i) results[i] = values[i] * gates;
    LOAD_PIXELS(values, first + PIXELS_AT_ONCE * lanes)
    UNROLL for (int i = 0; i < PIXELS_AT_ONCE; ++i) {
      const int pixel = first + i * lanes;
      if (pixel < end_pixel) {
        STORE_CHANNELS(dst_at + pixel * dst_row_stride, own_channel, results[i])
      }
    }
  }
}
