#pragma once

#include <vector>

#include "gst/memory/thumbnail.h"

namespace clnn::gst {

// Tells whether a frame differs from the last one that the model saw. So a change that comes slowly
// adds up until it counts. Use it from the streaming thread.
class MotionGate {
 public:
  explicit MotionGate(std::shared_ptr<Engine> engine);

  // Blocks while the device samples the region. `threshold` is the fraction of it that must have
  // moved. A frame for which this is true is the one that later ones are compared with.
  bool has_changed(const Frame& frame, const Rect& region, float threshold);
  // The next frame has changed, whatever it shows.
  void forget() { seen_.clear(); }

 private:
  Thumbnails thumbnails_;
  std::vector<float> seen_;  // The mean of each cell.
  int still_frames_ = 0;
};

}  // namespace clnn::gst
