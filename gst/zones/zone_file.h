#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gst/meta/results.h"
#include "gst/zones/ground_plane.h"

// Zones and tripwires as DL Streamer's gvaanalytics reads them.

namespace clnn::gst {

struct Circle {
  Point centre;
  float radius = 0;
};

// A zone or a tripwire.
struct Zone {
  ZoneState state;
  std::string definition;  // As it was given, to tell whether it has changed.
  std::optional<Circle> circle;
  std::vector<std::string> labels;  // Empty for all.
  bool track_dwell_time = false;
  double retention_seconds = 0.5;
  std::optional<uint64_t> max_objects;
  std::optional<double> max_dwell_seconds;
  std::optional<Point> heading;  // The way that objects should move in a zone.
  int allowed_direction = 0;     // The same for a tripwire: 1 or -1, or 0 for both.
};

// Each method adds to `zones`, or throws an Error that says where the fault is.
struct ZoneList {
  // An object with the arrays `zones` and `tripwires`.
  void add_file(const std::string& path);
  // One such array, or a single entry of it.
  void add_inline(ZoneState::Kind kind, std::string_view json);
  // What the file has under `ground`.
  void set_ground(std::string_view json);

  std::vector<Zone> zones;
  std::optional<GroundPlane> ground;
  std::string ground_definition;
  std::vector<std::string> unknown_keys;  // Each once.
};

// The keys of a zone or a tripwire, and those of the ground.
constexpr std::array<std::string_view, 13> kShapeKeys{"id",
                                                      "type",
                                                      "points",
                                                      "center",
                                                      "radius",
                                                      "track-dwell-time",
                                                      "object-retention",
                                                      "object-class",
                                                      "color",
                                                      "thickness",
                                                      "max-objects",
                                                      "max-dwell-time",
                                                      "direction"};
constexpr std::array<std::string_view, 6> kGroundKeys{"points",    "metres", "meters",
                                                      "distances", "width",  "length"};

// "zone" or "tripwire".
std::string_view name_of(ZoneState::Kind kind);
// Such as: zone "till".
std::string name_of(const Zone& zone);

// What turns a shape's coordinates into pixels of the first picture, as they may be fractions.
// Throws Error, with `name`, if it lies outside.
Point first_scale(std::span<const Point> points, Size picture, std::string_view name);
void stretch(Zone& zone, Point factors);

}  // namespace clnn::gst
