#pragma once

#include <span>
#include <vector>

#include "engine/tracking/appearance.h"
#include "engine/tracking/straight_runs.h"
#include "engine/tracking/track.h"

namespace clnn {

// Which sighting of a frame belongs to which track.
struct Matches {
  static constexpr int kUnmatched = -1;
  static constexpr int kRepeated = -2;  // It is another sighting's box under a second label.

  std::vector<int> track_of;  // For each sighting: a track's index, or one of the above.
  // With the indices of two tracks and a sighting, which track_of gives to the first track.
  std::vector<StraightRun> runs;
  std::vector<float> crowding;  // For each sighting: its largest IoU with another track.
  std::vector<int> unparked;    // Tracks that were found at their resting place after an absence.
};

struct MatchingOptions {
  double time = 0;
  Size picture;
  float high_threshold = 0;
  double patience = 0;  // Seconds after which only a track's resting place counts.
};

// As in ByteTrack, confident sightings are matched to the predicted boxes first, and the weak ones
// to the tracks that are left.
Matches match(std::span<const Track> tracks, std::span<const Sighting> sightings,
              const Appearance& appearance, const MatchingOptions& options);

}  // namespace clnn
