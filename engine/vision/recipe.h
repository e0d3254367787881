#pragma once

#include <array>
#include <optional>

#include "engine/vision/geometry.h"

namespace clnn {

enum class ColorOrder { rgb, bgr };

enum class ResizeMode {
  stretch,
  letterbox,           // Keep the aspect; centre the picture and pad around it.
  letterbox_top_left,  // Keep the aspect; pad to the right and below.
};

// How a picture becomes a model's input: value = (pixel - mean) / std, on the 0..255 scale, with
// `mean` and `std` in the model's channel order.
struct Recipe {
  Size input;
  ColorOrder color_order = ColorOrder::rgb;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{1, 1, 1};
  ResizeMode resize = ResizeMode::stretch;
  float pad_value = 0;
};

// What the user set. Each wins over the model's metadata and the family's default.
struct RecipeOverrides {
  std::optional<int> input_width;
  std::optional<int> input_height;
  std::optional<ColorOrder> color_order;
  std::optional<std::array<float, 3>> mean;
  std::optional<std::array<float, 3>> std;
  std::optional<ResizeMode> resize;
  std::optional<float> pad_value;
  bool operator==(const RecipeOverrides&) const = default;
};

}  // namespace clnn
