#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/vision/appearance.h"
#include "engine/vision/box_filter.h"

namespace clnn {

// One detection, as the tracker needs it.
struct Sighting {
  Box box;  // Finite, and not empty.
  float confidence = 1;
  std::string_view label;
  std::span<const float> embedding;  // Of length 1, or empty.
};

struct TrackerOptions {
  // Sightings from this confidence are matched first.
  float high_threshold = 0.5F;
  // A track gets its id after this many such sightings in a row, or more of the weaker ones.
  unsigned min_hits = 2;
  float max_lost_seconds = 2;
};

// Gives the objects of one stream lasting ids, from 1. As in ByteTrack, confident sightings are
// matched to the predicted boxes first, and the weak ones to the tracks that are left. Times are
// seconds, and never decrease.
class Tracker {
 public:
  static constexpr uint64_t kNoId = 0;

  struct Estimate {
    uint64_t id = kNoId;
    Box box;
  };

  explicit Tracker(const TrackerOptions& options = {}) : options_(options) {}

  // Takes all that a detector found in a frame, and returns an estimate for each: its own centre,
  // with a steadier size. It has no id while its track is too new, or if it is another sighting's
  // box under a second label.
  std::vector<Estimate> update(double time, std::span<const Sighting> sightings);

  // For a frame that the detector skipped: where the objects of the last update are by now.
  std::vector<Estimate> predict(double time) const;

  // The picture has a new size.
  void scale(double across, double down);
  // Ends all tracks. Their ids are not used again.
  void clear();

 private:
  struct Track {
    BoxFilter filter;
    std::string label;
    std::vector<float> embedding;
    uint64_t id = kNoId;
    float hits = 0;
    double seen_at = 0;
    bool lost = false;  // The last update did not find it.
  };
  class Matching;

  double patience() const;
  void advance(double time);
  void learn_appearance(std::span<const Sighting> sightings, std::span<const int> track_of);
  void note(Track& track, const Sighting& sighting, bool first_frame);

  TrackerOptions options_;
  std::vector<Track> tracks_;
  Appearance appearance_;
  uint64_t next_id_ = 1;
  std::optional<double> updated_at_;
  std::optional<double> update_interval_;
};

}  // namespace clnn
