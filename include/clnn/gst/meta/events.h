#pragma once

#include <gst/gst.h>

#include <span>

#include "gst/meta/results.h"

// What cltrack and clzones report once, not on every frame. docs/events.md describes the types.

namespace clnn::gst {

struct SceneEvent {
  enum class Type { crossing, visit, track, wrong_way, loitering, crowding, crowding_end };

  Type type = Type::track;
  std::string zone;      // The id of one or the other,
  std::string tripwire;  // or of neither for a track.
  std::optional<uint64_t> track_id;
  std::string label;  // The track's settled class.
  // In stream time. The duration stays right where timestamps jump back.
  double start_seconds = 0;
  double end_seconds = 0;
  double duration_seconds = 0;
  std::optional<int> direction;  // At a tripwire: 1 or -1.
  std::optional<float> speed_mps;
  std::optional<uint64_t> objects;  // Of a crowd: the most that were inside.
  // The settled classes, texts and values of the track and of the objects found in it.
  std::vector<Attribute> attributes;

  const std::string& place() const { return zone.empty() ? tripwire : zone; }
};

// As in the JSON, such as "wrong_way".
const char* name_of(SceneEvent::Type type);

// Gives each event of one stream once, also where frames were dropped or repeated on the way. Show
// it every frame in order, from one thread at a time.
class EventReader {
 public:
  EventReader();
  EventReader(EventReader&&) noexcept;
  EventReader& operator=(EventReader&&) noexcept;
  ~EventReader();

  // The events since the last frame. `picture` is the size in the caps.
  std::vector<SceneEvent> read(GstBuffer* buffer, Size picture);
  // The same from a frame's results. It also fills in Attribute::settled.
  std::vector<SceneEvent> read(std::span<Object> objects, const FrameResults& results);

  // At the end of the stream, or once the pipeline has stopped: the visits and tracks that were
  // still open.
  std::vector<SceneEvent> finish();
  // The same for an element that stops before those upstream do. They report nothing after it.
  std::vector<SceneEvent> finish_now();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clnn::gst
