// Crops, turns, scales, letterboxes, converts colour and normalises one picture. An item is a run
// of WIDTH pixels of the model's input. Everything about the frame is an argument, so that new caps
// need no new kernel: each of the three components has its own bytes, strides and subsampling, and
// one matrix takes their raw values to the model's channels on the 0..255 scale.

// Images are blended here too, not by the sampler, so that they give what buffers give.
#if IMAGES && WIDE_SAMPLES
#define SAMPLE(load, at) ((to_int(load(at) * 65535.0f + 0.5f) >> sample_shift) & sample_mask)
#elif IMAGES
#define SAMPLE(load, at) op_round(load(at) * 255.0f)
#elif WIDE_SAMPLES
#define SAMPLE(load, at) (((load(at) | load((at) + 1) << 8) >> sample_shift) & sample_mask)
#else
#define SAMPLE(load, at) load(at)
#endif

#if WIDTH == 1
#define INTEGERS int
#define to_integers to_int
#define to_reals to_float
#define LANE_NUMBERS 0.0f
#define SAMPLES SAMPLE
#define IN_PICTURE(xs, inside) (inside)
#elif WIDTH == 8
#define INTEGERS int8
#define to_integers(x) convert_int8(x)
#define to_reals(x) convert_float8(x)
#define LANE_NUMBERS (VALUE)(0, 1, 2, 3, 4, 5, 6, 7)
#define FOUR_SAMPLES(load, at) \
  SAMPLE(load, (at).x), SAMPLE(load, (at).y), SAMPLE(load, (at).z), SAMPLE(load, (at).w)
#define SAMPLES(load, at) ((INTEGERS)(FOUR_SAMPLES(load, (at).lo), FOUR_SAMPLES(load, (at).hi)))
// A run may straddle the picture's edge.
#define IN_PICTURE(xs, inside)                                                      \
  (xs >= to_float(picture_x) && xs < to_float(picture_x + picture_width) ? (inside) \
                                                                         : splat(pad_value))
#endif

// Where the two taps of a bilinear sample lie along one axis, and the second one's weight.
struct Taps {
  INTEGERS first;
  INTEGERS second;
  VALUE weight;
};
#if defined(GL_ES)
#define TAPS Taps
#else
#define TAPS struct Taps
#endif

FUNCTION TAPS taps_at(VALUE position, int first, int last, int stride) {
  VALUE inside = smaller(larger(position, splat(first)), splat(last));
  INTEGERS before = to_integers(inside);
  TAPS taps;
  taps.first = before * stride;
  taps.second = before < last ? taps.first + stride : taps.first;
  taps.weight = inside - to_reals(before);
  return taps;
}

FUNCTION VALUE blend(VALUE a, VALUE b, VALUE weight) { return a + (b - a) * weight; }

#define ROW(load, at, x) \
  blend(to_reals(SAMPLES(load, at + x.first)), to_reals(SAMPLES(load, at + x.second)), x.weight)
#define BILINEAR(load, x, y) blend(ROW(load, y.first, x), ROW(load, y.second, x), y.weight)

#if BICUBIC
// Catmull-Rom's cubic. Taps outside the region have no weight.
FUNCTION VALUE cubic_weight(VALUE tap, VALUE position, float reach, int first, int last) {
  VALUE t = larger(tap - position, position - tap) / reach;
  VALUE inner = (1.5f * t - 2.5f) * t * t + 1.0f;
  VALUE outer = ((2.5f - 0.5f * t) * t - 4.0f) * t + 2.0f;
  VALUE weight = t < 1.0f ? inner : outer;
  return t < 2.0f && tap >= to_float(first) && tap <= to_float(last) ? weight : splat(0.0f);
}

FUNCTION VALUE within(VALUE x, int first, int last) {
  return smaller(larger(x, splat(first)), splat(last));
}

// These models learned from Pillow's pictures, which are rounded to bytes after each pass. Without
// that, OWL-ViT's scores fall by up to a fifth.
FUNCTION VALUE whole(VALUE x) {
  return to_reals(to_integers(within(x, 0, WIDE_SAMPLES != 0 ? 65535 : 255) + 0.5f));
}

