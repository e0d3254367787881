#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "gst/meta/remap.h"

namespace clnn::gst {

// Keeps what was blurred covered while the detector misses it or does not look. It needs no
// tracker, and where it is unsure whether two sightings are one object, it covers both.
class Covers {
 public:
  struct Options {
    double hold_seconds = 0;  // From the first look that misses an object.
    float margin = 0;         // On each side, as a part of the box.
    Size picture;
  };

  // Call it for every frame, with the objects to blur. `seconds` never steps back.
  void update(std::span<const Object> objects, double seconds, bool skipped,
              const Options& options);
  void keep_only(const std::function<bool(const std::string& label)>& is_blurred);
  void remap(const Affine& map);

  // For the newest frame.
  const std::vector<RotatedBox>& areas() const { return areas_; }
  // On a skipped frame: what the last look found and no tracker has predicted, where it should be.
  const std::vector<Object>& carried() const { return carried_; }

 private:
  struct Cover {
    Object seen;     // Its box is the detector's own.
    Point extent;    // Width and height, which shrink slowly, as a box may catch only a part.
    double seconds;  // Of the sighting.
    std::optional<Point> velocity;
    std::optional<double> missed_since;

    Box expected(double now) const;
    Box area(double now) const;
  };

  void look(std::span<const Object> objects, double seconds, const Options& options);
  std::vector<std::optional<size_t>> match(const std::vector<Cover>& sightings) const;
  const Cover* nearest_missed(const Cover& sighting) const;

  std::vector<Cover> covers_;
  std::vector<RotatedBox> areas_;
  std::vector<Object> carried_;
};

}  // namespace clnn::gst
