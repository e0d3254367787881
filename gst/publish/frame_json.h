#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "gst/meta/results.h"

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
};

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
