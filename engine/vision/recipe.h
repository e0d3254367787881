#pragma once

#include <array>
#include <optional>

#include "engine/vision/geometry.h"

namespace clnn {

enum class ColorOrder { rgb, bgr, grey };

enum class ResizeMode {
  stretch,
  letterbox,           // Keep the aspect; centre the picture and pad around it.
  letterbox_top_left,  // Keep the aspect; pad to the right and below.
  crop,                // Keep the aspect; fill the input with the middle of the picture.
  shrink,              // As letterbox_top_left, but never enlarge.
  shrink_to_multiple,  // As shrink, then stretch each side to the nearest kSideMultiple.
  height,              // Fill the height; pad to the right, or squeeze what is too wide.
};

constexpr int kSideMultiple = 32;

// As users write them.
constexpr std::array kColorOrderNames{"rgb", "bgr", "grey"};
constexpr std::array kResizeModeNames{
    "stretch", "letterbox", "letterbox-top-left", "crop", "shrink", "shrink-to-multiple", "height"};
constexpr const char* name_of(ColorOrder order) {
  return kColorOrderNames.at(static_cast<size_t>(order));
}
constexpr const char* name_of(ResizeMode mode) {
  return kResizeModeNames.at(static_cast<size_t>(mode));
}

// How a picture becomes a model's input: value = (pixel - mean) / std, on the 0..255 scale, with
// `mean` and `std` in the model's channel order.
struct Recipe {
  Size input;
  ColorOrder color_order = ColorOrder::rgb;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{1, 1, 1};
  ResizeMode resize = ResizeMode::stretch;
  float pad_value = 0;
  float crop_fraction = 1;  // How much of the picture's short side a crop keeps.
  bool truncates = false;   // Whether a centred picture's size is rounded down, not to the nearest.
  // An object's box is widened to the input's shape and then enlarged by this; 0 takes it as it is.
  float crop_scale = 0;
  bool aligns_faces = false;  // By their five landmarks, as ArcFace is trained.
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
  std::optional<float> crop_fraction;
  std::optional<float> crop_scale;
  bool operator==(const RecipeOverrides&) const = default;
};

}  // namespace clnn
