#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "clnn/results.hpp"

namespace clnn {

// Of one frame or region.
constexpr size_t kMaxObjects = 1000;

struct Overlap {
  float iou_threshold = 1;
  bool across_classes = false;
};

// Best first, it drops each box that overlaps a kept one by more than is allowed, and stops at
// kMaxObjects. Returns the positions of those that it keeps.
std::vector<size_t> suppress_overlaps(std::span<const Detection> candidates, Overlap allowed);

}  // namespace clnn
