#pragma once

#include <array>

namespace clnn {

enum class ColorModel { rgb, grey, bt601, bt709, bt2020 };

// Rows for red, green and blue on the 0..255 scale: three factors for raw samples, and a constant.
using ColorMatrix = std::array<std::array<float, 4>, 3>;

ColorMatrix to_rgb_matrix(ColorModel model, bool full_range, int depth_bits);

}  // namespace clnn
