#pragma once

#include <array>

#include "engine/vision/detection.h"
#include "engine/vision/recipe.h"

namespace clnn {

// Where a region of a frame lands in a model's input.
struct Placement {
  Rect region;   // In the frame.
  Rect picture;  // In the input; the rest is padding. A crop's reaches past the input.
  // From input to frame coordinates: x' = m[0] x + m[1] y + m[2], y' = m[3] x + m[4] y + m[5].
  std::array<float, 6> to_frame{};
};

Placement place(const Rect& region, Orientation orientation, double pixel_aspect,
                const Recipe& recipe);

// Sets the turned box upright. Pixels outside `region` repeat its edge.
Placement place_turned(const TurnedBox& turned, const Rect& region, bool mirrored,
                       const Recipe& recipe);

// The same placement, for frame coordinates that count from (x, y).
Placement relative_to(Placement placement, int x, int y);

// From the input's coordinates to the frame's. Boxes and masks are clipped to the region. Masks
// need the placement of an upright region.
Point to_frame(const Placement& placement, Point in_input);
Box to_frame(const Placement& placement, const Box& in_input);
std::optional<Mask> to_frame(const Placement& placement, const Mask& in_input);
std::optional<ValueGrid> to_frame(const Placement& placement, const ValueGrid& in_input);
Detection to_frame(const Placement& placement, Detection in_input);

inline Box to_box(const Rect& rect) {
  return {static_cast<float>(rect.x), static_cast<float>(rect.y),
          static_cast<float>(rect.x + rect.width), static_cast<float>(rect.y + rect.height)};
}

// The upright box around it.
Box bounds(const TurnedBox& turned);

}  // namespace clnn
