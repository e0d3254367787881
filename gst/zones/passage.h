#pragma once

#include "gst/zones/jump_filter.h"
#include "gst/zones/zone_file.h"

// Where one track stands with one tripwire or one zone. `hysteresis` is in sizes of the box.

namespace clnn::gst {

class Passage {
 public:
  struct Crossed {
    int direction;
    Moment when;
  };

  // A crossing counts as soon as the object is a little over the line. The way back counts only
  // when it has been clear of the line, on either side, so a box that trembles there counts once.
  std::optional<Crossed> advance(const Zone& wire, const Sample& sample, float hysteresis);
  void stretch(Point factors);

 private:
  // Sides are 1 and -1, or 0 before the first.
  int side_ = 0;        // The one that the counts put it on.
  bool clear_ = false;  // It has been well away from the line on that side.
  Sample last_;         // Its last place off the line.
  int last_side_ = 0;
  std::optional<Moment> crossed_at_;  // Its last change of side, if that was between the ends.
};

// From a track's entry into a zone until it has really left.
struct Visit {
  // Returns whether the track has now gone the wrong way, which is true once at most.
  bool stay(const Zone& zone, const Sample& sample);
  void step_out(const Zone& zone, const Sample& sample, float hysteresis);
  bool is_over(const Zone& zone, double seconds) const;

  Moment since;
  Moment last_inside;
  Point furthest;  // In the zone's direction.
  std::optional<Speedometer::Reading> first_reading;
  std::optional<Speedometer::Reading> last_reading;
  bool away = false;  // It has been seen outside since `last_inside`,
  bool left = false;  // and even well outside.
  bool went_wrong_way = false;
  bool has_loitered = false;
};

bool contains(const Zone& zone, Point point);

// The first and the last moment inside, if a fast object has passed through between two samples.
std::optional<std::pair<Sample, Sample>> passed_through(const Zone& zone, const Sample& from,
                                                        const Sample& to);

}  // namespace clnn::gst
