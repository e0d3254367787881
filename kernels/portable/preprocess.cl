// Crops, turns, scales, letterboxes, converts colour and normalises one picture. An item is one
// pixel of the model's input. Everything about the frame is an argument, so that new caps need no
// new kernel: each of the three components has its own bytes, strides and subsampling, and one
// matrix takes their raw values to the model's channels on the 0..255 scale.

// Images are blended here too, not by the sampler, so that they give what buffers give.
#if IMAGES && WIDE_SAMPLES
#define SAMPLE(load, at) \
  to_float((to_int(load(at) * 65535.0f + 0.5f) >> sample_shift) & sample_mask)
#elif IMAGES
#define SAMPLE(load, at) op_round(load(at) * 255.0f)
#elif WIDE_SAMPLES
#define SAMPLE(load, at) to_float(((load(at) | load((at) + 1) << 8) >> sample_shift) & sample_mask)
#else
#define SAMPLE(load, at) to_float(load(at))
#endif

// Where a bilinear sample starts along one axis, the way to its second tap, and that tap's weight.
struct Taps {
  int at;
  int next;
  float weight;
};
#if defined(GL_ES)
#define TAPS Taps
#else
#define TAPS struct Taps
#endif

FUNCTION TAPS taps_at(float position, int first, int last, int stride) {
  float inside = smaller(larger(position, to_float(first)), to_float(last));
  int before = to_int(inside);
  TAPS taps;
  taps.at = before * stride;
  taps.next = before < last ? stride : 0;
  taps.weight = inside - to_float(before);
  return taps;
}

FUNCTION float blend(float a, float b, float weight) { return a + (b - a) * weight; }

#define ROW(load, at, x) blend(SAMPLE(load, at), SAMPLE(load, (at) + x.next), x.weight)
#define BILINEAR(load, x, y) \
  blend(ROW(load, x.at + y.at, x), ROW(load, x.at + y.at + y.next, x), y.weight)

FUNCTION float to_byte_range(float x) { return smaller(larger(x, 0.0f), 255.0f); }

KERNEL {
  FOR_EACH_OUTER(y) {
    FOR_EACH_INNER(x) {
      float out0 = pad_value;
      float out1 = pad_value;
      float out2 = pad_value;
      if (uint_less(x - picture_x, picture_width) && uint_less(y - picture_y, picture_height)) {
        // In luma samples, with a sample's centre on a whole number.
        float source_x = x_from_x * to_float(x) + x_from_y * to_float(y) + x_origin;
        float source_y = y_from_x * to_float(x) + y_from_y * to_float(y) + y_origin;
        TAPS across = taps_at(source_x, first_x, last_x, step0);
        TAPS down = taps_at(source_y, first_y, last_y, stride0);
        float c0 = BILINEAR(load_plane0, across, down);

        source_x = source_x * chroma_scale_x + chroma_origin_x;
        source_y = source_y * chroma_scale_y + chroma_origin_y;
        across = taps_at(source_x, chroma_first_x, chroma_last_x, chroma_step);
        down = taps_at(source_y, chroma_first_y, chroma_last_y, stride1);
        float c1 = BILINEAR(load_plane1, across, down);
        down = taps_at(source_y, chroma_first_y, chroma_last_y, stride2);
        float c2 = BILINEAR(load_plane2, across, down);

        out0 = to_byte_range(m00 * c0 + m01 * c1 + m02 * c2 + m03);
        out1 = to_byte_range(m10 * c0 + m11 * c1 + m12 * c2 + m13);
        out2 = to_byte_range(m20 * c0 + m21 * c1 + m22 * c2 + m23);
      }
      int at = y * dst_row_stride + x * dst_pixel_stride;
      store_dst(at, out0 * gain0 + shift0);
      store_dst(at + dst_channel_stride, out1 * gain1 + shift1);
      store_dst(at + 2 * dst_channel_stride, out2 * gain2 + shift2);
    }
  }
}