// The filter is widened by the pixels that shrink into one, so that none of them is skipped.
#define FILTER(result, load, scale_x, scale_y, x0, x1, y0, y1, step, stride)            \
  {                                                                                     \
    float wide = larger(reach_x * scale_x, 1.0f);                                       \
    float high = larger(reach_y * scale_y, 1.0f);                                       \
    VALUE at_x = within(source_x, x0, x1);                                              \
    VALUE at_y = within(source_y, y0, y1);                                              \
    VALUE left = to_reals(to_integers(larger(at_x - 2.0f * wide + 1.0f, splat(0.0f)))); \
    VALUE top = to_reals(to_integers(larger(at_y - 2.0f * high + 1.0f, splat(0.0f))));  \
    VALUE sum = splat(0.0f);                                                            \
    VALUE weights = splat(0.0f);                                                        \
    for (float j = 0.0f; j < 4.0f * high; j += 1.0f) {                                  \
      INTEGERS row = to_integers(within(top + j, y0, y1)) * stride;                     \
      VALUE row_sum = splat(0.0f);                                                      \
      VALUE row_weights = splat(0.0f);                                                  \
      for (float i = 0.0f; i < 4.0f * wide; i += 1.0f) {                                \
        VALUE weight = cubic_weight(left + i, at_x, wide, x0, x1);                      \
        INTEGERS tap = row + to_integers(within(left + i, x0, x1)) * step;              \
        row_sum += weight * to_reals(SAMPLES(load, tap));                               \
        row_weights += weight;                                                          \
      }                                                                                 \
      VALUE row_weight = cubic_weight(top + j, at_y, high, y0, y1);                     \
      sum += row_weight * whole(row_sum / row_weights);                                 \
      weights += row_weight;                                                            \
    }                                                                                   \
    result = sum / weights;                                                             \
  }
#else
#define FILTER(result, load, scale_x, scale_y, x0, x1, y0, y1, step, stride) \
  {                                                                          \
    TAPS across = taps_at(source_x, x0, x1, step);                           \
    TAPS down = taps_at(source_y, y0, y1, stride);                           \
    result = BILINEAR(load, across, down);                                   \
  }
#endif

FUNCTION VALUE to_byte_range(VALUE x) {
  VALUE inside = smaller(larger(x, splat(0.0f)), splat(255.0f));
#if BICUBIC
  inside = whole(inside);
#endif
  return inside;
}

KERNEL {
#if BICUBIC
  float reach_x = sqrt(x_from_x * x_from_x + x_from_y * x_from_y);
  float reach_y = sqrt(y_from_x * y_from_x + y_from_y * y_from_y);
#endif
  FOR_EACH_OUTER(y) {
    FOR_EACH_INNER(run_number) {
      int x = run_number * WIDTH;
      VALUE out0 = splat(pad_value);
      VALUE out1 = out0;
      VALUE out2 = out0;
      if (x + WIDTH > picture_x && x < picture_x + picture_width &&
          uint_less(y - picture_y, picture_height)) {
        VALUE xs = to_float(x) + LANE_NUMBERS;
        // In luma samples, with a sample's centre on a whole number.
        VALUE source_x = x_from_x * xs + x_from_y * to_float(y) + x_origin;
        VALUE source_y = y_from_x * xs + y_from_y * to_float(y) + y_origin;
        VALUE c0, c1, c2;
        FILTER(c0, load_plane0, 1.0f, 1.0f, first_x, last_x, first_y, last_y, step0, stride0);

        source_x = source_x * chroma_scale_x + chroma_origin_x;
        source_y = source_y * chroma_scale_y + chroma_origin_y;
        FILTER(c1, load_plane1, chroma_scale_x, chroma_scale_y, chroma_first_x, chroma_last_x,
               chroma_first_y, chroma_last_y, chroma_step, stride1);
        FILTER(c2, load_plane2, chroma_scale_x, chroma_scale_y, chroma_first_x, chroma_last_x,
               chroma_first_y, chroma_last_y, chroma_step, stride2);

        out0 = IN_PICTURE(xs, to_byte_range(m00 * c0 + m01 * c1 + m02 * c2 + m03));
        out1 = IN_PICTURE(xs, to_byte_range(m10 * c0 + m11 * c1 + m12 * c2 + m13));
        out2 = IN_PICTURE(xs, to_byte_range(m20 * c0 + m21 * c1 + m22 * c2 + m23));
      }
      out0 = out0 * gain0 + shift0;
      out1 = out1 * gain1 + shift1;
      out2 = out2 * gain2 + shift2;
      UNROLL for (int lane = 0; lane < WIDTH; ++lane) {
        if (x + lane >= dst_width) break;
        int at = y * dst_row_stride + (x + lane) * dst_pixel_stride;
        store_dst(at, lane_of(out0, lane));
        store_dst(at + dst_channel_stride, lane_of(out1, lane));
        store_dst(at + 2 * dst_channel_stride, lane_of(out2, lane));
      }
    }
  }
}
