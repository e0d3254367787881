#include "engine/vision/color.h"

#include <utility>

namespace clnn {
namespace {

// The shares of red and blue in luma.
std::pair<float, float> luma_weights(ColorModel model) {
  if (model == ColorModel::bt709) return {0.2126F, 0.0722F};
  if (model == ColorModel::bt2020) return {0.2627F, 0.0593F};
  return {0.299F, 0.114F};
}

}  // namespace

ColorMatrix to_rgb_matrix(ColorModel model, bool full_range, int depth_bits) {
  const float unit = static_cast<float>(1 << depth_bits) / 256;  // One 8-bit level.
  const float largest = 256 * unit - 1;
  const float gain = 255 / (full_range ? largest : 219 * unit);
  const float black = full_range ? 0 : -16 * unit * gain;
  if (model == ColorModel::rgb)
    return {{{gain, 0, 0, black}, {0, gain, 0, black}, {0, 0, gain, black}}};

  const float chroma = model == ColorModel::grey ? 0 : 255 / (full_range ? largest : 224 * unit);
  const auto row = [&](float u, float v) {
    return std::array{gain, u * chroma, v * chroma, black - (u + v) * chroma * 128 * unit};
  };
  const auto [red, blue] = luma_weights(model);
  const float green = 1 - red - blue;
  return {row(0, 2 * (1 - red)), row(-2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green),
          row(2 * (1 - blue), 0)};
}

}  // namespace clnn
