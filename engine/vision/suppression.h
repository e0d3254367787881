#pragma once

#include <cstddef>
#include <vector>

#include "engine/vision/detection.h"

namespace clnn {

// Best first, it drops each box that overlaps a kept one of its class by more than `iou_threshold`,
// and stops at `limit` boxes.
std::vector<Detection> suppress_overlaps(std::vector<Detection> candidates, float iou_threshold,
                                         size_t limit);

}  // namespace clnn
