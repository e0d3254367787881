// For the two kernels of a squeeze-and-excitation block. A group takes one slice of the channels in
// one band of a sample's pixels. Its work-items form `lanes` rows of `slice_vectors` VALUEs.

#define FIND_SLICE                                                      \
  local VALUE lane_sums[GROUP_SIZE];                                    \
  const int thread = LOCAL_ID;                                          \
  const int pixel_lane = over_slice_vectors(thread);                    \
  const int vector = modulo_slice_vectors(thread);                      \
  const int slice = modulo_slices(GROUP_ID);                            \
  const int band = modulo_bands(over_slices(GROUP_ID));                 \
  const int sample = over_bands(over_slices(GROUP_ID));                 \
  const int slice_start = slice * slice_vectors * WIDTH;                \
  const int own_channel = slice_start + vector * WIDTH;                 \
  const int image_at = src_row(sample * src_rows) + own_channel;        \
  const int first_pixel = band * band_pixels + pixel_lane;              \
  const int end_pixel = pixel_lane < lanes && own_channel < in_channels \
                            ? min((band + 1) * band_pixels, src_rows)   \
                            : 0

// The loads of so many pixels are under way together.
#define PIXELS_AT_ONCE 4
#define LOAD_PIXELS(values, first)                                                             \
  UNROLL for (int i = 0; i < PIXELS_AT_ONCE; ++i) {                                            \
    const int pixel = (first) + i * lanes;                                                     \
    values[i] = load_vector_or_zero_src(image_at + pixel * src_row_stride, pixel < end_pixel); \
  }

// The total of one column of a table in local memory.
FUNCTION float column_total(local const float* column, int rows, int row_length) {
  float total = 0.0f;
  _Pragma("unroll 8") for (int row = 0; row < rows; ++row) total += column[row * row_length];
  return total;
}
