#include "engine/vision/placement.h"

#include <cmath>
#include <utility>

namespace clnn {
namespace {

Rect fit(double width, double height, const Recipe& recipe) {
  const Size input = recipe.input;
  if (recipe.resize == ResizeMode::stretch) return {0, 0, input.width, input.height};
  const double scale = std::min(input.width / width, input.height / height);
  // As the families were trained: those that centre round the size, and the others truncate it.
  const bool centred = recipe.resize == ResizeMode::letterbox;
  const auto whole = [&](double size) {
    return std::max(static_cast<int>(centred ? std::nearbyint(size * scale) : size * scale + 1e-6),
                    1);
  };
  Rect picture{0, 0, whole(width), whole(height)};
  if (centred) {
    picture.x = (input.width - picture.width) / 2;
    picture.y = (input.height - picture.height) / 2;
  }
  return picture;
}

// a x + b y + c, for a point (x, y) of the input.
using Linear = std::array<double, 3>;

Linear one_minus(const Linear& f) { return {-f[0], -f[1], 1 - f[2]}; }

}  // namespace

Placement place(const Rect& region, Orientation orientation, double pixel_aspect,
                const Recipe& recipe) {
  const int turns = orientation.quarter_turns & 3;
  double width = region.width * pixel_aspect;
  double height = region.height;
  if (turns % 2 == 1) std::swap(width, height);
  const Rect picture = fit(width, height, recipe);

  // From 0 to 1 across and down: first in the upright picture, then in the stored one.
  Linear across{1.0 / picture.width, 0, -1.0 * picture.x / picture.width};
  Linear down{0, 1.0 / picture.height, -1.0 * picture.y / picture.height};
  for (int turn = 0; turn < turns; ++turn) down = one_minus(std::exchange(across, down));
  if (orientation.mirrored) across = one_minus(across);

  Placement placement{region, picture};
  for (size_t i = 0; i < 3; ++i) {
    placement.to_frame[i] = static_cast<float>(across[i] * region.width + (i == 2 ? region.x : 0));
    placement.to_frame[3 + i] =
        static_cast<float>(down[i] * region.height + (i == 2 ? region.y : 0));
  }
  return placement;
}

Box to_frame(const Placement& placement, const Box& in_input) {
  const auto along = [&](size_t row, int start, int size) {
    const auto map = [&](float x, float y) {
      const float* m = &placement.to_frame[3 * row];
      return std::clamp(m[0] * x + m[1] * y + m[2], static_cast<float>(start),
                        static_cast<float>(start + size));
    };
    return std::pair<float, float>(
        std::minmax({map(in_input.left, in_input.top), map(in_input.right, in_input.bottom)}));
  };
  const auto [left, right] = along(0, placement.region.x, placement.region.width);
  const auto [top, bottom] = along(1, placement.region.y, placement.region.height);
  return {left, top, right, bottom};
}

}  // namespace clnn
