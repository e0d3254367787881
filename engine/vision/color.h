#pragma once

#include <array>

#include "clnn/frame.hpp"

namespace clnn {

// Rows for red, green and blue on the 0..255 scale: three factors for raw samples, and a constant.
using ColorMatrix = std::array<std::array<float, 4>, 3>;

ColorMatrix to_rgb_matrix(ColorModel model, bool full_range, int depth_bits);

}  // namespace clnn
