#pragma once

#include <optional>
#include <vector>

#include "gst/meta/event_log.h"

namespace clnn::gst {

// One sighting of a track, as zones need it.
struct Sample {
  Moment when;
  Point at;    // The evaluation point.
  Point size;  // Of the box.
};

// Takes out of a track's path the boxes that jump away for one frame. A sample that the motion so
// far does not explain waits for the next, which shows whether the object really went there.
class JumpFilter {
 public:
  // Adds the samples that are now certain, of which there are up to two.
  void add(const Sample& sample, std::vector<Sample>& certain);
  void stretch(Point factors);
  std::optional<double> waiting_since() const {
    return waiting_ ? std::optional(waiting_->when.seconds) : std::nullopt;
  }

 private:
  bool is_expected(const Sample& sample) const;
  Point expected_at(double seconds) const;
  void accept(const Sample& sample, std::vector<Sample>& certain);

  std::optional<Sample> last_;
  std::optional<Point> velocity_;
  std::optional<Sample> waiting_;
};

}  // namespace clnn::gst
