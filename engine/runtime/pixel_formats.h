#pragma once

#include "engine/runtime/frame.h"

namespace clnn {

// NV12 for 8 bits and P010 for 10, with the colours of HD video.
inline PixelFormat semi_planar_format(int depth_bits) {
  const int bytes = depth_bits > 8 ? 2 : 1;
  return {
      .components = {{{0, 0, bytes, 0, 0}, {1, 0, 2 * bytes, 1, 1}, {1, bytes, 2 * bytes, 1, 1}}},
      .depth_bits = depth_bits,
      .shift_bits = 8 * bytes - depth_bits,
      .color_model = ColorModel::bt709,
      .full_range = false};
}

}  // namespace clnn
