#pragma once

#include <array>

#include "clnn/frame.hpp"
#include "clnn/results.hpp"

namespace clnn {

// Sets the rotated box upright. Pixels outside `region` repeat its edge.
Placement place_rotated(const RotatedBox& rotated, const Rect& region, bool mirrored,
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
Box bounds(const RotatedBox& rotated);

}  // namespace clnn
