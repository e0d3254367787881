#pragma once

#include <span>
#include <vector>

#include "clnn/results.hpp"

// What to blur in each frame of a video, from what was found in all of them.

namespace clnn::tool {

struct Sighting {
  Box box;
  bool is_sure = false;  // Else its score is below the model's usual threshold.
};

struct SeenFrame {
  double seconds = 0;  // Later than the last frame's.
  std::vector<Sighting> sightings;
};

// Frames that are worth checking by eye.
struct Moment {
  enum class Reason { appears, vanishes, missed, unsure, nothing_found };
  size_t first = 0;
  size_t last = 0;
  Reason reason{};
};

struct CoverSettings {
  double hold_seconds = 1;  // Before an object's first sighting, and after its last.
  float margin = 0.25F;     // On each side, as a fraction of the box.
};

struct CoverPlan {
  std::vector<std::vector<Box>> covers;  // For each frame. They may reach past the picture.
  std::vector<Moment> moments;           // In order.
};

CoverPlan plan_covers(std::span<const SeenFrame> frames, Size picture,
                      const CoverSettings& settings);

}  // namespace clnn::tool
