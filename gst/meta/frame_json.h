#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "gst/meta/events.h"

namespace clnn::gst {

struct PublishedFrame {
  std::optional<uint64_t> number;
  std::optional<uint64_t> timestamp_ns;
  // Both since 1970.
  std::optional<int64_t> system_time_us;
  std::optional<uint64_t> sender_time_ns;
  Size resolution;
  std::vector<Object> objects;
  FrameResults results;
  std::vector<SceneEvent> events;
  bool is_end = false;  // It is no frame, and only carries the events of the stream's end.
};

// As ISO 8601, to the millisecond.
std::string utc_text(int64_t microseconds_since_1970);

// An object with the arrays `zones` and `tripwires`, where there are any.
nlohmann::ordered_json counts_json(const std::vector<ZoneState>& zones);
nlohmann::ordered_json event_json(const SceneEvent& event);

// Writes a stream's results with DL Streamer's field names; docs/publishing.md lists them.
class FrameJson {
 public:
  FrameJson() = default;
  // Either text may be empty. Throws Error unless `tags` is JSON.
  FrameJson(std::string source, const std::string& tags, bool with_tensors);

  // One JSON object, with no line break in it.
  std::string format(const PublishedFrame& frame) const;

 private:
  std::string source_;
  std::shared_ptr<const nlohmann::ordered_json> tags_;  // Null if there are none.
  bool with_tensors_ = false;
};

}  // namespace clnn::gst
