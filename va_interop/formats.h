#pragma once

#include <va/va.h>

#include "engine/base/error.h"
#include "engine/runtime/frame.h"

// NV12 and P010, which are the formats that decoders write.

namespace clnn::va {

// With the colours of HD video.
inline PixelFormat pixel_format(unsigned fourcc) {
  const bool deep = fourcc == VA_FOURCC_P010;
  const int bytes = deep ? 2 : 1;
  return {
      .components = {{{0, 0, bytes, 0, 0}, {1, 0, 2 * bytes, 1, 1}, {1, bytes, 2 * bytes, 1, 1}}},
      .depth_bits = deep ? 10 : 8,
      .shift_bits = deep ? 6 : 0,
      .color_model = ColorModel::bt709,
      .full_range = false};
}

inline unsigned fourcc_of(const PixelFormat& format) {
  const auto& [y, u, v] = format.components;
  const bool semi_planar = y.plane == 0 && u.plane == 1 && v.plane == 1 && u.offset_bytes == 0 &&
                           u.x_shift == 1 && u.y_shift == 1;
  require(semi_planar && (format.depth_bits == 8 || format.depth_bits == 10),
          "a VA surface must hold NV12 or P010. Convert it with vapostproc");
  return format.depth_bits == 8 ? VA_FOURCC_NV12 : VA_FOURCC_P010;
}

}  // namespace clnn::va
