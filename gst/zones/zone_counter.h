#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "gst/zones/zone_file.h"

namespace clnn::gst {

enum class EvaluationPoint { center, bottom_center };

// Follows the tracks of one stream through zones and over tripwires, and counts.
class ZoneCounter {
 public:
  struct Options {
    EvaluationPoint point = EvaluationPoint::center;
    // How far an object must get from a line before it can count again, in sizes of its box.
    float hysteresis = 0.2F;
  };

  struct Moment {
    double seconds = 0;         // Never decreases.
    double stream_seconds = 0;  // What a dwell reports as its start.
    bool skipped = false;       // The detector did not look at the frame.
  };

  ZoneCounter() = default;
  ZoneCounter(std::vector<Zone> zones, const Options& options)
      : zones_(std::move(zones)), options_(options) {}

  // Adds to each object's zones and crossings.
  void update(const Moment& now, std::span<Object> objects);
  // Tells which edge of a box is its bottom.
  void set_orientation(Orientation orientation) { orientation_ = orientation; }
  // Moves a zone with the picture, and keeps its counts.
  void stretch(size_t index, Point factors);
  // Keeps the counts.
  void forget_tracks() { tracks_.clear(); }

  // With their counts.
  const std::vector<Zone>& zones() const { return zones_; }
  bool has_seen_tracks() const { return has_seen_tracks_; }

 private:
  // Where a track stands with a tripwire. Sides are 1 and -1, or 0 before the first.
  struct Passage {
    int side = 0;        // The one that the counts put it on.
    bool clear = false;  // It has been well away from the line on that side.
    Point last;          // Its last place off the line.
    int last_side = 0;
    bool between_ends = false;  // Of its last change of side.
  };

  // Where it stands with a zone.
  struct Stay {
    Moment since;
    double last_inside = 0;
    bool away = false;  // It has been outside or out of sight since then,
    bool left = false;  // and even well outside.
  };

  struct Track {
    // By the zone's index.
    std::unordered_map<size_t, Passage> passages;
    std::unordered_map<size_t, Stay> stays;
    double seen_at = 0;
    uint64_t seen_in_frame = 0;
  };

  Point point_of(const Box& box) const;
  void cross(size_t index, Object& object, Track& track);
  void visit(size_t index, Object& object, Track* track, const Moment& now);
  void forget_old_tracks(double seconds);

  std::vector<Zone> zones_;
  Options options_;
  Orientation orientation_;
  std::unordered_map<uint64_t, Track> tracks_;
  bool has_seen_tracks_ = false;
  uint64_t frame_ = 0;  // Counts those that the detector looked at.
  double swept_at_ = 0;
};

}  // namespace clnn::gst
