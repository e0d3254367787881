#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gst/meta/results.h"

// Zones and tripwires as DL Streamer's gvaanalytics reads them.

namespace clnn::gst {

struct Circle {
  Point centre;
  float radius = 0;
};

// A zone or a tripwire.
struct Zone {
  ZoneState state;
  std::optional<Circle> circle;
  std::vector<std::string> labels;  // Empty for all.
  bool track_dwell_time = false;
  double retention_seconds = 0.5;
};

// Each method adds to `zones`, or throws an Error that says where the fault is.
struct ZoneList {
  // An object with the arrays `zones` and `tripwires`.
  void add_file(const std::string& path);
  // One such array, or a single entry of it.
  void add_inline(ZoneState::Kind kind, std::string_view json);

  std::vector<Zone> zones;
  std::vector<std::string> unknown_keys;  // Each once.
};

// "zone" or "tripwire".
std::string_view name_of(ZoneState::Kind kind);

}  // namespace clnn::gst
