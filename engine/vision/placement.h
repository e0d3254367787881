#pragma once

#include <array>

#include "engine/vision/geometry.h"
#include "engine/vision/recipe.h"

namespace clnn {

// Where a region of a frame lands in a model's input.
struct Placement {
  Rect region;   // In the frame.
  Rect picture;  // In the input; the rest is padding.
  // From input to frame coordinates: x' = m[0] x + m[1] y + m[2], y' = m[3] x + m[4] y + m[5].
  std::array<float, 6> to_frame{};
};

Placement place(const Rect& region, Orientation orientation, double pixel_aspect,
                const Recipe& recipe);

// The box in frame coordinates, clipped to the region.
Box to_frame(const Placement& placement, const Box& in_input);

}  // namespace clnn
