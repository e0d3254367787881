#pragma once

#include <optional>
#include <span>

#include "clnn/results.hpp"

namespace clnn {

// A camera that pans or shakes moves every box by the same amount. Returns that amount if most of
// the predicted boxes, and at least two, agree on it. It needs no pixels.
std::optional<Point> camera_shift(std::span<const Box> predicted, std::span<const Box> seen,
                                  Size picture);

}  // namespace clnn
