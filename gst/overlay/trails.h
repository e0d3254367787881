#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>

#include "gst/overlay/scene.h"
#include "gst/overlay/upright_view.h"

namespace clnn::gst {

// Where the foot of each track's box has been in the last frames.
class Trails {
 public:
  // Call it for every frame. Places older than `length` frames are forgotten, and their tracks.
  void advance(std::span<const Object> objects, const UprightView& view, unsigned length);
  // Thinner towards its old end.
  void draw(Scene& scene, uint64_t track, float width, Color color) const;

 private:
  struct Place {
    uint64_t frame;
    Point at;
  };

  uint64_t frame_ = 0;
  std::unordered_map<uint64_t, std::deque<Place>> tracks_;
};

}  // namespace clnn::gst
