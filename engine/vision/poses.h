#pragma once

#include <span>
#include <vector>

#include "clnn/results.hpp"

namespace clnn {

constexpr int kBodyJoints = 17;

// PoseNet's maps (Papandreou et al.), each [height, width, channels]. A map of shifts has all its
// y channels, then all its x channels, in the input's pixels.
struct PoseMaps {
  Size size;
  float stride = 0;
  std::span<const float> heat;      // A probability for each joint.
  std::span<const float> offsets;   // From a cell to each joint near it.
  std::span<const float> forward;   // Along each limb, away from the nose, and back.
  std::span<const float> backward;  // Without these two, one person at most is found.
};

// People whose joints have a mean score of `threshold` or more, best first.
std::vector<Detection> find_poses(const PoseMaps& maps, float threshold);

}  // namespace clnn
