#include "engine/vision/suppression.h"

#include <algorithm>

namespace clnn {

std::vector<Detection> suppress_overlaps(std::vector<Detection> candidates, float iou_threshold,
                                         size_t limit) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  std::vector<Detection> kept;
  for (const Detection& candidate : candidates) {
    if (kept.size() == limit) break;
    const auto covers = [&](const Detection& better) {
      return better.class_index == candidate.class_index &&
             intersection_over_union(better.box, candidate.box) > iou_threshold;
    };
    if (std::none_of(kept.begin(), kept.end(), covers)) kept.push_back(candidate);
  }
  return kept;
}

}  // namespace clnn
