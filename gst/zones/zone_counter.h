#pragma once

#include <span>
#include <vector>

#include "engine/tracking/votes.h"
#include "gst/meta/track_table.h"
#include "gst/zones/passage.h"

namespace clnn::gst {

enum class EvaluationPoint { center, bottom_center };

// Follows the tracks of one stream through zones and over tripwires, counts, and reports events.
class ZoneCounter {
 public:
  struct Options {
    EvaluationPoint point = EvaluationPoint::center;
    // How far an object must get from a line before it can count again, in sizes of its box.
    float hysteresis = 0.2F;
    // Counts follow a track's settled class. Otherwise they stay with its class at the time.
    bool settle_classes = true;
  };

  ZoneCounter(ZoneList layout, const Options& options, std::function<void(SceneEvent)> report);

  // Call it before the first update(), and for each new size. Throws Error for a shape that is not
  // in the first picture.
  void set_picture(Size picture);
  // Shapes that keep their id keep their counts, and unchanged ones their visits too. Throws Error
  // as set_picture() does, and then changes nothing.
  void replace(ZoneList layout);
  // Tells which edge of a box is its bottom.
  void set_orientation(Orientation orientation) { orientation_ = orientation; }
  // Adds to each object's zones and crossings, and sets its place on the ground.
  void update(Moment now, const FrameResults& frame, std::span<Object> objects);
  // Reports all that is under way, and keeps the counts.
  void end_tracks();

  // With their counts.
  const std::vector<Zone>& zones() const { return zones_; }
  bool needs_tracks() const;
  bool has_seen_tracks() const { return has_seen_tracks_; }

 private:
  // One track and one zone or tripwire.
  struct Relation {
    Passage passage;
    std::optional<Visit> visit;
    ClassCounts counted;  // Under the track's `label`, if the zone takes that.
  };

  struct HeldEvent {
    SceneEvent event;
    size_t zone;
    double since;
  };

  struct Track {
    uint64_t id = 0;
    std::string label;
    std::string steady_label;
    bool is_label_sure = false;
    Votes votes;  // For an object that cltrack has not settled.
    JumpFilter path;
    std::optional<Sample> last;
    Speedometer speedometer;
    std::vector<Relation> relations;  // By the zone's index.
    std::vector<HeldEvent> held;      // Until its class is sure and its speed is known.
  };

  struct Crowd {
    std::optional<Moment> since;  // It has been over the limit,
    Moment last_over;             // and was so last.
    uint64_t most = 0;
    uint64_t present = 0;
  };

  Point point_of(const Box& box, EvaluationPoint point) const;
  void follow(Track& track, Object& object, Moment now);
  void settle_label(Track& track, const Object& object);
  void measure(Track& track, const Box& box, double seconds);
  void cross(Track& track, size_t index, const Sample& sample, Object& object);
  void visit(Track& track, size_t index, const Sample& sample);
  void stay(Track& track, size_t index, const Sample& sample);
  void end_visit(Track& track, size_t index);
  void describe(Object& object, Track* track, Moment now, bool counts);
  void tend(Track& track, Moment now);
  void end(Track& track);
  void count(Track& track, size_t index, uint64_t ClassCounts::* counter);
  void hold(Track& track, size_t index, SceneEvent event, Moment start, Moment end);
  void release(Track& track, double held_before);
  void watch_crowd(size_t index, Moment now);
  void end_crowd(size_t index);

  std::vector<Zone> zones_;
  std::optional<GroundPlane> ground_;
  std::string ground_definition_;
  Options options_;
  std::function<void(SceneEvent)> report_;
  Size first_picture_;
  Size picture_;
  Orientation orientation_;
  TrackTable<Track> tracks_;
  std::vector<Crowd> crowds_;  // By the zone's index.
  std::vector<Sample> certain_;
  double seconds_ = 0;
  bool has_seen_tracks_ = false;
};

}  // namespace clnn::gst
