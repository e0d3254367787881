#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tracking/box_filter.h"
#include "engine/tracking/votes.h"

namespace clnn {

constexpr uint64_t kNoTrackId = 0;

// One detection, as the tracker needs it.
struct Sighting {
  Box box;  // Finite, and not empty.
  float confidence = 1;
  std::string_view label;
  std::span<const float> embedding;  // L2-normalised, or empty.
};

bool is_truncated(const Box& box, Size picture);
// Extends a box that the picture's edge has truncated, past that edge, to the size of `whole`.
Box completed(const Box& box, const Box& whole, Size picture);

// The tracker's state for one object. Times are in seconds.
struct Track {
  Track(double time, const Sighting& first);

  // `crowding` is the box's largest IoU with another track's, from which it may have taken a part.
  void observe(double time, const Sighting& sighting, Size picture, float crowding);
  // Above 0 if this new track may be `lost` again, and higher if that is more likely.
  float continuity_with(const Track& lost) const;
  // Takes its id and its votes, and ends it.
  void inherit(Track& lost);
  // Starts the filter again from two sightings, which give a speed that it did not expect.
  void launch(const TimedBox& from, const TimedBox& to);
  // The camera has moved, or the picture has a new size.
  void shift(Point by);
  void scale(double across, double down);

  // The predicted box, grown if the picture's edge has hidden some of the object until now.
  Box expected(const Box& seen, Size picture) const;
  bool has_id() const { return id != kNoTrackId; }
  bool is_parked() const;

  uint64_t id = kNoTrackId;
  BoxFilter filter;
  std::vector<float> embedding;

  Votes labels;
  std::string latest_label;
  double latest_label_since = 0;
  std::string steady_label;  // Follows a real change of state, which the votes would outweigh.

  double born_at = 0;
  TimedBox last;
  std::vector<TimedBox> history;  // Its latest sightings, until it has an id.
  unsigned sightings = 0;
  float evidence = 0;       // Towards an id.
  unsigned misses = 0;      // Inferences since the last sighting.
  double unseen_time = 0;   // Since then, without the time for which it had an excuse.
  TimedBox resting_place;   // Where it has stood, and since when.
  double rested_until = 0;  // When it was last seen there whole.

 private:
  void note(double time, const Sighting& sighting);
  void note_rest(double time, const Box& seen);
};

}  // namespace clnn
