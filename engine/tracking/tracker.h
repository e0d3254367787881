#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/tracking/appearance.h"
#include "engine/tracking/track.h"

namespace clnn {

struct Matches;

struct TrackerOptions {
  // Sightings from this confidence are matched first.
  float high_threshold = 0.5F;
  // A track gets its id after this many such sightings in a row, or more of the weaker ones.
  unsigned min_hits = 2;
  float max_lost_seconds = 2;
  float max_parked_seconds = 60;
};

// Gives the objects of one stream lasting ids, from 1. Times are seconds, and never decrease.
class Tracker {
 public:
  struct Estimate {
    uint64_t id = kNoTrackId;
    Box box;
    // The rest is for update() alone, and the views last until the next one.
    std::string_view settled_label;
    std::string_view steady_label;
    bool is_label_sure = false;
    std::vector<TimedBox> earlier;  // When it gets its id: the sightings before this one.
  };

  explicit Tracker(const TrackerOptions& options = {}) : options_(options) {}

  // Call it before the first update(), and whenever the size changes.
  void set_picture(Size picture);

  // Takes all that a detector found in a frame, and returns an estimate for each, with a
  // steadier box. It has no id while its track is too new, or if it is another sighting's
  // box under a second label.
  std::vector<Estimate> update(double time, std::span<const Sighting> sightings);

  // For a frame that the detector skipped: where the objects of the last update are by now.
  std::vector<Estimate> predict(double time) const;

  // Of the tracks that have not ended, in rising order.
  std::vector<uint64_t> live_ids() const;

  // Ends all tracks. Their ids are not used again.
  void clear();

 private:
  double patience() const;
  void advance(double time);
  void follow_camera(std::span<const Sighting> sightings);
  void join_runs(const Matches& matches);
  Track* lost_track_for(const Track& confirmed, const Matches& matches);
  void learn_appearance(std::span<const Sighting> sightings, std::span<const int> track_of);
  void learn_confidence(float confidence);
  float evidence_of(float confidence) const;
  void excuse_covered(std::span<const Sighting> sightings);
  bool has_ended(const Track& track) const;

  TrackerOptions options_;
  Size picture_;
  std::vector<Track> tracks_;
  Appearance appearance_;
  std::optional<float> usual_confidence_;  // A running median, over the tracks with ids.
  float shake_ = 0;  // The camera's usual jump, in pixels, for frames that do not show it.
  uint64_t next_id_ = 1;
  std::optional<double> updated_at_;
  std::optional<double> update_interval_;
  double patience_ = 0;  // For the current update.
};

}  // namespace clnn
