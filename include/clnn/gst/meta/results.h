#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clnn/results.hpp"

// The results that ride on a buffer. Coordinates are pixels of the picture that the caps describe,
// and text is UTF-8.

namespace clnn::gst {

// Upstream's decoders want YOLOv8's tensors called so, though the bytes are as ONNX has them.
inline bool is_called_column_major(const std::string& tensor_id) {
  return tensor_id.starts_with("yolo-v8");
}

using clnn::Attribute;
using clnn::Findings;
using clnn::RawTensor;
using clnn::Segmentation;
using clnn::ValueMap;

struct Dwell {
  double seconds = 0;
  double first_seen_seconds = 0;
};

struct ZoneVisit {
  std::string zone;
  std::optional<Dwell> dwell;           // Only of a zone with track-dwell-time.
  std::optional<double> visit_seconds;  // Since the track came in. Empty until its entry counts.
};

struct Crossing {
  std::string tripwire;
  int direction = 1;  // 1 or -1.
};

// What cltrack knows of an object beyond its id.
struct TrackState {
  std::string settled_label;  // By the votes of its whole life so far.
  std::string steady_label;   // The same, unless another has held for the last second.
  bool is_label_sure = false;
  // On the frame on which it gets its id: the earlier boxes, at negative seconds from this frame.
  std::vector<TimedBox> earlier;
};

// Where a track is on the ground, by the calibration of clzones.
struct GroundState {
  Point metres;
  std::optional<float> speed_mps;
  std::optional<float> mean_speed_mps;  // Over the track's life.
};

struct Object {
  Box box;
  std::string label;
  std::optional<int> label_id;
  std::optional<float> confidence;
  std::optional<uint64_t> track_id;
  int region_id = 0;  // Tells the objects of one frame apart. attach_objects() chooses it.
  std::optional<int> parent_id;  // The region_id of the object in which it was found.
  bool predicted = false;        // Carried over to a frame that the detector skipped.
  std::optional<RotatedBox> rotated;
  std::vector<Keypoint> keypoints;
  std::shared_ptr<const Skeleton> skeleton;
  std::optional<Mask> mask;
  Findings findings;
  std::vector<ZoneVisit> zones;
  std::vector<Crossing> crossings;  // On this frame.
  std::optional<Box> detected;      // The detector's own box, where a tracker has smoothed it.
  TrackState track;
  std::optional<GroundState> ground;
};

struct Color {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
};

struct ClassCounts {
  uint64_t inside = 0;
  uint64_t entered = 0;
  uint64_t forward = 0;
  uint64_t backward = 0;
};

// A zone or a tripwire, and its counts up to this frame.
struct ZoneState {
  enum class Kind { zone, tripwire };
  Kind kind = Kind::zone;
  std::string id;
  std::vector<Point> points;  // A polygon, or the two ends. A circle comes as a polygon.
  std::optional<Color> color;
  std::optional<int> thickness;
  bool drawn = true;
  uint64_t inside = 0;                         // Of a zone: the objects in it now,
  uint64_t entered = 0;                        // and the tracks that have come in.
  uint64_t forward = 0;                        // Of a tripwire: the crossings in direction 1,
  uint64_t backward = 0;                       // and in direction -1.
  std::map<std::string, ClassCounts> classes;  // The same counts, by label.
  std::optional<bool> crowded;                 // Of a zone with max-objects.
};

class EventLog;

// Which of an element's events belong to a frame. An EventReader turns it into values.
struct EventMark {
  std::shared_ptr<EventLog> log;
  uint64_t begin = 0;
  uint64_t end = 0;
};

// All that is known about a frame but its objects.
struct FrameResults {
  // The detector did not run on this frame, which is not the same as finding nothing in it.
  bool skipped = false;
  Findings findings;
  std::vector<ZoneState> zones;
  std::vector<EventMark> event_marks;
  // Behind cltrack: the sorted ids of all tracks that have not ended, hidden ones too.
  std::shared_ptr<const std::vector<uint64_t>> live_tracks;
};

}  // namespace clnn::gst
